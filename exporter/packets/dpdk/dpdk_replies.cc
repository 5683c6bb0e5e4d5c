#include "exporter/packets/dpdk/dpdk_replies.h"

#include "absl/strings/str_cat.h"
#include "exporter/base/json.h"
#include "re2/re2.h"

namespace exporter {
namespace {

constexpr int kCountedQueues = 16;  // RTE_ETHDEV_QUEUE_STAT_CNTRS

std::optional<std::uint64_t> CountIn(const Json& object, const char* key) {
  const auto found = object.find(key);
  if (found == object.end() || !found->is_number_unsigned()) return std::nullopt;
  return found->get<std::uint64_t>();
}

std::uint64_t SumOfQueues(const DpdkPort& port) {
  std::uint64_t sum = 0;
  for (const auto& [queue, count] : port.by_queue) sum += count;
  return sum;
}

absl::StatusOr<std::uint64_t> QueuePackets(const DpdkPorts& ports,
                                           const PacketConfig::Queue& wanted) {
  const auto fault = [&](absl::string_view what) {
    return absl::UnavailableError(
        absl::StrCat("queue ", wanted.port, ":", wanted.queue, ": ", what));
  };
  const auto found = ports.find(wanted.port);
  if (found == ports.end() || !found->second.packets)
    return fault("DPDK has no such port; check queues");
  const DpdkPort& port = found->second;
  if (port.queue_count && static_cast<std::uint64_t>(wanted.queue) >= *port.queue_count) {
    return fault(absl::StrCat("the port has ", *port.queue_count, " receive queues; check queues"));
  }
  if (port.queue_count == 1) return *port.packets;  // One queue has all of the port's packets.
  const auto count = port.by_queue.find(wanted.queue);
  if (count == port.by_queue.end() && wanted.queue >= kCountedQueues) {
    return fault("DPDK counts only the first 16 queues of a port; use fewer, or remove queues");
  }
  // A driver that does not count by queue leaves zeros. So would traffic on uncounted queues alone.
  const bool is_false_zero = *port.packets > 0 && SumOfQueues(port) == 0 &&
                             port.queue_count.value_or(0) <= port.by_queue.size();
  if (count == port.by_queue.end() || is_false_zero) {
    return fault("the driver does not count packets for each queue; remove queues to get a total");
  }
  return count->second;
}

absl::StatusOr<std::uint64_t> PortPackets(int id, const DpdkPort& port) {
  if (!port.packets)
    return absl::UnavailableError(absl::StrCat("DPDK gives no counts for port ", id));
  // Some drivers add up only the queues that have a counter.
  if (port.queue_count.value_or(0) > port.by_queue.size() &&
      port.by_queue.size() >= kCountedQueues && *port.packets > 0 &&
      *port.packets == SumOfQueues(port)) {
    return absl::UnavailableError(
        absl::StrCat("port ", id, " has ", *port.queue_count,
                     " queues, and its total covers only the first 16; use "
                     "fewer, or map those under queues"));
  }
  return *port.packets;
}

}  // namespace

void DpdkPort::Update(const std::string& reply) {
  const Json message = ParseJson(reply);
  if (!message.is_object() || message.empty() || !message.begin()->is_object()) return;
  const Json& value = *message.begin();
  if (const auto count = CountIn(value, "nb_rx_queues")) queue_count = count;
  if (const auto count = CountIn(value, "ipackets")) packets = count;
  if (const auto array = value.find("q_ipackets"); array != value.end() && array->is_array()) {
    has_queue_arrays = true;
    for (std::size_t i = 0; i < array->size() && (*array)[i].is_number_unsigned(); ++i) {
      by_queue[static_cast<int>(i)] = (*array)[i];
    }
  }
  static const RE2 kQueueCount(R"(rx_q(\d{1,4})_?(?:good_)?packets)");
  for (const auto& item : value.items()) {
    if (int queue = 0;
        item.value().is_number_unsigned() && RE2::FullMatch(item.key(), kQueueCount, &queue)) {
      by_queue[queue] = item.value();
    }
  }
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

PacketReading AddUpDpdk(const DpdkPorts& ports, const PacketConfig& config,
                        RestartDetector::Parts& parts) {
  PacketReading reading{.total_belongs_to_lone_instance = true};
  for (const auto& [worker, queues] : config.queues) {
    std::uint64_t sum = 0;
    bool is_whole = true;
    for (const PacketConfig::Queue& queue : queues) {
      const absl::StatusOr<std::uint64_t> count = QueuePackets(ports, queue);
      reading.incomplete.Update(count.status());
      is_whole &= count.ok();
      if (count.ok()) sum += parts[absl::StrCat(queue.port, ":", queue.queue)] = *count;
    }
    if (is_whole) reading.by_instance[worker] = sum;
  }
  if (!config.queues.empty()) return reading;
  if (ports.empty()) reading.incomplete = absl::UnavailableError("DPDK has no ports yet");
  std::uint64_t total = 0;
  for (const auto& [id, port] : ports) {
    const absl::StatusOr<std::uint64_t> count = PortPackets(id, port);
    reading.incomplete.Update(count.status());
    total += parts[absl::StrCat(id)] = count.value_or(0);
  }
  if (reading.incomplete.ok()) reading.total = total;
  return reading;
}

}  // namespace exporter
