#include <gtest/gtest.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "pmu/base/files.h"
#include "re2/re2.h"

namespace exporter {
namespace {

std::string WithoutCodeBlocks(const std::filesystem::path& page) {
  std::string text = pmu::ReadFile(page).value();
  RE2::GlobalReplace(&text, "(?s)```.*?```", "");
  return text;
}

// As GitHub makes them of the headings.
std::set<std::string> AnchorsOf(const std::filesystem::path& page) {
  const std::string text = WithoutCodeBlocks(page);
  re2::StringPiece rest(text);
  std::set<std::string> anchors;
  for (std::string heading; RE2::FindAndConsume(&rest, "(?m)^#+ (.*)\n", &heading);) {
    RE2::GlobalReplace(&heading, R"([^\w -])", "");
    anchors.insert(absl::StrReplaceAll(absl::AsciiStrToLower(heading), {{" ", "-"}}));
  }
  return anchors;
}

void ExpectLinksToResolve(const std::filesystem::path& page) {
  const std::string text = WithoutCodeBlocks(page);
  // A link with a colon leads out of the repository.
  const RE2 link(R"(\]\(([^):#]*)#?([^):]*)\))");
  re2::StringPiece rest(text);
  std::string file;
  std::string anchor;
  while (RE2::FindAndConsume(&rest, link, &file, &anchor)) {
    const std::filesystem::path target = file.empty() ? page : page.parent_path() / file;
    const bool resolves = exists(target) && (anchor.empty() || AnchorsOf(target).contains(anchor));
    EXPECT_TRUE(resolves) << page << " links to " << file << "#" << anchor;
  }
}

TEST(Manual, EveryLinkResolves) {
  ExpectLinksToResolve(PMU_SOURCE_DIR "/README.md");
  ExpectLinksToResolve(PMU_SOURCE_DIR "/CHANGELOG.md");
  for (const auto& entry : std::filesystem::recursive_directory_iterator(PMU_SOURCE_DIR "/docs")) {
    if (entry.path().extension() == ".md") ExpectLinksToResolve(entry.path());
  }
}

TEST(Manual, HasAtMostFourteenPagesAtItsTop) {
  const auto is_page = [](const std::string& name) { return name.ends_with(".md"); };
  EXPECT_LE(std::ranges::count_if(pmu::ListDirectory(PMU_SOURCE_DIR "/docs"), is_page), 14);
}

}  // namespace
}  // namespace exporter
