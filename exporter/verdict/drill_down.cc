#include "exporter/verdict/drill_down.h"

#include "pmu/base/text.h"

namespace exporter {
namespace {

constexpr const char* kTopBundle = "topdown";

std::vector<const Category*> CategoriesGiven(const std::shared_ptr<const Bundle>& bundle,
                                             const Host& host, const TargetConfig& target) {
  std::vector<const Category*> given;
  for (const auto& plan :
       MakePlans(bundle, PmuDomainsFor(*host.machine, *target.kind), {host, target})) {
    if (plan == nullptr || !plan->problem.ok()) continue;
    for (const PlannedCategory& planned : plan->categories) {
      if (plan->MetricOf(planned)) given.push_back(planned.category);
    }
  }
  return given;
}

}  // namespace

DrillDown::DrillDown(const BundleLibrary& library, const Host& host, const TargetConfig& target) {
  const auto find = [&](const std::string& name) -> std::shared_ptr<const Bundle> {
    const auto bundle = library.Find(name).value_or(nullptr);
    return bundle != nullptr && Suits(bundle->scopes, target.kind->scope) ? bundle : nullptr;
  };
  // `topdown` needs the fewest counters for its levels. Below them, a user's bundle goes first.
  std::vector<std::string> names = library.Names();
  std::ranges::stable_sort(names, std::greater(), [&](const std::string& name) {
    return std::pair(name == kTopBundle, library.user_bundles().contains(name));
  });
  for (const std::string& name : names) {
    const auto bundle = find(name);
    if (bundle != nullptr && !bundle->categories.empty())
      members_.push_back({bundle, CategoriesGiven(bundle, host, target)});
  }
  AddChildrenOf("", first_);
  const auto add = [&](const std::shared_ptr<const Bundle>& bundle) {
    const auto has_its_name = [&](const auto& other) { return other->name == bundle->name; };
    if (bundle != nullptr && std::ranges::none_of(first_, has_its_name)) first_.push_back(bundle);
  };
  const bool has_tree = !first_.empty();
  if (!has_tree) add(find(kTopBundle));  // Its status says why there is none.
  for (const Member& member : members_) {
    if (std::ranges::any_of(member.bundle->categories, &Category::is_first)) add(member.bundle);
  }
  if (!has_tree) return;
  if (target.packets.IsDataplane()) add(find("worker-load"));
  if (target.packets.kind != PacketConfig::Kind::kNone || target.kind->has_calls)
    add(find("inst-and-clock"));
}

void DrillDown::AddChildrenOf(const std::string& parent, BundleList& chosen) const {
  const auto is_known = [&](const std::string& name) {
    return std::ranges::any_of(members_, [&](const Member& member) {
      return pmu::Contains(chosen, member.bundle) &&
             std::ranges::find(member.categories, name, &Category::name) != member.categories.end();
    });
  };
  for (const Member& member : members_) {
    const bool adds_child = std::ranges::any_of(member.categories, [&](const Category* category) {
      return !category->is_first && category->parent == parent && !is_known(category->name);
    });
    if (adds_child) chosen.push_back(member.bundle);
  }
}

BundleList DrillDown::Deeper() const {
  BundleList deeper;
  for (const Member& member : members_) {
    if (!member.categories.empty() && !pmu::Contains(first_, member.bundle))
      deeper.push_back(member.bundle);
  }
  return deeper;
}

BundleList DrillDown::Below(const std::vector<Finding>& findings) const {
  std::set<std::pair<std::size_t, std::string>> parents;  // With their levels.
  for (const Finding& finding : findings) {
    for (std::size_t level = 0; level < finding.verdict.path.size(); ++level)
      parents.emplace(level, finding.verdict.path[level].name());
  }
  BundleList chosen = first_;
  for (const auto& [level, parent] : parents) AddChildrenOf(parent, chosen);
  return {chosen.begin() + static_cast<std::ptrdiff_t>(first_.size()), chosen.end()};
}

}  // namespace exporter
