#include "exporter/packets/vpp/vpp_segment.h"

#include <atomic>
#include <cstring>

#include "absl/strings/str_cat.h"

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
constexpr std::size_t kCombinedSize = 16;  // Packets, then bytes.

// These are far above any real VPP. They bound the work that a corrupt segment can cause.
constexpr std::size_t kMostVppThreads = 1024;
constexpr std::size_t kMostVppEntries = std::size_t{1} << 20;
constexpr std::size_t kMostVppCounts = std::size_t{1} << 22;
constexpr std::size_t kMostVppInterfaces = std::size_t{1} << 18;
constexpr std::size_t kLongestInterfaceName = 128;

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

std::optional<VppSegment::Vector> VppSegment::Entry(absl::string_view name,
                                                    std::size_t& hint) const {
  const std::optional<Vector> directory = VectorAt(kVppDirectory, kEntrySize);
  for (std::size_t i = 0; directory && directory->size <= kMostVppEntries && i < directory->size;
       ++i) {
    const std::size_t index = (hint + i) % directory->size;
    const std::size_t entry = directory->offset + index * kEntrySize;
    if (std::memcmp(memory_.data() + entry + kEntryName, name.data(), name.size() + 1) != 0)
      continue;
    // Combined counters have always been type 3. Names are type 4, and before 22.06 type 5.
    const auto type = At<std::uint32_t>(entry);
    if (name == "/if/rx" ? type != 3 : type != 4 && type != 5) continue;
    hint = index;
    return VectorAt(entry + kEntryValue, kPointerSize);
  }
  return std::nullopt;
}

std::optional<VppReceived> VppSegment::Copy() {
  const std::optional<Vector> names = Entry("/if/names", names_hint_);
  const std::optional<Vector> rows = Entry("/if/rx", received_hint_);
  if (!names || !rows || rows->size > kMostVppThreads || names->size > kMostVppInterfaces ||
      rows->size * names->size > kMostVppCounts) {
    return std::nullopt;
  }
  VppReceived received;
  for (std::size_t i = 0; i < names->size; ++i) {
    const std::optional<Vector> name = VectorAt(names->offset + i * kPointerSize, 1);
    if (!name) return std::nullopt;
    const char* text = reinterpret_cast<const char*>(memory_.data() + name->offset);
    received.interfaces.emplace_back(text,
                                     ::strnlen(text, std::min(name->size, kLongestInterfaceName)));
  }
  for (std::size_t i = 0; i < rows->size; ++i) {
    const std::optional<Vector> row = VectorAt(rows->offset + i * kPointerSize, kCombinedSize);
    if (!row) return std::nullopt;
    std::vector<std::uint64_t>& counts = received.by_thread.emplace_back(names->size);
    for (std::size_t column = 0; column < std::min(row->size, names->size); ++column) {
      counts[column] = At<std::uint64_t>(row->offset + column * kCombinedSize);
    }
  }
  return received;
}

absl::StatusOr<VppReceived> VppSegment::Read(const std::function<bool()>& pause) {
  constexpr int kMostTries = 20;
  const std::uint64_t version =
      memory_.size() < kVppHeaderSize ? 0 : At<std::uint64_t>(kVppVersion);
  if (version != 2) {
    return absl::UnavailableError(
        absl::StrCat("its segment has layout ", version, "; use VPP 20.09 or later"));
  }
  for (int tries = 0; tries < kMostTries && (tries == 0 || pause()); ++tries) {
    const auto epoch = At<std::uint64_t>(kVppEpoch);
    if (At<std::uint64_t>(kVppInProgress) != 0) continue;
    std::atomic_thread_fence(std::memory_order_acquire);
    std::optional<VppReceived> received = Copy();
    std::atomic_thread_fence(std::memory_order_acquire);
    if (At<std::uint64_t>(kVppInProgress) != 0 || At<std::uint64_t>(kVppEpoch) != epoch) continue;
    if (received) return *std::move(received);
    return absl::UnavailableError(
        "its segment has no readable /if/rx and /if/names; wait for it to start, or restart it");
  }
  return absl::UnavailableError(
      "its segment is in the middle of a change; check that VPP is not stuck");
}

}  // namespace exporter
