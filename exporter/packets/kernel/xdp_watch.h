#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

// An XDP program runs before the receive path, so the frames that it drops or redirects cost a
// CPU's time, and are not among its packets.
namespace exporter {

using FramesByInterface = std::map<std::string, std::uint64_t>;

// The interfaces that have a program. Empty if netlink is closed to us.
std::vector<std::string> ListXdpInterfaces();

// Notices when nearly all frames go around the receive path.
class BypassDetector {
 public:
  // Takes the totals of frames received, and of passes through the receive path. The verdict
  // stands until enough frames have come for another.
  bool IsBypassed(const FramesByInterface& frames, std::uint64_t passes);

 private:
  FramesByInterface frames_;  // These two are as of the last verdict.
  std::uint64_t passes_ = 0;
  bool is_bypassed_ = false;
};

}  // namespace exporter
