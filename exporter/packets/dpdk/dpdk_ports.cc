#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "exporter/packets/dpdk/dpdk_replies.h"
#include "pmu/base/status.h"
#include "pmu/base/text.h"

namespace exporter {
namespace {

using Queue = PacketConfig::Queue;

constexpr int kCountedQueues = 16;  // RTE_ETHDEV_QUEUE_STAT_CNTRS

std::uint64_t SumOfQueues(const DpdkPort& port) {
  std::uint64_t sum = 0;
  for (const auto& [queue, count] : port.by_queue) sum += count;
  return sum;
}

absl::StatusOr<std::uint64_t> QueuePackets(const DpdkPorts& ports, const Queue& wanted) {
  const auto fault = [&](absl::string_view what) {
    return pmu::Unavailable("queue ", wanted.port, ":", wanted.queue, ": ", what);
  };
  const auto found = ports.find(wanted.port);
  if (found == ports.end() || !found->second.packets)
    return fault("DPDK has no such port; check the setting \"queues\"");
  const DpdkPort& port = found->second;
  if (port.queue_count && static_cast<std::uint64_t>(wanted.queue) >= *port.queue_count) {
    return fault(absl::StrCat("the port has ", *port.queue_count,
                              " receive queues; check the setting \"queues\""));
  }
  const auto count = port.by_queue.find(wanted.queue);
  if (count == port.by_queue.end() && wanted.queue >= kCountedQueues) {
    return fault(
        "DPDK counts only the first 16 queues of a port; use fewer queues, or remove the key "
        "queues");
  }
  // A driver that does not count by queue leaves zeros. So would traffic on uncounted queues alone.
  const bool is_false_zero = *port.packets > 0 && SumOfQueues(port) == 0 &&
                             port.queue_count.value_or(0) <= port.by_queue.size();
  if (count == port.by_queue.end() || is_false_zero) {
    return fault(
        "the driver does not count packets for each queue; remove the setting \"queues\" to get "
        "one total "
        "for the target");
  }
  if (port.is_like_ixgbe && port.HasAllOnFirstQueue()) {
    return fault(
        "the driver counts all queues as queue 0, as ixgbe does unless the program calls "
        "rte_eth_dev_set_rx_queue_stats_mapping; remove the setting \"queues\" to get one total "
        "for the "
        "target");
  }
  return count->second;
}

absl::StatusOr<std::uint64_t> PortPackets(int id, const DpdkPort& port) {
  if (!port.packets) return pmu::Unavailable("DPDK gives no counts for port ", id);
  // Some drivers add up only the queues that have a counter. ixgbe has all on the first.
  if (port.queue_count.value_or(0) > port.by_queue.size() &&
      port.by_queue.size() >= kCountedQueues && *port.packets > 0 &&
      *port.packets == SumOfQueues(port) && !port.HasAllOnFirstQueue()) {
    return pmu::Unavailable(
        "port ", id, " has ", *port.queue_count,
        " queues, and its total covers only the first 16; use fewer queues, or assign "
        "the first 16 to workers under the setting \"queues\"");
  }
  return *port.packets;
}

// Whether these are all of the port's queues.
bool CoversPort(const std::vector<Queue>& queues, int id, const DpdkPort& port) {
  std::uint64_t covered = 0;
  for (const Queue& queue : queues) {
    if (queue.port == id && static_cast<std::uint64_t>(queue.queue) < port.queue_count) ++covered;
  }
  return covered > 0 && covered == port.queue_count;
}

bool IsBond(const DpdkPort& port) { return absl::StrContains(port.name, "bond"); }

class PortAdder {
 public:
  PortAdder(const DpdkPorts& ports, const PacketConfig& config, RestartDetector::Parts& parts)
      : ports_(ports), config_(config), parts_(parts) {}

  Report Run(const Report::Workers& workers) {
    const std::set<int> chosen = ChoosePorts();
    if (config_.queues.empty()) {
      AddTotal(chosen);
    } else {
      AddWorkers();
      NoteUnlistedQueues(chosen, workers);
    }
    return std::move(report_);
  }

 private:
  // A bond is listed beside its members, and its counts are the sum of theirs.
  std::set<int> ChoosePorts() {
    std::set<int> chosen;
    std::vector<std::string> known;
    for (const auto& [id, port] : ports_) {
      known.push_back(absl::StrCat(id, " (", pmu::Quoted(port.name), ")"));
      if (config_.ports.empty() && !port.is_bond_member) chosen.insert(id);
    }
    for (const pmu::Pattern& pattern : config_.ports) {
      bool is_used = false;
      for (const auto& [id, port] : ports_) {
        if (!pattern.Matches(absl::StrCat(id)) && !pattern.Matches(port.name)) continue;
        chosen.insert(id);
        is_used = true;
      }
      if (is_used) continue;
      report_.incomplete.Update(pmu::NotFound("no port matches ", pmu::Quoted(pattern.text()),
                                              "; DPDK has ", pmu::JoinWords(known),
                                              "; check the setting \"ports\""));
    }
    // With every bond chosen, each member's packets are in the count of one of them.
    const auto bonds =
        std::ranges::count_if(ports_, [](const auto& port) { return IsBond(port.second); });
    if (bonds > 0 &&
        bonds == std::ranges::count_if(chosen, [&](int id) { return IsBond(ports_.at(id)); }))
      std::erase_if(chosen, [&](int id) { return ports_.at(id).is_bond_member; });
    if (ports_.empty()) report_.incomplete = pmu::Unavailable("DPDK has no ports yet");
    return chosen;
  }

  // DPDK does not tell which bond a member belongs to, so the two may be apart.
  void NoteBondWithMember(const std::set<int>& used, absl::string_view key) {
    const auto has = [&](auto is_wanted) {
      return std::ranges::any_of(
          used, [&](int id) { return ports_.contains(id) && is_wanted(ports_.at(id)); });
    };
    if (has(std::mem_fn(&DpdkPort::is_bond_member)) && has(IsBond)) {
      report_.doubts.push_back(absl::StrCat(key,
                                            " has both a bond and a bond's member port. If the "
                                            "port belongs to that bond, its packets ",
                                            "count twice; remove either the bond or the port"));
    }
  }

  void AddTotal(const std::set<int>& chosen) {
    std::uint64_t total = 0;
    bool has_representor = false;
    for (const int id : chosen) {
      const absl::StatusOr<std::uint64_t> count = PortPackets(id, ports_.at(id));
      report_.incomplete.Update(count.status());
      total += parts_[absl::StrCat(id)] = count.value_or(0);
      has_representor |= ports_.at(id).is_representor && count.value_or(0) > 0;
    }
    if (has_representor && config_.ports.empty()) {
      report_.doubts.emplace_back(
          "the total includes representor ports, for which some drivers, such as i40e, report "
          "packets that the program never saw. List the ports that the program polls under the key "
          "ports");
    }
    NoteBondWithMember(chosen, "ports");
    if (!report_.incomplete.ok()) return;
    report_.packets.total[kPacketCount] = total;
    AddDrops(chosen, report_.events.total);
  }

  void AddWorkers() {
    std::vector<Queue> all;
    for (const auto& [worker, queues] : config_.queues) {
      AddWorker(worker, queues);
      all.insert(all.end(), queues.begin(), queues.end());
    }
    std::set<int> used;
    for (const Queue& queue : all) used.insert(queue.port);
    NoteBondWithMember(used, "queues");
    if (std::ranges::all_of(used, [&](int id) {
          return ports_.contains(id) && CoversPort(all, id, ports_.at(id));
        }))
      AddDrops(used, report_.events.total);
  }

  void AddWorker(const std::string& worker, const std::vector<Queue>& queues) {
    std::map<std::string, absl::StatusOr<std::uint64_t>> counts;
    std::set<int> own_ports;
    bool shares_port = false;
    for (const Queue& queue : queues) {
      const auto port = ports_.find(queue.port);
      if (port != ports_.end() && CoversPort(queues, queue.port, port->second)) {
        own_ports.insert(queue.port);
        counts.emplace(absl::StrCat(queue.port), PortPackets(queue.port, port->second));
        continue;
      }
      shares_port = true;
      const auto count = QueuePackets(ports_, queue);
      counts.emplace(absl::StrCat(queue.port, ":", queue.queue), count);
      if (count.ok() && queue.queue == 0 && port->second.HasAllOnFirstQueue()) {
        report_.notes.push_back(absl::StrCat(
            "all of port ", queue.port, "'s packets are on the counter of queue 0. If its other ",
            "queues receive too, the driver has a single counter, as ixgbe does; in that case, "
            "remove the setting \"queues\""));
      }
    }
    std::uint64_t sum = 0;
    bool is_whole = true;
    for (const auto& [part, count] : counts) {
      report_.incomplete.Update(count.status());
      is_whole &= count.ok();
      if (count.ok()) sum += parts_[part] = *count;
    }
    if (is_whole) report_.packets.Set(worker, kPacketCount, sum);
    Report::Counts& events = report_.events.by_key[worker].counts;
    if (!shares_port) AddDrops(own_ports, events);
  }

  void AddDrops(const std::set<int>& ids, Report::Counts& counts) const {
    std::uint64_t drops = 0;
    for (const int id : ids) {
      if (!ports_.at(id).drops) return;
      drops += *ports_.at(id).drops;
    }
    counts[kDrops] = drops;
  }

  // Another worker, the main lcore or a secondary process may poll them, so no figure is withheld.
  // The counts are in doubt unless such a worker is known.
  void NoteUnlistedQueues(const std::set<int>& chosen, const Report::Workers& workers) {
    std::set<Queue> listed;
    bool lists_bond_member = false;
    for (const auto& [worker, queues] : config_.queues) listed.insert(queues.begin(), queues.end());
    for (const Queue& queue : listed)
      lists_bond_member |= ports_.contains(queue.port) && ports_.at(queue.port).is_bond_member;
    std::vector<std::string> unlisted;
    for (const int id : chosen) {
      const DpdkPort& port = ports_.at(id);
      if (lists_bond_member && IsBond(port)) continue;
      const std::uint64_t queue_count = std::min<std::uint64_t>(
          port.queue_count.value_or(std::max<std::size_t>(port.by_queue.size(), 1)), 1024);
      for (int queue = 0; queue < static_cast<int>(queue_count); ++queue) {
        // A queue without a count of its own may have any of its port's packets.
        const bool is_counted = SumOfQueues(port) > 0 && port.by_queue.contains(queue);
        const std::uint64_t count = is_counted ? port.by_queue.at(queue) : port.packets.value_or(0);
        if (count > 0 && !listed.contains({id, queue}))
          unlisted.push_back(absl::StrCat(id, ":", queue));
      }
    }
    if (unlisted.empty()) return;
    const auto is_listed = [&](const std::string& key) { return config_.queues.contains(key); };
    const bool has_other_worker = std::ranges::any_of(workers, [&](const auto& worker) {
      return !worker.second.empty() && std::ranges::none_of(worker.second, is_listed);
    });
    std::vector<std::string>& findings = has_other_worker ? report_.notes : report_.doubts;
    findings.push_back(
        absl::StrCat("the setting \"queues\" leaves out ", pmu::FirstFew(unlisted),
                     ", where packets arrive. If a listed worker polls ",
                     "such a queue, the worker's cost per packet comes out too high; add the "
                     "queue, or leave its port out of the setting \"ports\""));
  }

  const DpdkPorts& ports_;
  const PacketConfig& config_;
  RestartDetector::Parts& parts_;
  Report report_{.total_belongs_to_lone_instance = true};
};

}  // namespace

Report AddUpDpdk(const DpdkPorts& ports, const PacketConfig& config, const Report::Workers& workers,
                 RestartDetector::Parts& parts) {
  Report report = PortAdder(ports, config, parts).Run(workers);
  report.workers = workers;
  report.why_absent[kDrops] = {Cause::kNoDropCount,
                               "DPDK counts drops per port, so a worker gets its own drop count "
                               "only if the setting \"queues\" gives it whole ports"};
  return report;
}

bool NeedsExtendedStatistics(int id, const DpdkPort& port, const PacketConfig& config) {
  for (const auto& [worker, queues] : config.queues) {
    if (CoversPort(queues, id, port)) continue;
    for (const Queue& queue : queues) {
      if (queue.port == id && (!port.by_queue.contains(queue.queue) || port.HasAllOnFirstQueue()))
        return true;
    }
  }
  return false;
}

}  // namespace exporter
