#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <string>

namespace exporter {

// Detects a restart among the counts that a packet source adds up. Their sum can rise although one
// count was cleared, added or removed, and must then not be compared with the last sum.
class RestartDetector {
 public:
  using Parts = std::map<std::string, std::uint64_t>;

  // Returns the report's generation. With `start_at_zero`, a new count is not a restart.
  std::uint64_t Update(Parts parts, bool start_at_zero = false) {
    const bool follows = (start_at_zero || parts.size() == last_.size()) &&
                         std::ranges::all_of(last_, [&](const auto& old) {
                           const auto now = parts.find(old.first);
                           return now != parts.end() && now->second >= old.second;
                         });
    last_ = std::move(parts);
    return follows ? generation_ : ++generation_;
  }

  // Marks a restart that the counts would not show, as they may already have passed the old ones.
  void Break() { ++generation_; }

 private:
  Parts last_;
  std::uint64_t generation_ = 0;
};

}  // namespace exporter
