// The pages of docs/reference/ that repeat what the program, its schemas and its rules say.

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "exporter/base/json.h"
#include "pmu/base/reason.h"
#include "pmu/workloads/workload.h"
#include "tests/exporter/manual/generated.h"
#include "tests/support/daemon.h"
#include "tests/support/shipped.h"

namespace exporter {
namespace {

using testing_support::ExpectGenerated;

std::string AsMarkdown(absl::string_view text) {
  return absl::StrReplaceAll(text, {{"*", "\\*"}, {"<", "\\<"}, {"|", "\\|"}});
}

// Adds a row for each key of `object` that has a description, and for the keys below those.
void AppendKeys(const Json& schema, const Json& object, const std::string& prefix,
                std::string& table) {
  for (const Json& choice : object.value("anyOf", Json::array()))
    AppendKeys(schema, choice, prefix, table);
  const Json keys = object.value("properties", Json::object());
  for (const auto& [key, value] : keys.items()) {
    const std::string link = TextIn(value, "$ref");
    const Json& described = link.empty() ? value : schema.at(Json::json_pointer(link.substr(1)));
    const std::string description = TextIn(described, "description");
    if (!description.empty())
      absl::StrAppend(&table, "| `", prefix, key, "` | ", AsMarkdown(description), " |\n");
    AppendKeys(schema, value, absl::StrCat(prefix, key, "."), table);
  }
}

TEST(Reference, TheKeysAreThoseOfTheSchemas) {
  // A part is named like "exporter.json#/definitions/target".
  ExpectGenerated("keys.md", [](const std::string& name) {
    const std::pair<std::string, std::string> place = absl::StrSplit(name, '#');
    const Json schema =
        ParseJson(pmu::ReadFile(PMU_SOURCE_DIR "/config/schema/" + place.first).value());
    std::string table = "\n| Key | Meaning |\n|---|---|\n";
    AppendKeys(schema, schema.at(Json::json_pointer(place.second)), "", table);
    return table;
  });
}

// From the man page, since the layout of --help differs between releases of CLI11.
TEST(Reference, TheCommandLineIsThatOfTheManPage) {
  ExpectGenerated("command-line.md", [](const std::string&) {
    std::string text;
    EXPECT_TRUE(RE2::PartialMatch(testing_support::RunExporter({"--help-man"}).out,
                                  R"((?s)\.SH OPTIONS\n(.*)\.SH FILES\n)", &text));
    text = absl::StrReplaceAll(text, {{".SH COMMANDS\n", ""}, {"\\-", "-"}, {"\\(aq", "'"}});
    text = AsMarkdown(text);
    RE2::GlobalReplace(&text, R"re(\.SS "pmu_exporter (.*)"\n)re", "\n## \\1\n\n");
    RE2::GlobalReplace(&text, R"(\.TP\n\\f[BI](.*)\\fR\n)", "- `\\1`: ");
    RE2::GlobalReplace(&text, R"(\.PP\nExample: (.*)\n)", "\nExample: `\\1`\n");
    return absl::StrReplaceAll(text, {{"\\fI", ""}});
  });
}

TEST(Reference, TheCausesOfAbsentFiguresAreCurrent) {
  ExpectGenerated("causes.md", [](const std::string&) {
    std::string table = "\n| Cause | Meaning |\n|---|---|\n";
    for (const pmu::CauseInfo& cause : pmu::AllCauses()) {
      if (cause.explanation != nullptr)
        absl::StrAppend(&table, "| `", cause.name, "` | ", cause.explanation, " |\n");
    }
    return table;
  });
}

TEST(Reference, EveryOtherCauseIsOnThePageOfStatuses) {
  const std::string page = pmu::ReadFile(PMU_SOURCE_DIR "/docs/statuses.md").value();
  for (const pmu::CauseInfo& cause : pmu::AllCauses().subspan(1)) {
    if (cause.explanation != nullptr) continue;
    EXPECT_TRUE(absl::StrContains(page, absl::StrCat("`", cause.name, "`"))) << cause.name;
  }
}

TEST(Reference, TheRecordingRulesAreCurrent) {
  ExpectGenerated("recording-rules.md", [](const std::string&) {
    const Node::Pointer file = testing_support::ReadTestYaml("../deploy/prometheus/rules.yaml");
    std::string text;
    for (const Node::Pointer& group : file->Find("groups")->items) {
      for (const Node::Pointer& rule : group->Find("rules")->items) {
        if (rule->Find("record") == nullptr) continue;
        absl::StrAppend(&text, "\n## `", rule->Find("record")->text, "`\n\n```promql\n",
                        absl::StripTrailingAsciiWhitespace(rule->Find("expr")->text), "\n```\n");
      }
    }
    return text;
  });
}

TEST(Reference, TheSelftestsWorkloadsAreCurrent) {
  ExpectGenerated("selftest-workloads.md", [](const std::string&) {
    std::string table = "\n| Workload | One step |\n|---|---|\n";
    for (const pmu::WorkloadKind& kind : pmu::WorkloadKinds())
      absl::StrAppend(&table, "| `", kind.name, "` | ", kind.step, " |\n");
    return table;
  });
}

}  // namespace
}  // namespace exporter
