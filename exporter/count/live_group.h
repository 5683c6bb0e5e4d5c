#pragma once

#include <atomic>
#include <span>

#include "pmu/perf/group.h"

namespace exporter {

// The events of a GroupSpec at one site, open. It passes from one InstanceGroups to the next for as
// long as it is reused. The methods are those of pmu::Group.
class LiveGroup {
 public:
  explicit LiveGroup(pmu::Nanos now) : opened_at(now) {}
  virtual ~LiveGroup() = default;

  virtual bool Enable() = 0;
  virtual void Disable() = 0;
  virtual bool Read() = 0;
  virtual pmu::GroupDelta delta() const = 0;
  virtual bool HasEnded() const { return false; }
  virtual std::span<const int> descriptors() const { return {}; }

  // Whether its events are in a group that it shares, and that this round is going to replace.
  virtual bool IsOutdated() const { return false; }

  virtual bool lacks_guests() const = 0;

  const pmu::Nanos opened_at;
  std::atomic<bool> is_starved = false;
};

// One that has its descriptors to itself.
class OwnGroup final : public LiveGroup {
 public:
  OwnGroup(pmu::Group group, pmu::Nanos now) : LiveGroup(now), group_(std::move(group)) {}

  bool Enable() override { return group_.Enable(); }
  void Disable() override { group_.Disable(); }
  bool Read() override { return group_.Read(); }
  pmu::GroupDelta delta() const override { return group_.delta(); }
  bool HasEnded() const override { return group_.HasEnded(); }
  std::span<const int> descriptors() const override { return group_.descriptors(); }
  bool lacks_guests() const override { return group_.lacks_guests(); }

 private:
  pmu::Group group_;
};

}  // namespace exporter
