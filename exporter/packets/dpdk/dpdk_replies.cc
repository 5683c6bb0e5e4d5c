#include "exporter/packets/dpdk/dpdk_replies.h"

#include "absl/strings/numbers.h"
#include "exporter/base/json.h"
#include "re2/re2.h"

namespace exporter {
namespace {

std::optional<std::uint64_t> CountIn(const Json& object, const char* key) {
  const auto found = object.find(key);
  if (found == object.end() || !found->is_number_unsigned()) return std::nullopt;
  return found->get<std::uint64_t>();
}

// The numbers of an array, up to the first item that is none.
std::vector<std::uint64_t> CountsIn(const Json& object, const char* key) {
  std::vector<std::uint64_t> counts;
  const auto array = object.find(key);
  if (array == object.end() || !array->is_array()) return counts;
  for (const Json& item : *array) {
    if (!item.is_number_unsigned()) break;
    counts.push_back(item);
  }
  return counts;
}

// A reply is an object with the command as its one key.
Json ValueOfReply(const std::string& reply) {
  Json message = ParseJson(reply);
  return message.is_object() && !message.empty() ? std::move(*message.begin()) : Json();
}

}  // namespace

void DpdkPort::Update(const std::string& reply) {
  constexpr std::uint64_t kBondingMember = 1 << 2;  // Two of rte_ethdev.h's RTE_ETH_DEV_ flags.
  constexpr std::uint64_t kRepresentor = 1 << 4;
  const Json value = ValueOfReply(reply);
  if (!value.is_object()) return;
  if (const auto count = CountIn(value, "nb_rx_queues")) {
    queue_count = count;
    name = TextIn(value, "name");
    // Newer releases write the flags as hexadecimal text.
    std::uint64_t flags = 0;
    if (!absl::SimpleHexAtoi(TextIn(value, "dev_flags"), &flags))
      flags = CountIn(value, "dev_flags").value_or(0);
    is_bond_member = (flags & kBondingMember) != 0;
    is_representor = (flags & kRepresentor) != 0;
  }
  if (const auto count = CountIn(value, "ipackets")) packets = count;
  if (const auto missed = CountIn(value, "imissed"))
    drops = *missed + CountIn(value, "rx_nombuf").value_or(0);
  int index = 0;
  for (const std::uint64_t count : CountsIn(value, "q_ipackets")) by_queue[index++] = count;
  // Telemetry does not name the driver. Only ixgbe and txgbe, which is modelled on it, have this.
  is_like_ixgbe |= value.contains("rx_fcoe_mbuf_allocation_errors");
  static const RE2 kQueueCount(R"(rx_q(\d{1,4})_?(?:good_)?packets)");
  for (const auto& item : value.items()) {
    if (int queue = 0;
        item.value().is_number_unsigned() && RE2::FullMatch(item.key(), kQueueCount, &queue)) {
      by_queue[queue] = item.value();
    }
  }
}

bool DpdkPort::HasAllOnFirstQueue() const {
  return queue_count.value_or(0) > 1 && by_queue.contains(0) &&
         std::ranges::all_of(
             by_queue, [](const auto& queue) { return (queue.second > 0) == (queue.first == 0); });
}

std::optional<std::vector<int>> ParseDpdkPortList(const std::string& reply) {
  constexpr std::size_t kMostPorts = 1024;
  const Json message = ParseJson(reply);
  const auto list = message.find("/ethdev/list");
  if (list == message.end() || !list->is_array() || list->size() > kMostPorts) return std::nullopt;
  std::vector<int> ports;
  for (const Json& port : *list) {
    if (!port.is_number_unsigned() || port > 0xffff) return std::nullopt;
    ports.push_back(port);
  }
  return ports;
}

std::optional<DpdkUsage> ParseLcoreUsage(const std::string& reply) {
  const Json value = ValueOfReply(reply);
  if (!value.contains("lcore_ids")) return std::nullopt;
  const std::vector<std::uint64_t> ids = CountsIn(value, "lcore_ids");
  const std::vector<std::uint64_t> busy = CountsIn(value, "busy_cycles");
  const std::vector<std::uint64_t> total = CountsIn(value, "total_cycles");
  DpdkUsage usage;
  for (std::size_t i = 0; i < std::min({ids.size(), busy.size(), total.size()}); ++i) {
    if (ids[i] <= 0xffff) usage[static_cast<int>(ids[i])] = {busy[i], total[i]};
  }
  return usage;
}

pmu::CpuList ParseLcoreCpus(const std::string& reply) {
  pmu::CpuList cpus;
  for (const std::uint64_t cpu : CountsIn(ValueOfReply(reply), "cpuset")) {
    if (cpu <= 0xffff) cpus.insert(static_cast<int>(cpu));
  }
  return cpus;
}

}  // namespace exporter
