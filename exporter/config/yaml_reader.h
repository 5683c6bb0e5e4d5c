#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "exporter/config/yaml.h"
#include "pmu/base/pattern.h"
#include "pmu/base/status.h"
#include "pmu/perf/kernel.h"

namespace exporter {

// Reads typed values out of one YAML file. It keeps the first fault of each part and carries on
// with harmless defaults, so that callers need to look at faults() only once, at the end. A null
// `node` is a key that the file does not have.
class YamlReader {
 public:
  YamlReader(std::string path, const std::string& text, std::size_t most_faults = 1);

  // Starts on a part of the file whose faults do not follow from those before. If there may be
  // further faults, status() is clear again. Returns whether it is.
  bool NextPart();

  const Node& root() const { return *root_; }
  const std::string& path() const { return path_; }
  const absl::Status& status() const { return status_; }
  const std::vector<std::string>& faults() const { return faults_; }
  const std::vector<std::string>& warnings() const { return warnings_; }
  const std::vector<std::string>& dead_selectors() const { return dead_selectors_; }

  // "path:line:column", of a node or of a byte of its text.
  std::string Position(const Node& node, std::size_t offset = std::string::npos) const;
  void Fail(const Node& node, const auto&... text) {
    FailAt(node, std::string::npos, absl::StrCat(text...));
  }
  void FailAt(const Node& node, std::size_t offset, absl::string_view message);
  void Warn(const Node& node, const auto&... text) {
    warnings_.push_back(absl::StrCat(Position(node), ": ", text...));
  }
  // For a selector that can match nothing. Such a file has always loaded, so only `check` fails.
  void WarnOfDeadSelector(const Node& node, const auto&... text) {
    dead_selectors_.push_back(absl::StrCat(Position(node), ": ", text...));
  }
  // As Fail, for something that `map` lacks. An unknown key there is taken to be its misspelling.
  void FailForLack(const Node& map, const Node& node, absl::string_view message);

  // Checks that the node is a map with no other keys. Keys that start with "x-" are always allowed.
  void ExpectKeys(const Node& node, const std::vector<std::string>& keys);

  const Node& Required(const Node& map, absl::string_view key, absl::string_view example);
  std::span<const Node::Entry> Entries(const Node* node);
  // A single value counts as a list of one.
  std::vector<const Node*> Items(const Node* node);

  std::string Text(const Node* node, absl::string_view otherwise = "");
  // The index of the node's text in `choices`, in any letter case.
  std::size_t Choice(const Node& node, absl::string_view what,
                     const std::vector<std::string>& choices);
  bool Boolean(const Node* node, bool otherwise);
  double PositiveNumber(const Node* node, double otherwise);
  std::int64_t Integer(const Node* node, std::int64_t least, std::int64_t most,
                       std::int64_t otherwise);
  pmu::Nanos Duration(const Node* node, pmu::Nanos least, pmu::Nanos otherwise);
  pmu::Pattern Regex(const Node* node);
  // A relative path is taken from the folder of this file.
  std::string Path(const Node* node, absl::string_view otherwise = "");
  std::string SocketPath(const Node* node, absl::string_view otherwise);

 private:
  std::string path_;
  Node::Pointer root_ = std::make_shared<const Node>();
  absl::Status status_;
  const std::size_t most_faults_;
  bool is_parsed_ = false;
  std::vector<std::string> faults_;
  std::set<const Node*> with_unknown_key_;
  std::vector<std::string> warnings_;
  std::vector<std::string> dead_selectors_;
};

// The number in text like "2%" or "0.5 %".
std::optional<double> ParsePercent(absl::string_view text);

// The content of a user's file, or a fault that names it.
absl::StatusOr<std::string> ReadYamlFile(const std::string& path);

}  // namespace exporter
