#include "exporter/count/shared_groups.h"

#include "exporter/plan/shared_packing.h"

namespace exporter {

class SharedGroups::View final : public GroupView {
 public:
  View(const SharedGroups& all, const GroupSpec& spec, const GroupSpec& home,
       std::shared_ptr<CpuGroup> shared, pmu::Nanos now)
      : GroupView(now),
        all_(all),
        signature_(spec.signature),
        home_signature_(home.signature),
        shared_(std::move(shared)),
        increases_(spec.events.size()) {
    const std::vector keys = pmu::Mapped(home.events, &pmu::Event::Key);
    for (const pmu::Event& event : spec.events)
      positions_.push_back(std::ranges::find(keys, event.Key()) - keys.begin());
  }
  ~View() override { Disable(); }

  bool Enable() override {
    if (is_enabled_.exchange(true)) return true;
    const bool works = shared_->AddUser();
    last_ = shared_->totals();
    return works;
  }

  void Disable() override {
    if (is_enabled_.exchange(false)) shared_->RemoveUser();
  }

  bool Read() override {
    if (!shared_->Read()) return false;
    const CpuGroup::Totals& totals = shared_->totals();
    running_ = totals.running - last_.running;
    enabled_ = running_ + totals.waited - last_.waited;
    for (std::size_t i = 0; i < positions_.size(); ++i)
      increases_[i] = totals.counts[positions_[i]] - last_.counts[positions_[i]];
    last_ = totals;
    return true;
  }

  pmu::GroupDelta delta() const override { return {enabled_, running_, increases_}; }
  bool lacks_guests() const override { return shared_->lacks_guests(); }

  bool IsOutdated() const override {
    const GroupSpec* home = all_.HomeOf(signature_, shared_->cpu());
    return home == nullptr || home->signature != home_signature_;
  }

  CpuGroup& shared() const override { return *shared_; }
  std::span<const std::size_t> positions() const override { return positions_; }

 private:
  const SharedGroups& all_;
  const std::string signature_;
  const std::string home_signature_;
  const std::shared_ptr<CpuGroup> shared_;
  std::vector<std::size_t> positions_;
  std::atomic<bool> is_enabled_ = false;
  CpuGroup::Totals last_;
  std::uint64_t enabled_ = 0;
  std::uint64_t running_ = 0;
  std::vector<std::uint64_t> increases_;
};

void SharedGroups::Want(const std::string& target, std::shared_ptr<const GroupLayout> layout,
                        std::vector<Instance::Placement> placements) {
  wants_.push_back({target, std::move(layout), std::move(placements)});
}

void SharedGroups::Pack(GroupTester& tester, const Host& host) {
  std::map<int, std::vector<const GroupSpec*>> wanted;
  for (const Wants& wants : wants_) {
    for (const auto& [domain, site] : wants.placements) {
      for (const GroupSpec& spec : wants.layout->groups) {
        if (spec.domain == domain) wanted[site.cpu].push_back(&spec);
      }
    }
  }
  std::map<std::vector<const GroupSpec*>, std::vector<int>> alike;
  for (const auto& [cpu, specs] : wanted) alike[specs].push_back(cpu);
  by_cpu_.clear();
  most_hardware_groups_ = descriptors_ = 0;
  for (const auto& [specs, cpus] : alike) {
    const int tested_on =
        std::ranges::max(cpus, {}, [&](int cpu) { return host.spare_cpus.contains(cpu); });
    const auto packed = std::make_shared<const Packed>(PackOne(specs, tester, tested_on));
    for (const int cpu : cpus) by_cpu_[cpu] = packed;
    most_hardware_groups_ = std::max(most_hardware_groups_, packed->hardware_groups);
    for (const GroupSpec& group : packed->groups) descriptors_ += cpus.size() * group.events.size();
  }
  std::erase_if(open_, [](const auto& entry) { return entry.second.expired(); });
}

SharedGroups::Packed SharedGroups::PackOne(std::span<const GroupSpec* const> wanted,
                                           GroupTester& tester, int cpu) {
  const std::string clock = ClockEvent().Key();
  const auto has_clock = [&](const std::vector<pmu::Event>& events) {
    return std::ranges::count(events, clock, &pmu::Event::Key) > 0;
  };
  const std::vector events =
      pmu::Mapped(wanted, [](const GroupSpec* spec) { return &spec->events; });
  SharedPacking packing = PackShared(events, [&](std::span<const pmu::Event> group) {
    return tester.Test(group, {.cpu = cpu}).runs;
  });
  // Where a CpuReader may read one group, it gets what it needs to read the others too.
  const bool wants_clocks = std::ranges::any_of(packing.groups, has_clock);
  Packed packed;
  for (std::vector<pmu::Event>& group : packing.groups) {
    if (wants_clocks && !has_clock(group) && std::ranges::none_of(group, &pmu::Event::needs_slots))
      group.push_back(ClockEvent());
    packed.hardware_groups += group[0].NeedsPmuCounter() ? 1 : 0;
    packed.groups.push_back({.events = group, .signature = SignatureOf(group)});
  }
  for (std::size_t i = 0; i < wanted.size(); ++i)
    packed.homes.emplace(wanted[i]->signature, packing.homes[i]);
  return packed;
}

const GroupSpec* SharedGroups::HomeOf(const std::string& signature, int cpu) const {
  const auto packed = by_cpu_.find(cpu);
  if (packed == by_cpu_.end()) return nullptr;
  const auto home = packed->second->homes.find(signature);
  return home == packed->second->homes.end() ? nullptr : &packed->second->groups[home->second];
}

absl::StatusOr<std::shared_ptr<LiveGroup>> SharedGroups::Open(const GroupSpec& spec, int cpu,
                                                              GroupOpener& opener, pmu::Nanos now) {
  const GroupSpec& home = *HomeOf(spec.signature, cpu);
  std::weak_ptr<CpuGroup>& known = open_[{cpu, home.signature}];
  std::shared_ptr<CpuGroup> shared = known.lock();
  if (shared == nullptr || shared->needs_reopening()) {
    PMU_ASSIGN_OR_RETURN(pmu::Group group, opener.Open(home, {.cpu = cpu}));
    known = shared = std::make_shared<CpuGroup>(std::move(group), home.events, cpu, readings_);
  }
  return std::make_shared<View>(*this, spec, home, std::move(shared), now);
}

std::set<std::string> SharedGroups::TargetsThatTakeTurns() const {
  std::set<std::string> targets;
  for (const Wants& wants : wants_) {
    const auto is_hardware = [](const GroupSpec& group) {
      return group.events[0].NeedsPmuCounter();
    };
    for (const auto& [domain, site] : wants.placements) {
      if (std::ranges::any_of(wants.layout->groups, is_hardware) && by_cpu_.contains(site.cpu) &&
          by_cpu_.at(site.cpu)->hardware_groups > 1)
        targets.insert(wants.target);
    }
  }
  return targets;
}

}  // namespace exporter
