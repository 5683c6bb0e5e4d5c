#include "exporter/cli/text_table.h"

#include <unistd.h>

#include <algorithm>
#include <array>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "pmu/base/text.h"

namespace exporter {
namespace {

std::size_t Characters(const std::string& text) {
  return std::ranges::count_if(text, [](char byte) { return (byte & 0xc0) != 0x80; });
}

}  // namespace

Style Style::OfStandardOutput() {
  const char* no_color = std::getenv("NO_COLOR");
  return {::isatty(STDOUT_FILENO) == 1 && (no_color == nullptr || *no_color == '\0')};
}

std::string Style::Paint(absl::string_view text, Tone tone) const {
  static constexpr std::array kCodes = {"", "1", "32", "33", "2"};
  if (!has_colour || tone == Tone::kPlain) return pmu::Printable(text);
  return absl::StrCat("\x1b[", kCodes.at(static_cast<std::size_t>(tone)), "m", pmu::Printable(text),
                      "\x1b[0m");
}

std::string Style::Paragraph(absl::string_view text, int indent, Tone tone) const {
  std::string lines;
  for (const absl::string_view line : absl::StrSplit(text, '\n', absl::SkipWhitespace()))
    absl::StrAppend(&lines, std::string(indent, ' '), Paint(line, tone), "\n");
  return lines;
}

std::string TextTable::Render(const Style& style, int indent) const {
  std::vector<Row> rows;
  Row headings{.tone = Style::Tone::kHeading};
  for (const Column& column : columns_) headings.cells.push_back(column.heading);
  if (!columns_[0].heading.empty()) rows.push_back(headings);
  rows.insert(rows.end(), rows_.begin(), rows_.end());
  std::vector<std::size_t> widths(columns_.size());
  for (Row& row : rows) {
    row.cells.resize(columns_.size());
    for (std::size_t i = 0; i < widths.size(); ++i) {
      row.cells[i] = pmu::Printable(row.cells[i]);
      widths[i] = std::max(widths[i], Characters(row.cells[i]));
    }
  }
  std::string text;
  for (const Row& row : rows) {
    std::string line(indent, ' ');
    for (std::size_t i = 0; i < widths.size(); ++i) {
      const std::string gap(widths[i] - Characters(row.cells[i]), ' ');
      absl::StrAppend(&line, columns_[i].is_number ? gap + row.cells[i] : row.cells[i] + gap, "  ");
    }
    absl::StrAppend(&text, style.Paint(absl::StripTrailingAsciiWhitespace(line), row.tone), "\n");
  }
  return text;
}

}  // namespace exporter
