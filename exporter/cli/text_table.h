#pragma once

#include <string>
#include <vector>

#include "absl/strings/string_view.h"

namespace exporter {

// Text for a terminal. Users' text in it cannot act as escape codes.
class Style {
 public:
  enum class Tone { kPlain, kHeading, kGood, kWarning, kFaint };

  // Coloured only if standard output is a terminal and NO_COLOR is unset or empty.
  static Style OfStandardOutput();

  std::string Paint(absl::string_view text, Tone tone) const;
  // Each line of `text`, indented and painted.
  std::string Paragraph(absl::string_view text, int indent = 0, Tone tone = Tone::kPlain) const;

  bool has_colour = false;
};

// Columns that line up.
class TextTable {
 public:
  struct Column {
    std::string heading;
    bool is_number = false;  // Numbers are aligned to the right.
  };

  explicit TextTable(std::vector<Column> columns) : columns_(std::move(columns)) {}

  void Add(std::vector<std::string> cells, Style::Tone tone = Style::Tone::kPlain) {
    rows_.push_back({std::move(cells), tone});
  }
  std::string Render(const Style& style, int indent = 0) const;
  bool empty() const { return rows_.empty(); }

 private:
  struct Row {
    std::vector<std::string> cells;
    Style::Tone tone;
  };

  std::vector<Column> columns_;
  std::vector<Row> rows_;
};

}  // namespace exporter
