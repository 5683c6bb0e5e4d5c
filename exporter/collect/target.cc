#include "exporter/collect/target.h"

#include <algorithm>
#include <unordered_set>

#include "absl/strings/str_cat.h"
#include "exporter/base/log.h"
#include "pmu/base/watchdog.h"

namespace exporter {
namespace {

using pmu::BundleStatus;

bool MayImprove(const GroupLayout& layout) {
  return std::any_of(
      layout.entries.begin(), layout.entries.end(), [](const GroupLayout::Entry& entry) {
        const BundleStatus status = pmu::StatusOf(entry.plan->problem);
        return status != BundleStatus::kWrongCpu && status != BundleStatus::kStopped &&
               (status != BundleStatus::kOk || entry.plan->user_only || !entry.plan->notes.empty());
      });
}

void LogStatus(const std::string& target, const BundleReport& report, const GroupLayout& layout) {
  std::string notes;
  for (const GroupLayout::Entry& entry : layout.entries) {
    if (entry.plan->bundle != report.bundle || !pmu::Counts(report.status)) continue;
    for (const std::string& note : entry.plan->notes)
      absl::StrAppend(&notes, notes.empty() ? "" : ". ", note);
  }
  const bool is_meant =
      report.status == BundleStatus::kOk || report.status == BundleStatus::kStopped;
  Log(is_meant ? Level::kInfo : Level::kWarn,
      pmu::Counts(report.status) ? "bundle counts" : "bundle does not count",
      {{"target", target},
       {"bundle", report.bundle->name},
       {"status", pmu::StatusName(report.status)},
       {"reason", report.message},
       {"note", notes}});
}

}  // namespace

Target::Change Target::Prepare(std::shared_ptr<const TargetSpec> orders, const Context& context) {
  Change change{.orders = orders != nullptr ? std::move(orders) : orders_,
                .layout = layout_,
                .packets = packets_};
  const TargetConfig& config = change.orders->config;
  if (change.orders != orders_) {
    finder_ = MakeFinder(config, change.orders->regions);
    retry_pause_ = retry_at_ = {};
    if (orders_ == nullptr || config.packets != orders_->config.packets) {
      change.packets = MakePacketSource(config.packets, context.host.roots());
    }
  }
  pmu::NoteProgress();
  const bool is_retry = IsRetryDue(context.kernel.Now());
  change.layout = NextLayout(*change.orders, is_retry, context);
  if (change.packets != nullptr) change.packets->Maintain();

  FoundInstances found = finder_->Find(context.host, *change.layout);
  Admit(change, found);
  change.unfound = {.missing = found.missing, .problem = found.problem};
  Opener opener(context.kernel, context.host.roots());
  std::set<Instance::Id> present;
  for (Instance& instance : found.instances) {
    present.insert(instance.id);
    const auto known = meters_.find(instance.id);
    const InstanceGroups* old = known == meters_.end() ? nullptr : known->second.get();
    const bool is_same = old != nullptr && change.layout == layout_ && !old->has_lost_group() &&
                         old->instance().labels->text == instance.labels->text &&
                         old->instance().placements == instance.placements;
    if (is_same && !(is_retry && old->has_failure())) continue;
    auto meter = std::make_unique<InstanceGroups>(std::move(instance), change.layout, old, opener);
    // Replacing a meter reads its groups, which a retry that gained nothing should not do.
    if (is_same && !meter->has_new_group()) continue;
    if (meter->has_ended()) {
      present.erase(meter->instance().id);
    } else {
      change.meters.push_back(std::move(meter));
    }
  }
  for (const auto& [id, meter] : meters_) {
    if (!present.contains(id)) change.gone.push_back(id);
  }
  return change;
}

bool Target::IsRetryDue(pmu::Nanos now) {
  if (now < retry_at_) return false;
  retry_pause_ = std::clamp<pmu::Nanos>(retry_pause_ * 2, std::chrono::milliseconds(250),
                                        std::chrono::seconds(10));
  retry_at_ = now + retry_pause_;
  return true;
}

std::shared_ptr<const GroupLayout> Target::NextLayout(const TargetSpec& orders, bool is_retry,
                                                      const Context& context) {
  const bool is_new = &orders != orders_.get();
  const bool has_doubts = is_retry && wants_new_trials_.exchange(false);
  if (has_doubts) context.tester.ClearCache();
  if (!is_new && !context.is_new_host && !has_doubts && !(is_retry && MayImprove(*layout_)))
    return layout_;
  auto layout = std::make_shared<const GroupLayout>(
      MakeLayout(orders.config, orders.stopped, context.host, context.tester));
  return !is_new && layout->Signature() == layout_->Signature() ? layout_ : layout;
}

// Holds the target to its limits. Instances that already count keep their place.
void Target::Admit(const Change& change, FoundInstances& found) const {
  const TargetConfig& config = change.orders->config;
  const std::size_t most_rows =
      config.max_series / change.layout->SeriesPerInstance(change.orders->raw_counts);
  if (found.instances.size() <= std::min(most_rows, config.max_instances)) return;
  std::stable_partition(found.instances.begin(), found.instances.end(),
                        [this](const Instance& instance) { return meters_.contains(instance.id); });
  std::unordered_set<std::string> rows;
  std::size_t admitted = 0;
  const std::size_t refused = std::erase_if(found.instances, [&](const Instance& instance) {
    if (admitted == config.max_instances) return true;
    if (rows.size() == most_rows && !rows.contains(instance.labels->text)) return true;
    rows.insert(instance.labels->text);
    ++admitted;
    return false;
  });
  if (refused == 0) return;
  found.missing += refused;
  found.problem =
      pmu::Problem(BundleStatus::kFdLimit,
                   absl::StrCat("the target is at its limit of ",
                                admitted == config.max_instances
                                    ? absl::StrCat("max_instances: ", config.max_instances)
                                    : absl::StrCat("max_series: ", config.max_series),
                                ". Raise that, or select less"));
}

void Target::Commit(Change& change, pmu::Kernel& kernel) {
  if (change.packets != packets_) ledger_.BreakPackets();
  if (change.layout != layout_)
    tables_ = std::make_unique<TableBuilder>(change.layout, change.orders->raw_counts);
  // Swapped, so that the old ones end with the change and not while scrapes wait.
  orders_.swap(change.orders);
  layout_.swap(change.layout);
  packets_.swap(change.packets);
  unfound_ = change.unfound;
  ledger_.most_regions =
      std::min(orders_->config.max_instances,
               orders_->config.max_series / layout_->SeriesPerInstance(orders_->raw_counts));
  if (change.meters.empty() && change.gone.empty()) return;

  RequestPackets();
  const pmu::Nanos start = kernel.Now();
  std::vector<std::unique_ptr<InstanceGroups>> retired;
  for (const Instance::Id& id : change.gone) {
    retired.push_back(std::move(meters_.extract(id).mapped()));
    retired.back()->Retire(start);
  }
  // All old meters finish first, since a new one may reshape a tally that they share.
  for (const std::unique_ptr<InstanceGroups>& meter : change.meters) {
    if (const auto old = meters_.find(meter->instance().id); old != meters_.end())
      old->second->Retire(start);
  }
  for (std::unique_ptr<InstanceGroups>& meter : change.meters) {
    std::unique_ptr<InstanceGroups>& placement = meters_[meter->instance().id];
    meter->Start(placement.get(), ledger_, start);
    retired.push_back(std::exchange(placement, std::move(meter)));
  }
  change.committed_at = kernel.Now();
  change.meters = std::move(retired);
}

void Target::FinishCommit(const Change& change, Deadline deadline) {
  if (!change.committed_at) return;
  ReadPackets(deadline);
  ledger_.EndChange(*change.committed_at,
                    layout_->scope == Scope::kCpu || layout_->scope == Scope::kUncore);
}

void Target::ForgetOtherBundles() {
  std::set<std::string> names;
  for (const auto& bundle : orders_->config.bundles) names.insert(bundle->name);
  ledger_.KeepOnly(names);
  std::erase_if(logged_, [&](const auto& entry) { return !names.contains(entry.first); });
}

void Target::RequestPackets() {
  if (packets_ != nullptr) packets_->Request();
}

void Target::ReadCounters(pmu::Kernel& kernel) {
  const pmu::Nanos start = kernel.Now();
  for (const auto& [id, meter] : meters_) meter->Read(start);
  read_at_ = kernel.Now();
}

void Target::FinishReading(Deadline deadline, pmu::Nanos window) {
  ReadPackets(deadline);
  ledger_.EndReading(read_at_, window);
  bool is_starved = false;
  for (const BundleHealth& outcome : Survey()) {
    is_starved |= pmu::StatusOf(outcome.problem) == BundleStatus::kNotScheduled;
  }
  // Smaller groups may run where a shared one does not, and the reverse once the PMU is free.
  if (is_starved != layout_->was_pmu_full) wants_new_trials_ = true;
}

void Target::ReadPackets(Deadline deadline) {
  if (packets_ == nullptr) return;
  absl::StatusOr<PacketReading> reading = packets_->Read(deadline);
  const PacketKeys keys = ledger_.Keys();
  const PacketSourceStatus found = reading.ok() ? Attribute(*reading, orders_->config, keys)
                                                : PacketSourceStatus{reading.status()};
  ledger_.TakePackets(reading.ok() ? &*reading : nullptr, keys);
  const bool is_up = found.status.ok();
  if (is_up != attribution_.status.ok() || found.note != attribution_.note) {
    Log(is_up ? Level::kInfo : Level::kWarn,
        is_up ? "packet source is up" : "packet source is down",
        {{"target", orders_->config.name},
         {"reason", found.status.message()},
         {"note", found.note}});
  }
  attribution_ = found;
}

std::vector<BundleHealth> Target::Survey() const {
  std::vector<BundleHealth> outcomes(orders_->config.bundles.size(), unfound_);
  std::vector<BundleHealth> one(outcomes.size());
  for (const auto& [id, meter] : meters_) {
    std::fill(one.begin(), one.end(), BundleHealth{});
    meter->Survey(one, orders_->starvation);
    for (std::size_t i = 0; i < one.size(); ++i) outcomes[i].Add(one[i]);
  }
  // Without instances, what keeps a bundle from counting on any matters more.
  for (std::size_t i = 0; i < outcomes.size(); ++i) {
    if (outcomes[i].counting > 0 || outcomes[i].missing > unfound_.missing) continue;
    absl::Status problem;
    bool could_count = false;
    for (const GroupLayout::Entry& entry : layout_->entries) {
      if (entry.bundle != i) continue;
      pmu::KeepMostImportant(problem, entry.plan->problem);
      could_count |= entry.plan->problem.ok();
    }
    if (pmu::StatusOf(problem) == BundleStatus::kStopped) outcomes[i].problem = problem;
    if (!could_count) pmu::KeepMostImportant(outcomes[i].problem, problem);
    if (outcomes[i].problem.ok()) {
      outcomes[i].problem =
          pmu::Problem(BundleStatus::kNoMatch,
                       layout_->scope == Scope::kRegion
                           ? "no selected thread has ended a region yet. Send the program some work"
                           : "the target selects no unit or CPU that has its events; see: "
                             "pmu_exporter show source");
    }
  }
  return outcomes;
}

TargetReport Target::Report() {
  const TargetConfig& config = orders_->config;
  TargetReport report{.name = config.name, .scope = config.scope};
  if (packets_ != nullptr) report.packet_source = attribution_;
  const std::vector<BundleHealth> outcomes = Survey();
  for (std::size_t i = 0; i < outcomes.size(); ++i) {
    const BundleHealth& outcome = outcomes[i];
    BundleReport& bundle = report.bundles.emplace_back(
        BundleReport{.bundle = config.bundles[i],
                     .status = outcome.Status(),
                     .message = std::string(outcome.problem.message())});
    if (bundle.status == BundleStatus::kUserOnly) bundle.message = layout_->user_only_reason;
    if (bundle.status == BundleStatus::kPartial) {
      bundle.message = absl::StrCat(
          outcome.missing, " of ", meters_.size() + unfound_.missing, " instances are missing (",
          pmu::StatusName(pmu::StatusOf(outcome.problem)), "): ", bundle.message);
    }
    const auto [logged, is_new] = logged_.emplace(bundle.bundle->name, bundle.status);
    if (is_new || std::exchange(logged->second, bundle.status) != bundle.status) {
      LogStatus(config.name, bundle, *layout_);
    }
  }
  return report;
}

}  // namespace exporter
