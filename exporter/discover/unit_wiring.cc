#include <algorithm>
#include <set>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "exporter/discover/finder.h"
#include "pmu/base/files.h"
#include "re2/re2.h"

namespace exporter {
namespace {

struct NetworkDevices {
  std::set<std::string> addresses;
  std::set<std::string> interfaces;
};

// A device that DPDK or VPP has taken over has an address, but no interface.
void AddNetworkDevices(const std::string& folder, NetworkDevices& found) {
  static const RE2 kAddress(R"([0-9a-f]{4,}:[0-9a-f]{2}:[0-9a-f]{2}\.[0-7])");
  for (const std::string& name : pmu::ListDirectory(folder)) {
    if (!RE2::FullMatch(name, kAddress)) continue;
    const std::string device = absl::StrCat(folder, "/", name);
    const std::string device_class = pmu::ReadValue(device + "/class");
    const bool is_nic = device_class.starts_with("0x02");
    const bool is_bridge = device_class.starts_with("0x06");
    if (!is_nic && !is_bridge && !device_class.empty()) continue;
    // Virtual functions come and go by the hundred, and share the stack of their physical one.
    if (is_nic && !pmu::ReadValue(device + "/physfn/class").empty()) continue;
    if (is_nic) found.addresses.insert(name);
    for (std::string& interface : pmu::ListDirectory(device + "/net"))
      found.interfaces.insert(std::move(interface));
    if (!is_nic) AddNetworkDevices(device, found);
  }
}

// The kernel numbers the dies in the order of their sockets.
int DieOf(const Host& host, const pmu::CpuList& cpumask, int cpu) {
  const auto place = [&](int one) { return std::pair(host.topology.cpus.at(one).socket, one); };
  const auto earlier = [&](int other) { return place(other) < place(cpu); };
  return static_cast<int>(std::ranges::count_if(cpumask, earlier));
}

// A socket without an online CPU is missing from the cpumask, but keeps its dies' numbers.
bool LacksASocket(const Host& host, const pmu::CpuList& cpumask) {
  std::set<int> sockets;
  for (const int cpu : cpumask) sockets.insert(host.topology.cpus.at(cpu).socket);
  return *sockets.rbegin() >= static_cast<int>(sockets.size());
}

}  // namespace

Labels::Pairs ReadWiring(const Host& host, const std::string& unit, const pmu::CpuList& cpumask,
                         int cpu) {
  const bool is_stack = unit.starts_with("uncore_iio_");
  if ((!is_stack && !unit.starts_with("uncore_upi_")) || LacksASocket(host, cpumask)) return {};
  const std::string far_end = pmu::ReadValue(absl::StrCat(
      host.roots().sys, "/bus/event_source/devices/", unit, "/die", DieOf(host, cpumask, cpu)));
  if (far_end.empty()) return {};
  if (!is_stack) return {{"peer", far_end}};
  NetworkDevices found;
  AddNetworkDevices(absl::StrCat(host.roots().sys, "/devices/pci", far_end), found);
  return {{"pci_bus", far_end},
          {"nics", absl::StrJoin(found.addresses, ",")},
          {"interfaces", absl::StrJoin(found.interfaces, ",")}};
}

}  // namespace exporter
