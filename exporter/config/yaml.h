#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace exporter {

// Far above what a configuration or bundle needs. yaml-cpp takes 240 bytes for each byte of a
// flow list, and aliases can multiply a small file without end.
inline constexpr std::size_t kMaxFileBytes = std::size_t{256} * 1024;
inline constexpr std::size_t kMaxDepth = 32;
inline constexpr std::size_t kMaxNodes = 200'000;
inline constexpr std::size_t kMaxExpandedBytes = 16 * kMaxFileBytes;

// A YAML value with aliases and merge keys resolved, and with its place in the file.
struct Node {
  enum class Kind { kNull, kScalar, kList, kMap };
  using Pointer = std::shared_ptr<const Node>;
  struct Entry {
    Pointer key;
    Pointer value;
  };

  Kind kind = Kind::kNull;
  int line = 1;
  int column = 1;
  bool quoted = false;
  std::string text;
  std::vector<Pointer> items;
  std::vector<Entry> entries;

  // Null if this is no map or lacks the key.
  const Node* Find(absl::string_view key) const;
};

// Errors read "path:line:column: ...". Unlike yaml-cpp alone, this refuses duplicate keys, an
// unclosed quote and a second document.
absl::StatusOr<Node::Pointer> ParseYaml(const std::string& path, std::string text);

}  // namespace exporter
