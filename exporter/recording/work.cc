#include "exporter/recording/work.h"

#include <algorithm>
#include <cmath>

namespace exporter {
namespace {

using SeriesList = std::vector<const Recording::Series*>;

// Null if the series has none of that name.
const Column* ColumnOf(const Recording::Series& series, const std::string& name) {
  if (name == kElapsedTime) return &series.seconds;
  if (name == kEnabledTime) return &series.enabled_seconds;
  if (name == "packets") return &series.packets;
  if (name == "calls") return &series.calls;
  const auto found = series.counts.find(name);
  return found != series.counts.end() ? &found->second : nullptr;
}

// Empty if no sample has a quotient.
Column Divided(Column amounts, const Column& units) {
  for (std::size_t i = 0; i < amounts.size(); ++i)
    amounts[i] = units[i] > 0 ? amounts[i] / units[i] : NAN;
  return HasAny(amounts) ? amounts : Column();
}

// The series of one target count side by side.
Column Longest(const SeriesList& all) {
  Column seconds = all[0]->seconds;
  for (const Recording::Series* series : all)
    std::ranges::transform(seconds, series->seconds, seconds.begin(),
                           [](double a, double b) { return std::fmax(a, b); });
  return seconds;
}

}  // namespace

bool HasAny(const Column& column) {
  return std::ranges::any_of(column, [](double figure) { return std::isfinite(figure); });
}

Work::Work(const Recording& recording, const Recording::Target& target)
    : samples_(recording.samples), target_(&target) {
  for (const Recording::Bundle& bundle : target.bundles) {
    for (const Recording::Series& series : bundle.series) members_.push_back({&bundle, &series});
  }
}

std::map<std::string, Work> Work::Parts() const {
  Work empty = *this;
  empty.members_.clear();
  empty.is_part_ = true;
  std::map<std::string, Work> parts;
  for (const Member& member : members_) {
    if (member.series->extent == "target") continue;
    const auto region = member.series->labels.find("code_region");
    const bool is_region = region != member.series->labels.end();
    parts.try_emplace(is_region ? region->second : member.series->name, empty)
        .first->second.members_.push_back(member);
  }
  return parts;
}

// Each list covers the work once: it is of one bundle and one extent. The widest extents come
// first, as packets may be known only for those.
std::vector<SeriesList> Work::SeriesWith(const std::string& counter) const {
  std::vector<SeriesList> lists;
  for (const char* extent : {"target", "all_core_types", "instance"}) {
    const Recording::Bundle* bundle = nullptr;
    for (const Member& member : members_) {
      if (member.series->extent != extent || ColumnOf(*member.series, counter) == nullptr) continue;
      if (std::exchange(bundle, member.bundle) != member.bundle) lists.emplace_back();
      lists.back().push_back(member.series);
    }
  }
  return lists;
}

// A series that a sample lacks did no work in it. One that is there without the figure spoils the
// sum.
Column Work::Sum(const SeriesList& all, const std::string& name) const {
  Column sums(samples_, NAN);
  for (std::size_t i = 0; i < samples_; ++i) {
    bool is_first = true;
    for (const Recording::Series* series : all) {
      if (std::isnan(series->seconds[i])) continue;
      sums[i] = (std::exchange(is_first, false) ? 0 : sums[i]) + (*ColumnOf(*series, name))[i];
    }
  }
  return sums;
}

Column Work::Per(const std::string& counter, WorkUnit unit) const {
  if (unit == WorkUnit::kPacket && !is_part_ && HasAny(target_->received_packets))
    return PerReceivedPacket(counter);
  for (SeriesList& series : SeriesWith(counter)) {
    Column units(samples_, 1);
    if (unit == WorkUnit::kSecond) units = Longest(series);
    if (unit == WorkUnit::kPacket || unit == WorkUnit::kCall) {
      const std::string name = unit == WorkUnit::kPacket ? "packets" : "calls";
      // A target may select threads that are no workers.
      std::erase_if(series, [&](const auto* one) { return !HasAny(*ColumnOf(*one, name)); });
      units = Sum(series, name);
    }
    if (series.empty()) continue;
    Column each = Divided(counter == kElapsedTime ? Longest(series) : Sum(series, counter), units);
    const auto is_positive = [](double figure) { return figure > 0; };
    // A bundle without groups is never enabled.
    if (counter == kEnabledTime ? std::ranges::any_of(each, is_positive) : !each.empty())
      return each;
  }
  return {};
}

Column Work::PerReceivedPacket(const std::string& counter) const {
  for (const SeriesList& series : SeriesWith(counter)) {
    Column each = Divided(counter == kElapsedTime ? Longest(series) : Sum(series, counter),
                          target_->received_packets);
    if (!each.empty()) return each;
  }
  return {};
}

}  // namespace exporter
