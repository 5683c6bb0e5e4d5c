#pragma once

#include <array>
#include <string>
#include <vector>

#include "exporter/base/reasons.h"
#include "exporter/config/target_config.h"
#include "exporter/plan/host.h"

namespace exporter {

struct GroupLayout;

// The groups that targets have planned on PMUs with a CounterLimit. Targets are planned in the
// configuration's order, and each gets the working counters that the earlier ones leave.
class CounterClaims {
 public:
  void Add(const TargetConfig& target, const GroupLayout& layout, const Host& host);

  // Fails unless the groups on each CPU keep to its working counters, with those of this layout.
  Reason CheckRoomFor(const TargetConfig& target, const GroupLayout& layout,
                      const Host& host) const;

  // Equal for claims that leave the same to later targets.
  const std::string& signature() const { return signature_; }

 private:
  struct Claim {
    pmu::CpuList cpus;
    CounterLimit::Events events;
    // Whether other targets use the group too, if the BPF program loads and if it does not.
    std::array<bool, 2> is_shared{};
  };

  static bool AreAllowed(std::span<const Claim* const> claims, std::size_t outcome,
                         const CounterLimit& limit);

  std::vector<Claim> claims_;
  std::string signature_;
};

}  // namespace exporter
