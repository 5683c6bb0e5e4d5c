#include "exporter/packets/ovs/ovs_drops.h"

#include <optional>
#include <set>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "pmu/base/text.h"
#include "re2/re2.h"

namespace exporter {
namespace {

std::map<std::string, std::set<std::string>> CoresByPort(const std::string& queues) {
  static const RE2 kHeading(R"(pmd thread.* core_id (\d{1,6}):)");
  static const RE2 kQueue(R"( +port: (.+?) +queue-id:.*)");
  std::map<std::string, std::set<std::string>> cores;
  std::string core;
  for (const absl::string_view view : absl::StrSplit(queues, '\n')) {
    const std::string line(view);
    RE2::FullMatch(line, kHeading, &core);
    if (std::string port; RE2::FullMatch(line, kQueue, &port)) cores[port].insert(core);
  }
  return cores;
}

// It leaves out the ports that may have lost packets without counting them.
std::map<std::string, std::uint64_t> DropsByPort(const std::string& ports) {
  static const RE2 kPort(R"(\s+port \d+: (\S+)(?: \(([^:)]*).*)?)");
  static const RE2 kReceived(R"(\s+RX packets:(\S+) errors:\S+ dropped:(\S+).*)");
  std::map<std::string, std::uint64_t> drops;
  std::string port;
  std::string type;
  for (const absl::string_view view : absl::StrSplit(ports, '\n')) {
    const std::string line(view);
    RE2::FullMatch(line, kPort, &port, &type);
    std::string packets;
    std::string dropped;
    if (!RE2::FullMatch(line, kReceived, &packets, &dropped)) continue;
    // An AF_XDP port shows the drops of the kernel's device, and not those of its own full ring.
    std::uint64_t count = 0;
    if ((absl::SimpleAtoi(dropped, &count) && !type.starts_with("afxdp")) || packets == "0")
      drops[port] = count;
  }
  return drops;
}

}  // namespace

void OvsDrops::Add(const std::string& queues, const std::string& ports, Report& report) {
  const std::map<std::string, std::set<std::string>> cores_by_port = CoresByPort(queues);
  const std::map<std::string, std::uint64_t> before = std::exchange(by_port_, DropsByPort(ports));
  std::vector<std::string> uncounted;
  std::set<std::string> unknown_cores;
  for (const auto& [port, cores] : cores_by_port) {
    if (!by_port_.contains(port)) uncounted.push_back(port);
    if (!by_port_.contains(port) || cores.size() > 1)
      unknown_cores.insert(cores.begin(), cores.end());
    if (!by_port_.contains(port) || !before.contains(port)) continue;
    const std::uint64_t now = by_port_[port];
    const std::uint64_t increase = now >= before.at(port) ? now - before.at(port) : now;
    total_ += increase;
    by_core_[*cores.begin()] += increase;
  }
  Reason& why = report.why_absent[kDrops];
  if (cores_by_port.empty()) {
    why = {Cause::kNoDropCount, "Open vSwitch has not listed the ports that its threads poll"};
    return;
  }
  if (uncounted.empty()) {
    why = {Cause::kNoDropCount,
           "Open vSwitch counts drops per port, and several cores poll one port"};
    report.events.total[kDrops] = total_;
  } else {
    why = {Cause::kNoDropCount, "Open vSwitch does not count drops on the port ",
           pmu::FirstFew(uncounted), ". It does on DPDK's ports"};
  }
  for (auto& [core, row] : report.events.by_key) {
    if (!unknown_cores.contains(core)) row.counts[kDrops] = by_core_[core];
  }
}

}  // namespace exporter
