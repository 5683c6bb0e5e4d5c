#pragma once

#include <string>

#include "exporter/base/json.h"
#include "exporter/cli/text_table.h"

// What `explain` prints.
namespace exporter {

// The list of `explain --json`, from the target of ExplanationJson. `what_to_sample` is the end of
// the command line of `perf record`. If it is empty, each verdict's labels give it.
Json ListVerdicts(const Json& target, const std::string& what_to_sample);

// Unless `all` is set, only the busiest few are told in full.
std::string RenderVerdicts(const Json& verdicts, const Style& style, bool all);

// The word as a shell would read it back.
std::string ShellWord(const std::string& word);

}  // namespace exporter
