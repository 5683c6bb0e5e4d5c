#include "exporter/bpf/charging/charged_instances.h"

#include <unordered_set>

namespace exporter {

using ReadKind = DeltaAccumulator::ReadKind;

void ChargedInstances::Add(RowKey key, std::shared_ptr<const Labels> labels, uid_t user,
                           pmu::Nanos since) {
  const auto [entry, is_new] = instances_.try_emplace(key);
  Charged& instance = entry->second;
  instance.labels = std::move(labels);
  instance.user = user;
  if (is_new) {
    instance.since = since;
    instance.gain.resize(account_.spec().format.words());
    waiting_.push_back(key);
    AddRow(key, key);
  } else if (instance.accumulator) {
    Requeue(key, instance, since);
  }
}

void ChargedInstances::AddRow(RowKey row, RowKey instance) {
  const Row& added = rows_[row] = {&instances_.at(instance), instance,
                                   std::vector<std::uint64_t>(account_.spec().format.words())};
  ++added.instance->rows;
}

void ChargedInstances::SetGroups(const SpecAndLayout& target, std::vector<const GroupSpec*> open,
                                 bool is_charging) {
  target_ = target;
  is_charging_ = is_charging;
  open_ = std::move(open);
}

void ChargedInstances::TakeGain(Row& row, Words words) {
  for (std::size_t i = 0; i < row.last.size() && i < words.size(); ++i) {
    if (words[i] > row.last[i])
      row.instance->gain[i] += words[i] - std::exchange(row.last[i], words[i]);
  }
}

void ChargedInstances::TakePairs() {
  account_.ReadPairs([&](RowKey of_victim, RowKey of_culprit, std::uint64_t time) {
    const auto victim = rows_.find(of_victim);
    if (victim == rows_.end()) return;
    const auto culprit = rows_.find(of_culprit);
    Charged& instance = *victim->second.instance;
    if (culprit == rows_.end() || culprit->second.instance == &instance) {
      instance.gain[culprit == rows_.end() ? kWaitedForOthers : kWaitedForSelf] += time;
    } else {
      instance.culprits.emplace_back(culprit->second.instance->labels, time);
    }
  });
}

void ChargedInstances::RemoveEndedRows(const Sink& sink) {
  if (ending_rows_.empty()) return;
  // A task's last slice is charged only when it leaves the CPU, which may be after its cgroup has
  // gone.
  std::unordered_set<RowKey> in_slices;
  for (const ChargeSlice& slice : account_.ReadSlices()) in_slices.insert(slice.row);
  TakePairs();
  std::erase_if(ending_rows_, [&](RowKey key) {
    if (in_slices.contains(key)) return false;
    Row row = rows_.contains(key) ? std::move(rows_.extract(key).mapped()) : Row();
    TakeGain(row, account_.RemoveRow(key));
    if (row.instance == nullptr || --row.instance->rows > 0 || !row.instance->accumulator)
      return true;
    if (sink.at.now - row.instance->since < sink.at.scrape_interval) brief_life_at_ = sink.at.now;
    Dismiss(*row.instance);
    instances_.erase(row.instance_key);
    return true;
  });
}

void ChargedInstances::Update(Sink& sink) {
  RemoveEndedRows(sink);
  past_limits_.clear();
  std::erase_if(waiting_, [&](RowKey key) {
    Charged& instance = instances_.at(key);
    const Instance identity{.labels = instance.labels, .user = instance.user};
    Reasons lost;
    instance.seat = sink.Admit(identity, instance.rows > 0 ? past_limits_ : lost);
    if (instance.seat != nullptr) {
      instance.accumulator = sink.Start(identity, open_, instance.since);
      MarkLacksOfTimes(*account_.program(), is_charging_, *instance.accumulator);
    }
    if (instance.rows > 0) return instance.seat != nullptr;
    // It has begun and ended since the last call.
    if (instance.seat != nullptr) Dismiss(instance);
    sink.AddGaps(lost);
    brief_life_at_ = sink.at.now;
    instances_.erase(key);
    return true;
  });
  const bool counts_from_start = target_.layout->kind->selector == TargetKind::Selector::kCgroups ||
                                 (account_.spec().features & kFollowsExecs) != 0;
  expects_more_ =
      counts_from_start && brief_life_at_ && sink.at.now - *brief_life_at_ < target_.spec->linger;
}

void ChargedInstances::Feed(Charged& instance, ReadKind kind) {
  deltas_.clear();
  for (const GroupSpec* spec : open_)
    deltas_.emplace_back(
        account_.spec().format.Of(instance.gain, spec - target_.layout->groups.data()));
  instance.accumulator->Add(deltas_, kind);
  AddChargedTimes(instance.gain, instance.culprits, account_.spec(), *instance.accumulator);
  MarkLacksOfTimes(*account_.program(), is_charging_, *instance.accumulator);
  instance.Clear();
}

void ChargedInstances::Dismiss(Charged& instance) {
  Feed(instance, ReadKind::kLast);
  instance.accumulator.reset();
  instance.seat.reset();
}

// Those that have counted keep their place under a limit.
void ChargedInstances::Requeue(RowKey key, Charged& instance, pmu::Nanos now) {
  Dismiss(instance);
  instance.since = now;
  waiting_.push_front(key);
}

void ChargedInstances::Read(bool has_gap, pmu::Nanos now) {
  TakePairs();
  account_.ReadRows([&](RowKey key, Words words) {
    if (const auto row = rows_.find(key); row != rows_.end()) TakeGain(row->second, words);
  });
  const bool has_failed = !account_.failure().ok();
  for (auto& [key, instance] : instances_) {
    if (instance.accumulator == nullptr) {
      // It is told as missing. If its work were kept, all of that would go into one later interval.
      instance.Clear();
      instance.since = now;
      continue;
    }
    if (has_failed) {
      MarkLacksOfTimes(*account_.program(), is_charging_, *instance.accumulator);
    } else {
      Feed(instance, ReadKind::kOrdinary);
    }
    if (has_gap || has_failed) instance.accumulator->MarkGap();
    if (instance.seat->revocation().ok()) continue;
    past_limits_.Add(instance.seat->revocation());
    Requeue(key, instance, now);
  }
}

void ChargedInstances::Detach(pmu::Nanos now) {
  for (auto& [key, instance] : instances_) {
    if (instance.accumulator != nullptr) Requeue(key, instance, now);
  }
}

void ChargedInstances::AddHealth(std::span<const BundleHealth> of_groups,
                                 TargetHealth& health) const {
  for (const auto& [key, instance] : instances_) {
    if (instance.accumulator == nullptr) continue;
    std::ranges::copy(of_groups, health.instance().begin());
    instance.accumulator->AddHealth(health.instance(), target_.spec->starvation);
    health.AddInstance();
  }
  health.AddLeftOut(past_limits_);
  // The program counts the next instance from its start, so the bundles are up in between.
  const auto is_sound = [](const BundleHealth& one) { return one.missing == 0; };
  if (expects_more_ && std::ranges::all_of(of_groups, is_sound)) health.ExpectMoreInstances();
}

}  // namespace exporter
