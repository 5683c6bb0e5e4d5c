#pragma once

#include <string>

#include "absl/functional/function_ref.h"
#include "absl/strings/str_cat.h"
#include "pmu/base/files.h"
#include "re2/re2.h"
#include "tests/support/scrape.h"

namespace testing_support {

// Expects each part of a page in docs/reference/ that lies between "<!-- generated: NAME -->" and
// "<!-- end -->" to be what `generate` makes of NAME. PMU_EXPORTER_UPDATE_GOLDEN=1 writes those
// parts, and leaves the page's own prose as it is.
inline void ExpectGenerated(const std::string& page,
                            absl::FunctionRef<std::string(const std::string& name)> generate) {
  const std::string path = "docs/reference/" + page;
  const std::string found = pmu::ReadFile(PMU_SOURCE_DIR "/" + path).value();
  const RE2 part(R"((?s)(.*?<!-- generated: (\S+) -->\n).*?<!-- end -->)");
  re2::StringPiece rest(found);
  std::string current;
  std::string prose;
  std::string name;
  while (RE2::Consume(&rest, part, &prose, &name))
    absl::StrAppend(&current, prose, generate(name), "\n<!-- end -->");
  ASSERT_NE(current, "") << path << " has no generated part";
  current.append(rest.data(), rest.size());
  SCOPED_TRACE("To update the page, run this test with PMU_EXPORTER_UPDATE_GOLDEN=1");
  ExpectGolden("../../" + path, current);
}

}  // namespace testing_support
