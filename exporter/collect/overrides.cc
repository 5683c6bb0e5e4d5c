#include "exporter/collect/overrides.h"

#include "exporter/config/target_config.h"
#include "pmu/base/status.h"
#include "pmu/base/text.h"

namespace exporter {

void Overrides::Reload(const Config& config) {
  targets_ = config.targets;
  const std::set<std::string> in_use = InUse({}).value();
  std::erase_if(stopped_, [&](const std::string& name) { return !in_use.contains(name); });
}

absl::StatusOr<std::vector<TargetConfig>> Overrides::TargetsNamed(const std::string& name) const {
  if (name.empty()) return targets_;
  const auto found = std::ranges::find(targets_, name, &TargetConfig::name);
  if (found != targets_.end()) return std::vector{*found};
  return pmu::NotFound("unknown target ", pmu::Quoted(name),
                       pmu::DidYouMeanOneOf(name, pmu::Mapped(targets_, &TargetConfig::name)));
}

absl::Status Overrides::SetBundles(const Config& config, const std::vector<std::string>& names,
                                   const std::string& target) {
  PMU_RETURN_IF_ERROR(TargetsNamed(target).status());
  if (names.empty())
    return pmu::Invalid("name at least one bundle; to list them, run: pmu_exporter show bundle");
  std::map<std::size_t, std::vector<std::shared_ptr<const Bundle>>> chosen;
  std::set<std::string> seen;
  for (const std::string& name : names) {
    if (!seen.insert(name).second) continue;
    PMU_ASSIGN_OR_RETURN(const auto bundle, config.library.Find(name));
    absl::Status misfit;
    bool is_placed = false;
    for (std::size_t i = 0; i < targets_.size(); ++i) {
      if (!target.empty() && targets_[i].name != target) continue;
      const absl::Status status = CheckScope(*bundle, targets_[i].kind->scope);
      if (status.ok()) PMU_RETURN_IF_ERROR(CheckLabels(*bundle, targets_[i]));
      if (status.ok()) chosen[i].push_back(bundle);
      is_placed |= status.ok();
      misfit.Update(status);
    }
    if (!is_placed) return misfit;
  }
  for (auto& [index, bundles] : chosen) {
    targets_[index].bundles = std::move(bundles);
    targets_[index].give_up.clear();
  }
  return absl::OkStatus();
}

absl::Status Overrides::SetStopped(const std::vector<std::string>& names, bool is_stopped) {
  PMU_ASSIGN_OR_RETURN(const std::set<std::string> chosen, InUse(names));
  stopped_ = names.empty() ? std::set<std::string>{} : Stopped();
  is_all_stopped_ = is_stopped && (is_all_stopped_ || names.empty());
  for (const std::string& name : chosen) {
    if (is_stopped) {
      stopped_.insert(name);
    } else {
      stopped_.erase(name);
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<std::set<std::string>> Overrides::InUse(
    const std::vector<std::string>& names) const {
  std::set<std::string> all;
  for (const TargetConfig& target : targets_) {
    for (const auto& bundle : target.bundles) all.insert(bundle->name);
  }
  for (const std::string& name : names) {
    if (all.contains(name)) continue;
    return pmu::NotFound("unknown bundle ", pmu::Quoted(name), " among those in use",
                         pmu::DidYouMeanOneOf(name, {all.begin(), all.end()}));
  }
  return names.empty() ? all : std::set<std::string>(names.begin(), names.end());
}

}  // namespace exporter
