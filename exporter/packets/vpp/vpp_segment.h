#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "exporter/base/unix_socket.h"

namespace exporter {

// A row for each thread, the main thread first, and a column for each interface or node.
using VppTable = std::vector<std::vector<std::uint64_t>>;

// What VPP's statistics segment says of received packets. These counts are live.
struct VppReceived {
  std::vector<std::string> interfaces;
  VppTable by_thread;
  VppTable drops;  // Empty if they were not asked for, or the segment has none.
};

// The graph nodes' counts, which VPP copies into the segment at each refresh.
struct VppNodeCounts {
  std::uint64_t heartbeat = 0;     // The number of the refresh.
  std::uint64_t refreshed_at = 0;  // These two are whole seconds since VPP started.
  std::uint64_t cleared_at = 0;    // By `clear runtime`; zero if never.
  std::vector<std::string> names;  // Empty unless VPP has per-node-counters on.
  VppTable calls;
  VppTable vectors;
  VppTable clocks;
};

// Reads layout version 2, of VPP 20.09 and later. The memory is another process's, which may
// change or spoil it at any moment: every bound is checked, and every retry limited.
class VppSegment {
 public:
  // It runs before each retry, and returns whether there is time for one.
  using Pause = std::function<bool()>;
  static Pause PauseUntil(Deadline deadline);

  explicit VppSegment(std::span<const std::byte> memory) : memory_(memory) {}

  absl::StatusOr<VppReceived> Read(const Pause& pause, bool with_drops = false);

  // None if the last refresh is still the one with `known_heartbeat`. The result is made in the
  // memory of `spare`, since a sample would otherwise spend much of its time on allocating.
  absl::StatusOr<std::optional<VppNodeCounts>> ReadNodes(
      const Pause& pause, std::optional<std::uint64_t> known_heartbeat, VppNodeCounts&& spare = {});

 private:
  enum class Type { kScalar, kSimple, kCombined, kNames };
  struct Vector {
    std::size_t offset = 0;
    std::size_t size = 0;
  };

  template <typename Value>
  Value At(std::size_t offset) const;
  std::optional<Vector> VectorAt(std::size_t pointer_offset, std::size_t element_size) const;
  std::optional<std::size_t> ValueOffset(absl::string_view name, Type type);
  std::uint64_t Scalar(absl::string_view name);
  // These two leave their result empty, and return false, if the entry is absent or spoilt.
  bool CopyNames(absl::string_view name, std::vector<std::string>& names);
  bool CopyTable(absl::string_view name, Type type, std::size_t columns, VppTable& table);
  bool CopyReceived(bool with_drops, VppReceived& received);
  bool CopyNodes(VppNodeCounts& nodes);
  // Repeats `copy` until the segment's structure has stayed the same throughout.
  absl::Status CopyWhole(const Pause& pause, absl::string_view entries,
                         const std::function<bool()>& copy);

  const std::span<const std::byte> memory_;
  // The last position of each entry in the directory, which has thousands.
  std::map<absl::string_view, std::size_t> hints_;
};

}  // namespace exporter
