#include "exporter/packets/vpp/vpp_segment.h"

#include <atomic>
#include <cstring>
#include <thread>
#include <utility>

#include "pmu/base/status.h"

namespace exporter {
namespace {

// Offsets in the segment's header.
constexpr std::size_t kVppVersion = 0;
constexpr std::size_t kVppBase = 8;
constexpr std::size_t kVppEpoch = 16;
constexpr std::size_t kVppInProgress = 24;
constexpr std::size_t kVppDirectory = 32;
constexpr std::size_t kVppHeaderSize = 40;

// A directory entry is a 32-bit type, padding, a value and a name.
constexpr std::size_t kEntryValue = 8;
constexpr std::size_t kEntryName = 16;
constexpr std::size_t kEntrySize = 144;

constexpr std::size_t kPointerSize = 8;
constexpr std::size_t kSimpleSize = 8;
constexpr std::size_t kCombinedSize = 16;  // Packets, then bytes.

// These are far above any real VPP. They bound the work that a corrupt segment can cause.
constexpr std::size_t kMostVppThreads = 1024;
constexpr std::size_t kMostVppEntries = std::size_t{1} << 20;
constexpr std::size_t kMostVppCounts = std::size_t{1} << 22;
constexpr std::size_t kMostVppNames = std::size_t{1} << 18;
constexpr std::size_t kLongestVppName = 128;

}  // namespace

template <typename Value>
Value VppSegment::At(std::size_t offset) const {
  Value value;
  std::memcpy(&value, memory_.data() + offset, sizeof value);
  // This keeps the compiler from loading the value again after the caller has checked it.
  std::atomic_signal_fence(std::memory_order_seq_cst);
  return value;
}

// A vector's pointer addresses its first element, and its length stands 8 bytes before that.
std::optional<VppSegment::Vector> VppSegment::VectorAt(std::size_t pointer_offset,
                                                       std::size_t element_size) const {
  const auto pointer = At<std::uint64_t>(pointer_offset);
  if (pointer == 0) return Vector{};
  const std::uint64_t offset = pointer - At<std::uint64_t>(kVppBase);
  if (offset < 8 || offset > memory_.size()) return std::nullopt;
  const std::size_t size = At<std::uint32_t>(offset - 8);
  if (size > (memory_.size() - offset) / element_size) return std::nullopt;
  return Vector{offset, size};
}

// `name` must be a literal, whose terminating zero is compared too.
std::optional<std::size_t> VppSegment::ValueOffset(absl::string_view name, Type type) {
  const std::optional<Vector> directory = VectorAt(kVppDirectory, kEntrySize);
  std::size_t& hint = hints_[name];
  for (std::size_t i = 0; directory && directory->size <= kMostVppEntries && i < directory->size;
       ++i) {
    const std::size_t index = (hint + i) % directory->size;
    const std::size_t entry = directory->offset + index * kEntrySize;
    if (std::memcmp(memory_.data() + entry + kEntryName, name.data(), name.size() + 1) != 0)
      continue;
    // The first three types have always been 1, 2 and 3. Names are type 4, and before 22.06 type 5.
    const auto found = At<std::uint32_t>(entry);
    if (found != static_cast<std::uint32_t>(type) + 1 && (type != Type::kNames || found != 5))
      continue;
    hint = index;
    return entry + kEntryValue;
  }
  return std::nullopt;
}

std::uint64_t VppSegment::Scalar(absl::string_view name) {
  const std::optional<std::size_t> offset = ValueOffset(name, Type::kScalar);
  return offset ? At<std::uint64_t>(*offset) : 0;
}

bool VppSegment::CopyNames(absl::string_view name, std::vector<std::string>& names) {
  std::vector<std::string> copy = std::exchange(names, {});
  const std::optional<std::size_t> offset = ValueOffset(name, Type::kNames);
  const std::optional<Vector> pointers = offset ? VectorAt(*offset, kPointerSize) : std::nullopt;
  if (!pointers || pointers->size > kMostVppNames) return false;
  copy.resize(pointers->size);
  for (std::size_t i = 0; i < pointers->size; ++i) {
    const std::optional<Vector> one = VectorAt(pointers->offset + i * kPointerSize, 1);
    if (!one) return false;
    const char* text = reinterpret_cast<const char*>(memory_.data() + one->offset);
    copy[i].assign(text, ::strnlen(text, std::min(one->size, kLongestVppName)));
  }
  names = std::move(copy);
  return true;
}

bool VppSegment::CopyTable(absl::string_view name, Type type, std::size_t columns,
                           VppTable& table) {
  VppTable copy = std::exchange(table, {});
  const std::size_t cell_size = type == Type::kCombined ? kCombinedSize : kSimpleSize;
  const std::optional<std::size_t> offset = ValueOffset(name, type);
  const std::optional<Vector> rows = offset ? VectorAt(*offset, kPointerSize) : std::nullopt;
  if (!rows || rows->size > kMostVppThreads || rows->size * columns > kMostVppCounts) return false;
  copy.resize(rows->size);
  for (std::size_t i = 0; i < rows->size; ++i) {
    const std::optional<Vector> row = VectorAt(rows->offset + i * kPointerSize, cell_size);
    if (!row) return false;
    copy[i].resize(std::min(row->size, columns));
    std::size_t cell = row->offset;
    for (std::uint64_t& count : copy[i])
      count = At<std::uint64_t>(std::exchange(cell, cell + cell_size));
    copy[i].resize(columns);
  }
  table = std::move(copy);
  return true;
}

bool VppSegment::CopyReceived(bool with_drops, VppReceived& received) {
  if (!CopyNames("/if/names", received.interfaces)) return false;
  const std::size_t columns = received.interfaces.size();
  if (!CopyTable("/if/rx", Type::kCombined, columns, received.by_thread)) return false;
  if (!with_drops) return true;
  VppTable no_buffer;
  CopyTable("/if/rx-miss", Type::kSimple, columns, received.drops);
  CopyTable("/if/rx-no-buf", Type::kSimple, columns, no_buffer);
  for (std::size_t row = 0; row < std::min(received.drops.size(), no_buffer.size()); ++row) {
    for (std::size_t i = 0; i < columns; ++i) received.drops[row][i] += no_buffer[row][i];
  }
  return true;
}

bool VppSegment::CopyNodes(VppNodeCounts& nodes) {
  nodes.refreshed_at = Scalar("/sys/last_update");
  nodes.cleared_at = Scalar("/sys/last_stats_clear");
  CopyNames("/sys/node/names", nodes.names);
  const std::size_t columns = nodes.names.size();
  if (columns == 0) nodes.calls = nodes.vectors = nodes.clocks = {};
  return columns == 0 || (CopyTable("/sys/node/calls", Type::kSimple, columns, nodes.calls) &&
                          CopyTable("/sys/node/vectors", Type::kSimple, columns, nodes.vectors) &&
                          CopyTable("/sys/node/clocks", Type::kSimple, columns, nodes.clocks));
}

absl::Status VppSegment::CopyWhole(const Pause& pause, absl::string_view entries,
                                   const std::function<bool()>& copy) {
  constexpr int kMostTries = 20;
  const std::uint64_t version =
      memory_.size() < kVppHeaderSize ? 0 : At<std::uint64_t>(kVppVersion);
  if (version != 2) {
    return pmu::Unavailable("its statistics segment has layout ", version,
                            "; use VPP 20.09 or later");
  }
  for (int tries = 0; tries < kMostTries && (tries == 0 || pause()); ++tries) {
    const auto epoch = At<std::uint64_t>(kVppEpoch);
    if (At<std::uint64_t>(kVppInProgress) != 0) continue;
    std::atomic_thread_fence(std::memory_order_acquire);
    const bool is_readable = copy();
    std::atomic_thread_fence(std::memory_order_acquire);
    if (At<std::uint64_t>(kVppInProgress) != 0 || At<std::uint64_t>(kVppEpoch) != epoch) continue;
    if (is_readable) return absl::OkStatus();
    return pmu::Unavailable("its statistics segment has no readable ", entries,
                            "; wait for VPP to finish starting, or restart it");
  }
  return pmu::Unavailable(
      "its statistics segment is in the middle of a change; check that VPP is not stuck");
}

VppSegment::Pause VppSegment::PauseUntil(Deadline deadline) {
  return [deadline] {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    return std::chrono::steady_clock::now() < deadline;
  };
}

absl::StatusOr<VppReceived> VppSegment::Read(const Pause& pause, bool with_drops) {
  VppReceived received;
  PMU_RETURN_IF_ERROR(
      CopyWhole(pause, "/if/rx and /if/names", [&] { return CopyReceived(with_drops, received); }));
  return received;
}

absl::StatusOr<std::optional<VppNodeCounts>> VppSegment::ReadNodes(
    const Pause& pause, std::optional<std::uint64_t> known_heartbeat, VppNodeCounts&& spare) {
  std::optional<VppNodeCounts> nodes;
  PMU_RETURN_IF_ERROR(CopyWhole(pause, "/sys/node/", [&] {
    nodes.reset();
    // The heartbeat moves at the end of a refresh. One that ends during the copy would leave it
    // with counts of two, so the copy is then made again.
    constexpr int kMostCopies = 3;
    for (int copies = 0; copies < kMostCopies; ++copies) {
      const std::uint64_t heartbeat = Scalar("/sys/heartbeat");
      if (heartbeat == (nodes ? nodes->heartbeat : known_heartbeat)) break;
      nodes = std::exchange(spare, {});
      nodes->heartbeat = heartbeat;
      if (!CopyNodes(*nodes)) return false;
    }
    return true;
  }));
  return nodes;
}

}  // namespace exporter
