#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace exporter {

// What VPP's statistics segment says of received packets.
struct VppReceived {
  std::vector<std::string> interfaces;
  // A row for each thread, the main thread first, and a column for each interface.
  std::vector<std::vector<std::uint64_t>> by_thread;
};

// Reads layout version 2, of VPP 20.09 and later. The memory is another process's, which may
// change or spoil it at any moment: every bound is checked, and every retry limited.
class VppSegment {
 public:
  explicit VppSegment(std::span<const std::byte> memory) : memory_(memory) {}

  // `pause` runs before each retry, and returns whether there is time for it.
  absl::StatusOr<VppReceived> Read(const std::function<bool()>& pause);

 private:
  struct Vector {
    std::size_t offset = 0;
    std::size_t size = 0;
  };

  template <typename Value>
  Value At(std::size_t offset) const;
  std::optional<Vector> VectorAt(std::size_t pointer_offset, std::size_t element_size) const;
  std::optional<Vector> Entry(absl::string_view name, std::size_t& hint) const;
  std::optional<VppReceived> Copy();

  const std::span<const std::byte> memory_;
  // The last positions of /if/names and /if/rx in the directory, which has thousands of entries.
  std::size_t names_hint_ = 0;
  std::size_t received_hint_ = 0;
};

}  // namespace exporter
