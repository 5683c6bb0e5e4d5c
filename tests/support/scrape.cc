#include "tests/support/scrape.h"

#include <gtest/gtest.h>

#include <cmath>
#include <fstream>
#include <set>

#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "pmu/base/files.h"
#include "re2/re2.h"

namespace testing_support {
namespace {

bool ParseSample(const std::string& line, Scrape::Sample& sample) {
  // These match valid UTF-8 only.
  static const RE2 kLine(R"((\w+)(?:\{(.*)\})? (\S+))");
  static const RE2 kLabel(R"re((\w+)="((?:[^"\\]|\\[\\"n])*)"(?:,|$))re");
  std::string labels;
  if (!RE2::FullMatch(line, kLine, &sample.name, &labels, &sample.value)) return false;
  re2::StringPiece rest(labels);
  for (std::string name, value; RE2::Consume(&rest, kLabel, &name, &value);) {
    value = absl::StrReplaceAll(value, {{"\\\\", "\\"}, {"\\\"", "\""}, {"\\n", "\n"}});
    if (!sample.labels.emplace(name, value).second) return false;
  }
  return rest.empty() && std::isfinite(sample.value);
}

}  // namespace

Scrape::Scrape(std::string text) : text_(std::move(text)) {
  std::set<std::string> families;
  std::string family;
  bool is_histogram = false;
  std::set<std::pair<std::string, LabelMap>> seen;
  for (const absl::string_view line : absl::StrSplit(text_, '\n', absl::SkipEmpty())) {
    if (absl::StartsWith(line, "# TYPE ")) {
      family = std::string(line.substr(7, line.rfind(' ') - 7));
      is_histogram = absl::EndsWith(line, " histogram");
      EXPECT_TRUE(families.insert(family).second) << "split family " << family;
    }
    if (line[0] == '#') continue;
    Sample& sample = samples_.emplace_back();
    EXPECT_TRUE(ParseSample(std::string(line), sample)) << "bad line " << line;
    EXPECT_EQ(is_histogram ? sample.name.substr(0, sample.name.rfind('_')) : sample.name, family);
    EXPECT_TRUE(seen.emplace(sample.name, sample.labels).second) << "doubled series " << line;
  }
}

std::vector<Scrape::Sample> Scrape::Select(const std::string& name, const LabelMap& labels) const {
  std::vector<Sample> found;
  for (const Sample& sample : samples_) {
    const auto has = [&](const auto& label) {
      const auto own = sample.labels.find(label.first);
      return (own == sample.labels.end() ? "" : own->second) == label.second;
    };
    if (sample.name == name && std::all_of(labels.begin(), labels.end(), has))
      found.push_back(sample);
  }
  return found;
}

double Scrape::Value(const std::string& name, const LabelMap& labels) const {
  const std::vector<Sample> found = Select(name, labels);
  EXPECT_EQ(found.size(), 1) << name << testing::PrintToString(labels) << " in\n"
                             << text_.substr(0, 8000);
  return found.size() == 1 ? found[0].value : NAN;
}

double Scrape::Sum(const std::string& name, const LabelMap& labels) const {
  double sum = 0;
  for (const Sample& sample : Select(name, labels)) sum += sample.value;
  return sum;
}

std::string Scrape::Status(const std::string& target, const std::string& bundle) const {
  const std::vector<Sample> found =
      Select("pmu_bundle_status", {{"target", target}, {"bundle", bundle}});
  return found.size() == 1 ? found[0].labels.at("status") : "(none)";
}

void Scrape::ExpectNoFallSince(const Scrape& earlier) const {
  std::map<std::pair<std::string, LabelMap>, double> before;
  for (const Sample& sample : earlier.samples_) before[{sample.name, sample.labels}] = sample.value;
  for (const Sample& sample : samples_) {
    if (!sample.name.ends_with("_total")) continue;
    EXPECT_GE(sample.value, (before[{sample.name, sample.labels}]))
        << sample.name << testing::PrintToString(sample.labels);
  }
}

void ExpectGolden(const std::string& name, const std::string& text) {
  const std::string path = PMU_SOURCE_DIR "/tests/golden/" + name;
  if (std::getenv("PMU_EXPORTER_UPDATE_GOLDEN") != nullptr) std::ofstream(path) << text;
  EXPECT_EQ(text, pmu::ReadFile(path).value_or("(no such file)")) << path;
}

}  // namespace testing_support
