#include "pmu/pattern.h"

#include "re2/re2.h"

namespace pmu {

bool Pattern::Matches(const std::string& name) const {
  return expression_ == nullptr || RE2::FullMatch(name, *expression_);
}

std::string Pattern::text() const { return is_set() ? expression_->pattern() : ".*"; }

}  // namespace pmu
