#include "exporter/series/gaps.h"

namespace exporter {

void Gaps::Add(const Reasons& lost, pmu::Nanos now, const std::set<std::string>& bundles) {
  for (const auto& [reason, instances] : lost) {
    if (instances == 0) continue;
    Record({reason, instances, bundles.empty() ? std::set<std::string>{""} : bundles, now}, now);
  }
}

void Gaps::Record(const Loss& loss, pmu::Nanos now) {
  total_ += loss.instances;
  if (loss.reason.cause() != Cause::kUnscraped) last_at_ = now;
  for (const std::string& bundle : loss.bundles) {
    Loss& passed = passed_[{bundle, loss.reason.cause()}];
    passed = {.reason = loss.reason, .since = std::max(passed.since, loss.since)};
  }
}

void Gaps::Follow(const std::map<std::string, const BundleHealth*>& bundles, pmu::Nanos now) {
  std::set<Cause> holding;
  for (const auto& [name, health] : bundles) {
    if (health->counting > 0) have_counted_.insert(name);
    for (const auto& [reason, instances] : health->problems) {
      const bool could_count =
          have_counted_.contains(name) || reason.status() == pmu::BundleStatus::kNoMatch;
      if (instances == 0 || !InfoOf(reason.cause()).leaves_gap || !could_count) continue;
      Loss& loss = standing_.try_emplace(reason.cause(), Loss{reason, 0, {}, now}).first->second;
      loss.instances = std::max(loss.instances, std::min(instances, health->missing));
      loss.bundles.insert(name);
      holding.insert(reason.cause());
    }
  }
  for (auto next = standing_.begin(); next != standing_.end();) {
    const auto loss = next++;
    if (!holding.contains(loss->first)) Record(standing_.extract(loss).mapped(), now);
  }
}

void Gaps::Forget(Cause cause) {
  standing_.erase(cause);
  std::erase_if(passed_, [&](const auto& passed) { return passed.first.second == cause; });
}

Reasons Gaps::Recent(const std::string& bundle, pmu::Nanos now) const {
  Reasons recent;
  for (const auto& [key, loss] : passed_) {
    if ((!key.first.empty() && key.first != bundle) || now - loss.since >= shown_for_) continue;
    recent.Add({key.second, "some earlier work is missing: ", loss.reason.message()});
  }
  return recent;
}

}  // namespace exporter
