#include "exporter/collect/loans.h"

#include "absl/strings/str_cat.h"

namespace exporter {
namespace {

std::string TwinOf(const std::string& target) { return target + " (borrowed)"; }

// Intel's top-down events would take a target of cgroups off BPF, on which its other bundles may
// depend. So the tree counts on a twin of the target.
TargetConfig& HomeOf(const Bundle& bundle, std::size_t index, std::vector<TargetConfig>& targets) {
  if (targets[index].kind->lead != TargetKind::Lead::kGroupsOrBpf || !bundle.IsInTree())
    return targets[index];
  const std::string name = TwinOf(targets[index].name);
  const auto known = std::ranges::find(targets, name, &TargetConfig::name);
  if (known != targets.end()) return *known;
  TargetConfig twin = targets[index];
  twin.name = name;
  twin.bundles.clear();
  twin.packets = {};
  twin.method = twin.method == Method::kBpf ? Method::kAuto : twin.method;
  return targets.emplace_back(std::move(twin));
}

}  // namespace

bool Loans::Add(Borrower borrower, const ByTarget& bundles) {
  bool has_grown = false;
  for (const auto& [target, of_target] : bundles) {
    for (const auto& bundle : of_target) {
      Loan added{target, bundle};
      std::vector<Loan>& loans = by_borrower_[borrower];
      const auto is_same = [&](const Loan& loan) {
        return loan.target == added.target && loan.original->name == bundle->name;
      };
      if (std::ranges::any_of(loans, is_same)) continue;
      auto copy = std::make_shared<Bundle>(*bundle);
      absl::StrAppend(&copy->name, "/", borrower);
      added.copy = std::move(copy);
      loans.push_back(std::move(added));
      has_grown = true;
    }
  }
  return has_grown;
}

void Loans::AddTo(const Overrides& overrides, std::vector<TargetConfig>& targets,
                  std::set<std::string>& stopped) const {
  for (const auto& [borrower, loans] : by_borrower_) {
    for (const auto& [target, original, copy] : loans) {
      // A reload may have removed the target, or changed its kind.
      const auto found = std::ranges::find(targets, target, &TargetConfig::name);
      if (found == targets.end() || !Suits(copy->scopes, found->kind->scope)) continue;
      TargetConfig& home = HomeOf(*copy, found - targets.begin(), targets);
      home.bundles.push_back(copy);
      if (home.give_up.contains(original->name)) home.give_up.insert(copy->name);
      if (overrides.is_all_stopped() || stopped.contains(original->name))
        stopped.insert(copy->name);
    }
  }
}

Selection Loans::SelectionOf(Borrower borrower) const {
  Selection selection;
  for (const Loan& loan : by_borrower_.at(borrower)) selection.insert(loan.copy->name);
  return selection;
}

void Loans::RestoreNames(Borrower borrower, Snapshot& snapshot) const {
  std::vector<TargetReport> restored;
  for (const Loan& loan : by_borrower_.at(borrower)) {
    for (TargetReport& target : snapshot.targets) {
      const auto bundle = std::ranges::find(target.bundles, loan.copy, &BundleReport::bundle);
      if (bundle == target.bundles.end()) continue;
      auto home = std::ranges::find(restored, loan.target, &TargetReport::name);
      if (home == restored.end()) {
        home = restored.insert(home, target);
        home->name = loan.target;
        home->bundles.clear();
      }
      home->bundles.emplace_back(std::move(*bundle)).bundle = loan.original;
    }
  }
  snapshot.targets = std::move(restored);
}

}  // namespace exporter
