// Holds config/schema/ against the real reader. yq parses the YAML, and python3-jsonschema judges
// it.

#include <gmock/gmock.h>

#include <filesystem>
#include <nlohmann/json.hpp>
#include <set>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "exporter/config/builtin.h"
#include "exporter/config/config.h"
#include "pmu/base/files.h"
#include "re2/re2.h"
#include "tests/support/process.h"

namespace exporter {
namespace {

using Document = nlohmann::json;
using Place = Document::json_pointer;
using testing_support::RunToEnd;

std::vector<Document> ParseWithYq(std::vector<std::string> paths) {
  paths.insert(paths.begin(), {"yq", "--slurp", "."});
  return Document::parse(RunToEnd(paths).out);
}

void VisitPlaces(const Document& node, const Place& place,
                 const std::function<void(const Place&, const Document&)>& visit) {
  visit(place, node);
  if (!node.is_structured()) return;
  for (const auto& item : node.items()) VisitPlaces(item.value(), place / item.key(), visit);
}

// The parameter is "exporter" or "bundle".
class Schema : public testing::TestWithParam<std::string> {
 protected:
  const std::string path = PMU_SOURCE_DIR "/config/schema/" + GetParam() + ".json";

  static Document EveryKey() {
    return ParseWithYq({absl::StrCat(PMU_SOURCE_DIR "/tests/exporter/config/every_key_",
                                     GetParam() == "bundle" ? "bundle" : "config", ".yaml")})
        .at(0);
  }

  // Empty if the reader takes it.
  static std::string ReadersFault(const Document& document) {
    const std::string text = document.dump(1);
    return std::string((GetParam() == "bundle"
                            ? ParseBundle("b.yaml", text, *BuiltinCatalog().value()).status()
                            : ParseConfig("c.yaml", text).status())
                           .message());
  }

  std::vector<bool> AreValid(const std::vector<Document>& documents) const {
    const testing_support::TempDir dir;
    std::vector<std::string> command = {"/usr/bin/jsonschema", "--output=pretty", path};
    for (std::size_t i = 0; i < documents.size(); ++i)
      command.push_back("--instance=" + dir.Write(absl::StrCat(i), documents[i].dump()));
    const std::string out = RunToEnd(command).out;
    std::vector<bool> verdicts(documents.size());
    for (std::size_t i = 0; i < documents.size(); ++i)
      verdicts[i] = absl::StrContains(out, absl::StrCat("[SUCCESS]===(", dir.path(), "/", i, ")"));
    return verdicts;
  }
};

TEST_P(Schema, TakesEachShippedFileWhichNamesIt) {
  std::vector<std::string> files;
  for (const char* folder : {"/config", "/deploy/compose", "/deploy/debian"}) {
    for (const auto& entry :
         std::filesystem::recursive_directory_iterator(PMU_SOURCE_DIR + std::string(folder))) {
      if (!RE2::PartialMatch(entry.path().string(), GetParam() == "bundle"
                                                        ? R"(/bundles/.*\.yaml$)"
                                                        : R"(/(exporter|examples/.*)\.yaml$)"))
        continue;
      files.push_back(entry.path());
      std::string named;
      RE2::PartialMatch(pmu::ReadFile(entry.path()).value(),
                        R"(^# yaml-language-server: \$schema=(\S+))", &named);
      RE2::Replace(&named, "^/usr/share/pmu_exporter", PMU_SOURCE_DIR "/config");
      EXPECT_EQ(std::filesystem::weakly_canonical(entry.path().parent_path() / named),
                std::filesystem::canonical(path))
          << entry.path();
    }
  }
  ASSERT_GT(files.size(), 5);
  const std::vector<bool> verdicts = AreValid(ParseWithYq(files));
  for (std::size_t i = 0; i < files.size(); ++i) EXPECT_TRUE(verdicts.at(i)) << files[i];
}

// The reader knows more than a schema can, such as the names of bundles. So the two must agree on
// unknown keys, and otherwise the schema must only refuse nothing that the reader takes.
TEST_P(Schema, AgreesWithTheReaderOnEachChangeToAFileWithEveryKey) {
  const Document whole = EveryKey();
  ASSERT_EQ(ReadersFault(whole), "");
  std::vector<Document> changed = {whole};
  VisitPlaces(whole, Place(), [&](const Place& place, const Document& node) {
    for (const Document& value : {Document(), Document("qqqq"), Document(7),
                                  Document::array({node}), Document::object({{"qqqq", 1}})})
      changed.emplace_back(whole)[place] = value;
    if (!node.is_object()) return;
    for (const auto& item : node.items()) changed.emplace_back(whole)[place].erase(item.key());
    for (const char* key : {"qqqq", "x-note"}) changed.emplace_back(whole)[place / key] = 1;
  });
  const std::vector<bool> verdicts = AreValid(changed);
  int unknown = 0;
  for (std::size_t i = 0; i < changed.size(); ++i) {
    const std::string fault = ReadersFault(changed[i]);
    const bool is_unknown = RE2::PartialMatch(fault, "unknown key|expected a (single value|map)");
    unknown += is_unknown ? 1 : 0;
    if (!fault.empty() && !is_unknown) continue;
    EXPECT_EQ(verdicts[i], fault.empty()) << Document::diff(whole, changed[i]) << " " << fault;
  }
  EXPECT_GT(unknown, 50);
}

// For a key or a word that is like none, the reader lists all that it would take.
TEST_P(Schema, HasEachKeyAndWordThatTheReaderOffersAndNoOther) {
  const Document whole = EveryKey();
  std::set<std::string> offered;
  VisitPlaces(whole, Place(), [&](const Place& place, const Document& node) {
    Document changed = whole;
    changed[node.is_object() && !node.empty() ? place / "qqqq" : place] = "qqqq";
    std::string list;
    if (!RE2::PartialMatch(ReadersFault(changed), R"(unknown [a-z ]+ "qqqq"; use (.*))", &list))
      return;
    for (const absl::string_view word :
         absl::StrSplit(list, absl::ByAnyChar(", "), absl::SkipEmpty()))
      if (word != "or") offered.emplace(word);
  });
  std::set<std::string> known;
  VisitPlaces(Document::parse(pmu::ReadFile(path).value()), Place(),
              [&](const Place& place, const Document& node) {
                const Place parent = place.parent_pointer();
                if (parent.empty()) return;
                if (parent.back() == "properties") known.insert(place.back());
                if (parent.back() == "enum" && node.is_string()) known.insert(node);
              });
  EXPECT_EQ(known, offered);
}

INSTANTIATE_TEST_SUITE_P(Files, Schema, testing::Values("exporter", "bundle"));

}  // namespace
}  // namespace exporter
