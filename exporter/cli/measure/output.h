#pragma once

#include <fstream>
#include <iostream>
#include <string>

#include "exporter/cli/text_table.h"
#include "pmu/base/files.h"
#include "pmu/base/status.h"
#include "pmu/base/text.h"

namespace exporter {

// Where a command's results go: the file of --output, or else standard output.
class Output {
 public:
  explicit Output(std::string path) : path_(std::move(path)) {}

  // To be called before the work, so that none is wasted. Further calls do nothing.
  absl::Status Open() {
    if (!path_.empty() && !file_.is_open()) file_.open(path_);
    return Check();
  }

  Style style() const { return path_.empty() ? Style::OfStandardOutput() : Style(); }

  // The caller of all commands checks standard output.
  absl::Status Write(const std::string& text) {
    (file_.is_open() ? file_ : std::cout) << text;
    if (file_.is_open()) file_.close();
    return Check();
  }

 private:
  absl::Status Check() const {
    if (file_) return absl::OkStatus();
    return pmu::Unavailable("cannot write ", pmu::Quoted(path_), ": ", pmu::ErrorText(errno));
  }

  const std::string path_;
  std::ofstream file_;
};

}  // namespace exporter
