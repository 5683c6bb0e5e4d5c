#include "pmu/base/pattern.h"

#include "pmu/base/text.h"
#include "re2/re2.h"

namespace pmu {

bool Pattern::Matches(const std::string& name) const {
  // Not even "." matches a byte of half a character, so the name is taken as its label shows it.
  return expression_ == nullptr || RE2::FullMatch(ValidUtf8(name), *expression_);
}

std::string Pattern::text() const { return is_set() ? expression_->pattern() : ".*"; }

}  // namespace pmu
