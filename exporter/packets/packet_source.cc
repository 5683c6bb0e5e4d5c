#include "exporter/packets/packet_source.h"

#include "absl/strings/str_cat.h"
#include "exporter/packets/dpdk/dpdk_packets.h"
#include "exporter/packets/kernel/kernel_packets.h"
#include "exporter/packets/ovs/ovs_packets.h"
#include "exporter/packets/vpp/vpp_packets.h"
#include "pmu/base/text.h"

namespace exporter {

std::unique_ptr<PacketSource> MakePacketSource(const PacketConfig& config,
                                               const pmu::Machine& machine) {
  const pmu::Roots& roots = machine.roots;
  switch (config.kind) {
    case PacketConfig::Kind::kKernel:
      return std::make_unique<KernelPackets>(roots);
    case PacketConfig::Kind::kDpdk:
      return std::make_unique<DpdkPackets>(config, roots);
    case PacketConfig::Kind::kVpp:
      return std::make_unique<VppPackets>(config, machine);
    case PacketConfig::Kind::kOvs:
      return std::make_unique<OvsPackets>(config);
    case PacketConfig::Kind::kInterfaces:
      return std::make_unique<InterfacePackets>(config, roots);
    case PacketConfig::Kind::kNone:
      break;
  }
  return nullptr;
}

absl::StatusOr<std::vector<bool>> SelectInterfaces(const std::vector<pmu::Pattern>& patterns,
                                                   const std::vector<std::string>& names) {
  std::vector<bool> selected(names.size(), patterns.empty());
  for (const pmu::Pattern& pattern : patterns) {
    bool is_used = false;
    for (std::size_t i = 0; i < names.size(); ++i) {
      if (!names[i].empty() && pattern.Matches(names[i])) selected[i] = is_used = true;
    }
    if (is_used) continue;
    return absl::NotFoundError(
        absl::StrCat("no interface matches ", pmu::Quoted(pattern.text()),
                     pmu::DidYouMean(pattern.text(), names, "; check the setting \"interfaces\"")));
  }
  return selected;
}

std::string FirstFew(std::vector<std::string> names) {
  constexpr std::size_t kShown = 4;
  const std::size_t count = names.size();
  names.resize(std::min(count, kShown));
  for (std::string& name : names) name = pmu::Quoted(name);
  if (count > kShown) names.push_back(absl::StrCat(count - kShown, " more"));
  return pmu::JoinWords(names);
}

}  // namespace exporter
