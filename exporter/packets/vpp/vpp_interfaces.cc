#include "exporter/packets/vpp/vpp_interfaces.h"

#include <numeric>
#include <set>

#include "exporter/packets/packet_source.h"
#include "pmu/base/status.h"
#include "re2/re2.h"

namespace exporter {
namespace {

// A deleted interface keeps its counts under this name, until a new one takes its place.
constexpr absl::string_view kDeletedInterface = "deleted";

bool IsVirtualInterface(const std::string& name) {
  static const RE2 kName(
      "(?:BondEthernet|bvi|gre|ipip|ipsec|lisp_gpe|loop|mpls-tunnel|pipe|pppoe_session|wg|"
      "[a-z0-9_]+_tunnel)[0-9]+");
  return RE2::FullMatch(name, kName);
}

// Empty unless the name is like a subinterface's.
std::string ParentInterface(const std::string& name) {
  static const RE2 kName(R"((.+)\.[0-9]+)");
  std::string parent;
  return RE2::FullMatch(name, kName, &parent) ? parent : "";
}

}  // namespace

absl::StatusOr<std::vector<VppInterfaces::Role>> VppInterfaces::RolesOf(
    const std::vector<std::string>& names) const {
  if (!names.empty() && names == last_.interfaces) return roles_;
  PMU_ASSIGN_OR_RETURN(const std::vector<bool> selected, SelectInterfaces(patterns_, names));
  std::set<std::string> parents;
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (selected[i] && !names[i].empty()) parents.insert(names[i]);
  }
  std::vector<Role> roles(names.size(), Role::kUnselected);
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (names[i] == kDeletedInterface) {
      if (i < roles_.size()) roles[i] = roles_[i];
    } else if (selected[i]) {
      const bool is_stacked = parents.contains(ParentInterface(names[i])) ||
                              (patterns_.empty() && IsVirtualInterface(names[i]));
      roles[i] = is_stacked ? Role::kStacked : Role::kCounted;
    }
  }
  return roles;
}

// The packet generator can feed any interface, such as a loopback. No device has had those packets.
bool VppInterfaces::CountsStacked(const VppReceived& now, const std::vector<Role>& roles) {
  std::uint64_t counted = 0;
  std::uint64_t stacked = 0;
  for (const std::vector<std::uint64_t>& row : now.by_thread) {
    for (std::size_t i = 0; i < roles.size(); ++i) {
      if (roles[i] != Role::kUnselected) (roles[i] == Role::kCounted ? counted : stacked) += row[i];
    }
  }
  return stacked / 100 > counted;
}

absl::Status VppInterfaces::Add(VppReceived now) {
  PMU_ASSIGN_OR_RETURN(std::vector<Role> roles, RolesOf(now.interfaces));
  const bool counts_stacked = CountsStacked(now, roles);
  const auto counts = [&](Role role) {
    return role == Role::kCounted || (role == Role::kStacked && counts_stacked);
  };
  bool has_lost = roles.size() < roles_.size();
  by_thread_.resize(now.by_thread.size());
  for (std::size_t i = 0; i < roles.size(); ++i) {
    const bool is_new = i >= roles_.size() || (now.interfaces[i] != last_.interfaces[i] &&
                                               now.interfaces[i] != kDeletedInterface);
    // Unless the old one was seen as deleted, nobody knows how much of the count is new.
    has_lost |= is_new && i < roles_.size() && (counts(roles_[i]) || counts(roles[i])) &&
                last_.interfaces[i] != kDeletedInterface;
    for (std::size_t row = 0; row < by_thread_.size() && counts(roles[i]); ++row) {
      const std::uint64_t count = now.by_thread[row][i];
      const std::uint64_t before =
          is_new || row >= last_.by_thread.size() ? 0 : last_.by_thread[row][i];
      has_lost |= count < before;
      if (count > before) by_thread_[row] += count - before;
    }
  }
  if (has_lost) ++generation_;
  last_ = std::move(now);
  roles_ = std::move(roles);
  return absl::OkStatus();
}

void VppInterfaces::Restart() {
  last_ = {};
  roles_.clear();
  ++generation_;
}

std::uint64_t VppInterfaces::total() const {
  return std::accumulate(by_thread_.begin(), by_thread_.end(), std::uint64_t{0});
}

// The interfaces' counts are live, and are read at some time after a refresh. Only those of the
// call before are sure to be in the graph's by now, however the traffic varies.
void RecountDetector::Add(std::uint64_t by_interfaces, std::uint64_t by_graph,
                          std::uint64_t generation) {
  constexpr int kRefreshesForAVerdict = 30;
  constexpr std::uint64_t kFewestPackets = 10'000;
  if (std::exchange(generation_, generation) != generation) refreshes_ = 0;
  const std::uint64_t counted =
      std::exchange(last_by_interfaces_, by_interfaces) - first_by_interfaces_;
  const std::uint64_t entered = by_graph - first_by_graph_;
  const bool is_over = refreshes_ > 0 && counted > entered + entered / 10 + kFewestPackets;
  has_recount_ |= is_over;
  if (refreshes_ == kRefreshesForAVerdict) {
    has_recount_ = is_over;
    refreshes_ = 0;
  }
  if (refreshes_++ > 0) return;
  first_by_interfaces_ = by_interfaces;
  first_by_graph_ = by_graph;
}

}  // namespace exporter
