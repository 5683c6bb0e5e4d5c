#include "pmu/base/pattern.h"

#include <vector>

#include "pmu/base/text.h"
#include "re2/re2.h"

namespace pmu {

bool Pattern::Matches(const std::string& name, Captures* captures) const {
  if (expression_ == nullptr) return true;
  // No pattern matches half a UTF-8 character, so the name is matched as its label shows it.
  const std::string text = ValidUtf8(name);
  if (captures == nullptr || expression_->CapturingGroupNames().empty())
    return RE2::FullMatch(text, *expression_);
  std::vector<re2::StringPiece> groups(1 + expression_->NumberOfCapturingGroups());
  if (!expression_->Match(text, 0, text.size(), RE2::ANCHOR_BOTH, groups.data(), groups.size()))
    return false;
  // Alternatives may each have a group of one name, and only one of those has matched.
  for (const auto& [index, group] : expression_->CapturingGroupNames()) {
    if (!groups[index].empty()) (*captures)[group] = std::string(groups[index]);
  }
  return true;
}

std::set<std::string> Pattern::GroupNames() const {
  std::set<std::string> names;
  if (expression_ == nullptr) return names;
  for (const auto& [index, name] : expression_->CapturingGroupNames()) names.insert(name);
  return names;
}

std::string Pattern::text() const { return is_set() ? expression_->pattern() : ".*"; }

}  // namespace pmu
