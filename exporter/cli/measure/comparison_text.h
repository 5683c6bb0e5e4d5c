#pragma once

#include <string>

#include "exporter/base/json.h"
#include "exporter/cli/text_table.h"
#include "exporter/recording/comparison.h"

// What `compare` prints.
namespace exporter {

struct ComparedFiles {
  const Recording& before;
  const Recording& after;
  const CompareRequest& request;
  const Comparison& comparison;
};

// Unless `all` is set, each target shows only the parts that changed most.
std::string RenderComparison(const ComparedFiles& compared, const Style& style, bool all);
Json DescribeComparison(const ComparedFiles& compared);

}  // namespace exporter
