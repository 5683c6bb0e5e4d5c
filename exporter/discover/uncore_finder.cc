#include "absl/strings/str_cat.h"
#include "exporter/base/reasons.h"
#include "exporter/discover/finder.h"
#include "exporter/plan/host.h"
#include "exporter/plan/uncore_plans.h"

namespace exporter {
namespace {

class UncoreFinder {
 public:
  UncoreFinder(const TargetConfig& target, const Host& host, const GroupLayout& layout)
      : target_(target), host_(host), layout_(layout), allowed_(SelectCpus(target, host.topology)) {
    for (const int cpu : allowed_) first_allowed_cpus_.try_emplace(SocketOf(cpu), cpu);
  }

  FoundInstances Find() {
    std::set<std::size_t> domains;
    for (const GroupLayout::Entry& entry : layout_.entries) domains.insert(entry.domain);
    for (const std::size_t domain : domains)
      domain == kDomainOfSockets ? AddSockets() : AddUnit(domain);
    return std::move(found_);
  }

 private:
  int SocketOf(int cpu) const { return host_.topology.cpus.at(cpu).socket; }

  void AddUnit(std::size_t domain) {
    const std::string& unit = layout_.domains[domain].unit;
    const pmu::CpuList cpus = UnitCpus(target_, host_, unit);
    for (const int cpu : cpus) {
      const Labels::Pairs labels = {
          {"socket", absl::StrCat(SocketOf(cpu))}, {"unit", unit}, {"cpu", absl::StrCat(cpu)}};
      Instance instance{.id = {std::hash<std::string>()(unit), cpu},
                        .labels = MakeLabels(labels),
                        .placements = {{domain, {.cpu = cpu}}}};
      if (Labels::Pairs wiring = ReadWiring(host_, unit, cpus, cpu); !wiring.empty()) {
        wiring.insert(wiring.begin(), labels.begin(), labels.end());
        instance.info = MakeLabels(std::move(wiring));
      }
      if (!allowed_.contains(cpu)) {
        // A unit of the excluded core alone, or of a socket that is excluded as a whole, is not
        // missed.
        if (cpus.size() >= host_.topology.core_count ||
            !first_allowed_cpus_.contains(SocketOf(cpu)))
          continue;
        instance.refusal = ExcludedUnitProblem(host_, unit, cpu);
      }
      found_.instances.push_back(std::move(instance));
    }
  }

  void AddSockets() {
    std::map<int, Instance> sockets;
    for (const auto& [socket, cpu] : first_allowed_cpus_) {
      sockets[socket] = {.id = {0, socket},
                         .labels = MakeLabels({{"socket", absl::StrCat(socket)}}),
                         .placements = {{kDomainOfSockets, {.cpu = cpu}}}};
    }
    for (std::size_t domain = 0; domain < layout_.domains.size(); ++domain) {
      if (!layout_.domains[domain].is_summed || domain == kDomainOfSockets) continue;
      const std::vector<pmu::Site> sites = SitesOfUnits(host_, layout_.domains[domain].unit);
      for (auto& [socket, instance] : sockets) Place(domain, sites, socket, instance);
    }
    for (auto& [socket, instance] : sockets) found_.instances.push_back(std::move(instance));
  }

  // On all of the socket's units of that domain, or on none.
  void Place(std::size_t domain, std::vector<pmu::Site> sites, int socket,
             Instance& instance) const {
    const std::string& units = layout_.domains[domain].unit;
    std::erase_if(sites, [&](const pmu::Site& site) { return SocketOf(site.cpu) != socket; });
    Reason refusal;
    if (sites.empty())
      refusal =
          Reason(Cause::kEventNotOffered, "the kernel offers no ", units, " on socket ", socket);
    for (const pmu::Site& site : sites) {
      if (!allowed_.contains(site.cpu)) refusal = ExcludedUnitProblem(host_, units, site.cpu);
    }
    if (!refusal.ok()) {
      instance.refused_domains.emplace_back(domain, refusal);
      return;
    }
    // Software counters go to a CPU that a reading interrupts anyway.
    if (instance.placements.size() == 1) instance.placements[0].site.cpu = sites[0].cpu;
    for (const pmu::Site& site : sites) instance.placements.push_back({domain, site});
  }

  const TargetConfig& target_;
  const Host& host_;
  const GroupLayout& layout_;
  const pmu::CpuList allowed_;
  std::map<int, int> first_allowed_cpus_;  // By socket.
  FoundInstances found_;
};

}  // namespace

FoundInstances FindUncoreUnits(const TargetConfig& target, const Host& host,
                               const GroupLayout& layout) {
  return UncoreFinder(target, host, layout).Find();
}

}  // namespace exporter
