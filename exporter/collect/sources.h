#pragma once

#include "exporter/count/count_source.h"

namespace exporter {

// One source of a target, and the kind that made it.
struct TargetSource {
  const SourceKind* kind = nullptr;
  std::shared_ptr<CountSource> source;
};

// The sources that serve the context's target, its lead first. Those of `reusable` are kept.
std::vector<TargetSource> MakeSources(const SourceContext& context,
                                      std::span<const TargetSource> reusable = {});

}  // namespace exporter
