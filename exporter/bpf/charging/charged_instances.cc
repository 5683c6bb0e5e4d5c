#include "exporter/bpf/charging/charged_instances.h"

#include <unordered_set>

#include "exporter/count/instance_set.h"

namespace exporter {

using ReadKind = DeltaAccumulator::ReadKind;

void ChargedInstances::Add(RowKey key, std::shared_ptr<const Labels> labels, pmu::Nanos since) {
  const auto [entry, is_new] = instances_.try_emplace(key);
  Charged& instance = entry->second;
  instance.labels = std::move(labels);
  if (is_new) {
    instance.since = since;
    instance.gain.resize(program_.format().words());
    waiting_.push_back(key);
    AddRow(key, key);
  } else if (instance.accumulator) {
    Dismiss(instance);
    instance.since = since;
    waiting_.push_front(key);
  }
}

void ChargedInstances::AddRow(RowKey row, RowKey instance) {
  Row& added = rows_[row];
  if (instance == 0) return;
  added = {&instances_.at(instance), instance,
           std::vector<std::uint64_t>(program_.format().words())};
  ++added.instance->rows;
}

void ChargedInstances::SetGroups(const SpecAndLayout& target, std::vector<const GroupSpec*> open) {
  target_ = target;
  max_label_sets_ = target.MaxLabelSets();
  open_ = std::move(open);
}

void ChargedInstances::TakeGain(Row& row, Words words) {
  for (std::size_t i = 0; i < row.last.size() && i < words.size(); ++i) {
    if (words[i] > row.last[i])
      row.instance->gain[i] += words[i] - std::exchange(row.last[i], words[i]);
  }
}

// Returns whether an instance that was admitted has ended.
bool ChargedInstances::RemoveEndedRows() {
  if (ending_rows_.empty()) return false;
  // A task's last slice is charged only when it leaves the CPU, which may be after its cgroup has
  // gone.
  std::unordered_set<RowKey> in_slices;
  const CpuStates states = program_.ReadCpus();
  for (std::size_t cpu = 0; cpu < states.size(); ++cpu) in_slices.insert(states.Of(cpu).row);
  const std::size_t admitted_before = admitted_;
  std::erase_if(ending_rows_, [&](RowKey key) {
    if (in_slices.contains(key)) return false;
    Row row = std::move(rows_.extract(key).mapped());
    TakeGain(row, program_.RemoveRow(key));
    if (row.instance == nullptr || --row.instance->rows > 0 || !row.instance->accumulator)
      return true;
    Dismiss(*row.instance);
    instances_.erase(row.instance_key);
    return true;
  });
  return admitted_ != admitted_before;
}

bool ChargedInstances::Update(SeriesStore& store, pmu::Nanos now) {
  bool has_changed = RemoveEndedRows();
  std::erase_if(waiting_, [&](RowKey key) {
    Charged& instance = instances_.at(key);
    const bool is_admitted = Admit(instance, store, now);
    has_changed |= is_admitted;
    if (instance.rows > 0) return is_admitted;
    // It has ended before it could be admitted, as one that lives for a moment does.
    if (is_admitted) {
      Dismiss(instance);
    } else {
      store.gaps().Add({1, PastTheLimits().problem}, now);
    }
    instances_.erase(key);
    return true;
  });
  return has_changed;
}

bool ChargedInstances::Admit(Charged& instance, SeriesStore& store, pmu::Nanos now) {
  if (admitted_ >= target_.spec->config.max_instances) return false;
  if (label_sets_ >= max_label_sets_) {
    const auto known = store.by_labels().find(instance.labels->text);
    if (known == store.by_labels().end() || known->second.instances == 0) return false;
  }
  Series& series = store.SeriesFor(instance.labels, "");
  label_sets_ += series.instances == 0 ? 1 : 0;
  ++admitted_;
  instance.accumulator.emplace(*target_.layout, open_, series, store);
  if (instance.since < now) instance.accumulator->BeginAt(instance.since);
  return true;
}

void ChargedInstances::Feed(Charged& instance, ReadKind kind) {
  deltas_.clear();
  for (const GroupSpec* spec : open_)
    deltas_.emplace_back(program_.format().Of(instance.gain, spec - target_.layout->groups.data()));
  instance.accumulator->Add(deltas_, kind);
  std::fill(instance.gain.begin(), instance.gain.end(), 0);
}

void ChargedInstances::Dismiss(Charged& instance) {
  Feed(instance, ReadKind::kLast);
  label_sets_ -= instance.accumulator->series().instances == 1 ? 1 : 0;
  --admitted_;
  instance.accumulator.reset();
}

void ChargedInstances::Read(bool has_gap) {
  if (open_.empty()) return;
  program_.ReadRows([&](RowKey key, Words words) {
    if (const auto row = rows_.find(key); row != rows_.end()) TakeGain(row->second, words);
  });
  const bool has_failed = !program_.failure().ok();
  for (auto& [key, instance] : instances_) {
    if (!instance.accumulator) continue;
    if (!has_failed) Feed(instance, ReadKind::kOrdinary);
    if (has_gap || has_failed) instance.accumulator->MarkGap();
  }
}

// Those that count keep their place under a limit.
void ChargedInstances::Detach(pmu::Nanos now) {
  for (auto& [key, instance] : instances_) {
    if (!instance.accumulator) continue;
    Dismiss(instance);
    instance.since = now;
    waiting_.push_front(key);
  }
}

void ChargedInstances::AddHealth(std::span<const BundleHealth> of_groups, HealthSum& sum) const {
  for (const auto& [key, instance] : instances_) {
    if (!instance.accumulator) continue;
    std::copy(of_groups.begin(), of_groups.end(), sum.instance_health().begin());
    instance.accumulator->AddHealth(sum.instance_health(), target_.spec->starvation);
    sum.AddInstance();
  }
}

BundleHealth ChargedInstances::PastTheLimits() const {
  if (waiting_.empty()) return {};
  return {.missing = waiting_.size(), .problem = LimitProblem(target_.spec->config, admitted_)};
}

}  // namespace exporter
