#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <string>

namespace exporter {

// Watches the counts that a source adds up. A sum can rise although one of its parts was cleared,
// or came or went, and is then no more comparable than one that falls.
class RestartDetector {
 public:
  using Parts = std::map<std::string, std::uint64_t>;

  // Returns the reading's generation. New parts are harmless if they are known to start at zero.
  std::uint64_t Take(Parts parts, bool start_at_zero = false) {
    const bool follows = (start_at_zero || parts.size() == last_.size()) &&
                         std::all_of(last_.begin(), last_.end(), [&](const auto& old) {
                           const auto now = parts.find(old.first);
                           return now != parts.end() && now->second >= old.second;
                         });
    last_ = std::move(parts);
    return follows ? generation_ : ++generation_;
  }

  // For a restart, after which counts may already have passed the old ones.
  void Break() { ++generation_; }

 private:
  Parts last_;
  std::uint64_t generation_ = 0;
};

}  // namespace exporter
