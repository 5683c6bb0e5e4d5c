#pragma once

#include <array>
#include <bit>
#include <map>

#include "exporter/bpf/loading/bpf_object.h"

namespace exporter {

// Follows a hash of totals, whose entries the program makes as it needs them.
template <typename Key>
class Tallies {
 public:
  Tallies(const BpfObject& object, const char* map, std::size_t capacity)
      : object_(object), map_(object.Map(map)), capacity_(capacity) {}

  // Visits the increase since the last call of each entry that is this reader's own.
  void Read(absl::FunctionRef<bool(const Key&)> is_own,
            absl::FunctionRef<void(const Key&, std::uint64_t)> visit) {
    std::vector<Key> idle;
    std::size_t entries = 0;
    object_.ReadAll<Key>(map_, 1, [&](const Key& key, BpfObject::Words total) {
      ++entries;
      if (!is_own(key)) return;
      std::uint64_t& last = last_[std::bit_cast<Bytes>(key)];
      if (total[0] <= last) return idle.push_back(key);
      visit(key, total[0] - std::exchange(last, total[0]));
    });
    // What an entry gains between its reading and its removal is lost, so that waits for a need.
    if (entries < capacity_ / 4) return;
    for (const Key& key : idle) {
      object_.Remove(map_, &key, "removing a culprit");
      last_.erase(std::bit_cast<Bytes>(key));
    }
  }

 private:
  using Bytes = std::array<std::uint64_t, sizeof(Key) / 8>;

  const BpfObject& object_;
  const int map_;
  const std::size_t capacity_;
  std::map<Bytes, std::uint64_t> last_;
};

}  // namespace exporter
