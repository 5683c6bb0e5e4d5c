#include "exporter/regions/handover.h"

#include <fcntl.h>
#include <sys/utsname.h>

#include <atomic>
#include <cmath>
#include <cstring>
#include <set>

#include "pmu/base/files.h"

namespace exporter {
namespace {

// Whether the thread can read the group from the PMU's registers. Intel's top-down events cannot be
// read so, because their register holds fractions and not counts. On a hybrid CPU the thread could
// move to the other kind of core just before it reads, and a register that is not there would kill
// it.
bool IsUserReadable(const GroupSpec& spec, const GroupLayout& layout) {
  return layout.domains[spec.domain].core_type.empty() &&
         std::ranges::all_of(spec.events, [](const pmu::Event& event) {
           return event.kind == pmu::Source::Kind::kCore && !event.needs_slots;
         });
}

// From 5.15 on, Linux updates the page of a group that waits whenever its thread comes back to a
// CPU. Before that, the page's time would include the thread's sleep. And while perf_user_access is
// off, every page of Arm's looks like that of a group that waits.
bool KernelTimesWaitingGroups() {
  utsname system{};
  return ::uname(&system) == 0 && ::strverscmp(system.release, "5.15") >= 0 &&
         pmu::ReadNumber("/proc/sys/kernel/perf_user_access", 1) == 1;
}

// `member` of the group `from`, with the places that its events have in `to`. None if one is
// absent.
std::optional<GroupMember> MoveMember(GroupMember member, const GroupSpec& from,
                                      const GroupSpec& to) {
  if (from.domain != to.domain) return std::nullopt;
  if (from.signature == to.signature) return member;
  for (std::size_t& position : member.positions) {
    const std::string key = from.events[position].Key();
    const auto same = std::ranges::find_if(
        to.events, [&](const pmu::Event& event) { return event.Key() == key; });
    if (same == to.events.end()) return std::nullopt;
    position = same - to.events.begin();
  }
  return member;
}

}  // namespace

Handover::Handover(std::shared_ptr<InstanceGroups> groups, ProbeLink link, pmu::Nanos now)
    : groups_(std::move(groups)),
      link_(std::move(link)),
      sent_at_(now),
      net_counts_(groups_->OpenSpecs(), now) {
  Send();
}

Handover::~Handover() {
  DisableGroups();
  if (!memory_) return;
  link_.client->Send({.version = kProbeVersion,
                      .kind = kProbeStop,
                      .thread = link_.thread.token,
                      .number = number_},
                     {});
}

void Handover::Send() {
  static std::atomic<std::uint32_t> handovers = 0;
  number_ = ++handovers;
  ProbeMessage message{.version = kProbeVersion,
                       .kind = kProbeCount,
                       .thread = link_.thread.token,
                       .number = number_};
  message.max_overhead_ppm = std::lround(groups_->layout().max_overhead * 1e6);
  message.times_waiting_groups = KernelTimesWaitingGroups() ? 1 : 0;
  const bool is_sampled = message.max_overhead_ppm != 0;
  const pmu::UniqueFd file(::memfd_create("pmu-regions", MFD_CLOEXEC | MFD_ALLOW_SEALING));
  std::vector<int> descriptors = {file.get()};
  std::vector<std::size_t> sizes;
  for (const InstanceGroups::OpenGroup& open : groups_->open_groups()) {
    if (IsUserReadable(*open.spec, groups_->layout())) message.user_readable |= 1U << sizes.size();
    message.group_sizes[sizes.size()] = open.spec->events.size();
    sizes.push_back(open.spec->events.size());
    const std::span<const int> of_group = open.group->descriptors();
    descriptors.insert(descriptors.end(), of_group.begin(), of_group.end());
  }
  // The file is sealed, because reading past the end of one that the client has shrunk would crash.
  const std::size_t size = RegionMemory::SizeFor(sizes, is_sampled);
  if (::ftruncate(file.get(), static_cast<off_t>(size)) == 0 &&
      ::fcntl(file.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) == 0 &&
      !mapping_.emplace(file.get(), size).bytes().empty() &&
      (!is_sampled || heartbeat_.emplace(file.get()).is_beating()) &&
      link_.client->Send(message, descriptors)) {
    memory_.emplace(mapping_->bytes(), std::move(sizes), is_sampled);
  }
}

std::vector<GroupSpec> Handover::MembersUnder(const GroupLayout& layout) const {
  std::vector<GroupSpec> groups(groups_->open_groups().size());
  std::set<const GroupMember*> placed;
  // A group with the very same events comes first, so that no group is left without its members.
  for (const bool must_be_same : {true, false}) {
    for (std::size_t i = 0; i < groups.size(); ++i) {
      const GroupSpec& own = *groups_->open_groups()[i].spec;
      for (const GroupSpec& wanted : layout.groups) {
        if (must_be_same && wanted.signature != own.signature) continue;
        for (const GroupMember& member : wanted.members) {
          std::optional<GroupMember> moved = MoveMember(member, wanted, own);
          if (moved && placed.insert(&member).second)
            groups[i].members.push_back(*std::move(moved));
        }
      }
    }
  }
  const std::vector<bool> is_whole = WholeEntries(layout, AddressesOf(groups));
  for (GroupSpec& group : groups)
    std::erase_if(group.members,
                  [&](const GroupMember& member) { return !is_whole[member.entry]; });
  return groups;
}

void Handover::DisableGroups() {
  for (std::size_t i = 0; i < groups_->open_groups().size(); ++i) DisableGroup(i);
}

bool Handover::IsAbandoned() const {
  const std::uint64_t state = memory_ ? memory_->Header(kProbeHeaderState) : 0;
  return state == kProbePlanUnreadable || state == kProbePlanFiltered;
}

Reason Handover::Problem(pmu::Nanos now) const {
  if (!memory_) {
    return {Cause::kProbeStalled,
            "a program's probe is not accepting messages; check that the program is not stopped"};
  }
  if (memory_->Header(kProbeHeaderState) == kProbePlanFiltered) {
    return {
        Cause::kProbeStopped,
        "a program has added a seccomp filter, so its probe has stopped. If the filter allows the "
        "probe's calls, set PMU_PROBE_TRUST_SECCOMP=1 in the program's environment"};
  }
  if (IsAbandoned()) {
    return {
        Cause::kProbeStopped,
        "a program has closed its probe's file descriptors, or forbids reading them. Change the "
        "program to register its regions after it closes file descriptors"};
  }
  if (memory_->IsTakenByProbe() || now - sent_at_ <= std::chrono::seconds(1)) return {};
  return {Cause::kProbeLimit,
          "a program's probe did not take the event groups that the exporter sent. Raise that "
          "program's limit on file descriptors, or check that the program is not stopped"};
}

bool Handover::IsWorthRepeating(pmu::Nanos now) const {
  return !Problem(now).ok() && link_.client->HasTakenAllMessages() &&
         !(memory_ && memory_->Header(kProbeHeaderState) == kProbePlanFiltered);
}

bool Handover::HasGoneTooDeep() {
  const std::uint64_t times = memory_ ? memory_->Header(kProbeHeaderTooDeep) : 0;
  return std::exchange(times_too_deep_, times) != times;
}

}  // namespace exporter
