#include <linux/if_link.h>
#include <linux/rtnetlink.h>
#include <sys/socket.h>

#include "exporter/packets/kernel/kernel_packets.h"
#include "pmu/base/unique_fd.h"

namespace exporter {
namespace {

const rtattr* FindAttribute(const rtattr* next, int size, int type) {
  for (; RTA_OK(next, size); next = RTA_NEXT(next, size)) {
    if ((next->rta_type & NLA_TYPE_MASK) == type) return next;
  }
  return nullptr;
}

// Empty if the link has no program.
std::string NameIfItHasXdp(const nlmsghdr* link) {
  const auto find = [&](int type) {
    return FindAttribute(IFLA_RTA(NLMSG_DATA(link)), IFLA_PAYLOAD(link), type);
  };
  const rtattr* name = find(IFLA_IFNAME);
  const rtattr* xdp = find(IFLA_XDP);
  if (name == nullptr || xdp == nullptr) return "";
  const rtattr* mode =
      FindAttribute(static_cast<const rtattr*>(RTA_DATA(xdp)), RTA_PAYLOAD(xdp), IFLA_XDP_ATTACHED);
  const bool is_attached =
      mode != nullptr && *static_cast<const std::uint8_t*>(RTA_DATA(mode)) != XDP_ATTACHED_NONE;
  return is_attached ? static_cast<const char*>(RTA_DATA(name)) : "";
}

}  // namespace

std::vector<std::string> ListXdpInterfaces() {
  const pmu::UniqueFd socket(::socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE));
  const struct {
    nlmsghdr header;
    ifinfomsg link;
  } request = {{sizeof request, RTM_GETLINK, NLM_F_REQUEST | NLM_F_DUMP}, {}};
  std::vector<std::string> names;
  if (::send(socket.get(), &request, sizeof request, 0) < 0) return names;
  std::vector<nlmsghdr> buffer((1 << 16) / sizeof(nlmsghdr));
  while (true) {
    // The kernel makes each part of the dump within this call, so it never has to wait.
    ssize_t size = ::recv(socket.get(), buffer.data(), 1 << 16, MSG_DONTWAIT);
    if (size <= 0) return names;
    for (const nlmsghdr* next = buffer.data(); NLMSG_OK(next, size);
         next = NLMSG_NEXT(next, size)) {
      if (next->nlmsg_type != RTM_NEWLINK) return names;
      if (std::string name = NameIfItHasXdp(next); !name.empty()) names.push_back(std::move(name));
    }
  }
}

bool BypassDetector::IsBypassed(const FramesByInterface& frames, std::uint64_t passes) {
  constexpr std::uint64_t kFewestFrames = 2000;
  // GRO also makes one pass of many frames: up to 45 of the usual size, and 360 with BIG TCP.
  constexpr std::uint64_t kMostFramesInAPass = 400;
  std::uint64_t received = 0;
  for (const auto& [name, count] : frames) {
    const auto before = frames_.find(name);
    if (before != frames_.end() && count >= before->second) received += count - before->second;
  }
  if (received >= kFewestFrames) {
    is_bypassed_ = received / kMostFramesInAPass > passes - passes_;
  } else if (frames.size() == frames_.size()) {
    return is_bypassed_;
  }
  frames_ = frames;
  passes_ = passes;
  return is_bypassed_;
}

}  // namespace exporter
