#include <iostream>

#include "exporter/cli/commands.h"
#include "exporter/cli/measure/comparison_text.h"
#include "exporter/config/yaml_reader.h"
#include "exporter/recording/recording_file.h"
#include "pmu/base/text.h"

namespace exporter {
namespace {

constexpr int kErrorStatus = 2;

ExitStatus RunCompare(const Options& options) {
  const double percent = ParsePercent(options.threshold).value_or(-1);
  if (!(percent >= 0 && percent <= 1e6))
    return pmu::Invalid("expected a threshold like 3%, found ", pmu::Quoted(options.threshold));
  PMU_ASSIGN_OR_RETURN(const Recording before, ReadRecording(options.names[0]));
  PMU_ASSIGN_OR_RETURN(const Recording after, ReadRecording(options.names[1]));
  const CompareRequest request{percent / 100, options.metric};
  PMU_ASSIGN_OR_RETURN(const Comparison comparison, Compare(before, after, request));
  const ComparedFiles compared{before, after, request, comparison};
  std::cout << (options.json
                    ? JsonText(DescribeComparison(compared), 2)
                    : RenderComparison(compared, Style::OfStandardOutput(), options.verbose));
  if (comparison.outcome == Outcome::kCannotTell) return 3;
  return comparison.outcome == Outcome::kWorse ? 1 : 0;
}

}  // namespace

void AddCompare(Parser& parser) {
  CLI::App& compare =
      parser.AddCommand(parser.program, "compare",
                        "Say whether a unit of work costs more in one recording than in another.\n"
                        "Exits with 0 if the new one is no worse, 1 if it is worse, 2 on an\n"
                        "error, and 3 if the recordings cannot tell",
                        RunCompare);
  compare.preparse_callback([&parser](std::size_t) { parser.error_status = kErrorStatus; });
  parser.AddNames(compare, "FILE", "The old recording, and then the new one")
      ->expected(2)
      ->required();
  AddText(compare, "--threshold", parser.options.threshold, "PERCENT",
          "The largest rise that is no worse");
  AddText(compare, "--metric", parser.options.metric, "NAME",
          "Compare this counter or metric, of which more is worse. seconds is a\n"
          "command's elapsed time. Default: the time that a unit of work takes");
  compare.add_flag("--verbose", parser.options.verbose, "List every node, region and instance");
  parser.AddJson(compare);
  compare.footer("Example: pmu_exporter compare old.json new.json");
}

}  // namespace exporter
