#include "pmu/base/pattern.h"

#include "pmu/base/text.h"
#include "re2/re2.h"

namespace pmu {

bool Pattern::Matches(const std::string& name) const {
  // No pattern matches half a UTF-8 character, so the name is matched as its label shows it.
  return expression_ == nullptr || RE2::FullMatch(ValidUtf8(name), *expression_);
}

std::string Pattern::text() const { return is_set() ? expression_->pattern() : ".*"; }

}  // namespace pmu
