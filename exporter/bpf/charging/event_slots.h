#pragma once

#include <map>
#include <memory>
#include <set>
#include <vector>

#include "exporter/bpf/loading/bpf_object.h"
#include "exporter/count/cpu_group.h"

namespace exporter {

// The program's array of events, in which each CPU has a range of slots.
class EventSlots : public std::enable_shared_from_this<EventSlots> {
 public:
  // The slots of one group's events. The array holds its events, which would count on after their
  // descriptors have closed. So they are taken out again when the last holder lets go of this.
  struct Lease {
    ~Lease();

    std::weak_ptr<EventSlots> owner;
    int cpu = 0;
    std::vector<std::uint16_t> slots;
    std::uint64_t number = 0;  // No other lease has it.
  };

  EventSlots(std::shared_ptr<const BpfObject> object, std::size_t per_cpu)
      : object_(std::move(object)), map_(object_->Map("pmu_events")), per_cpu_(per_cpu) {}

  std::shared_ptr<Lease> Find(const CpuGroup& group) const;  // Null if it has none here.
  std::shared_ptr<Lease> Add(CpuGroup& group);               // Null if the CPU has too few slots.
  std::size_t EndOfUsed(int cpu);

 private:
  std::uint32_t KeyOf(int cpu, std::size_t slot) const { return cpu * per_cpu_ + slot; }

  const std::shared_ptr<const BpfObject> object_;
  const int map_;
  const std::size_t per_cpu_;
  absl::Mutex mutex_;  // A group may close on any thread.
  std::map<int, std::set<std::uint16_t>> used_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace exporter
