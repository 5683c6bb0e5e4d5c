#include "exporter/bpf/charging/event_slots.h"

#include <atomic>

namespace exporter {

EventSlots::Lease::~Lease() {
  const std::shared_ptr<EventSlots> all = owner.lock();
  if (all == nullptr) return;
  const absl::MutexLock lock(&all->mutex_);
  for (const std::uint16_t slot : slots) {
    const std::uint32_t key = all->KeyOf(cpu, slot);
    all->object_->Remove(all->map_, &key, "taking back an event");
    all->used_[cpu].erase(slot);
  }
}

std::shared_ptr<EventSlots::Lease> EventSlots::Find(const CpuGroup& group) const {
  const auto lease = std::static_pointer_cast<Lease>(group.lease);
  return lease != nullptr && lease->owner.lock().get() == this ? lease : nullptr;
}

std::shared_ptr<EventSlots::Lease> EventSlots::Add(CpuGroup& group) {
  static std::atomic<std::uint64_t> last_number = 0;
  auto lease = std::make_shared<Lease>();
  {
    const absl::MutexLock lock(&mutex_);
    std::set<std::uint16_t>& used = used_[group.cpu()];
    if (1 + used.size() + group.descriptors().size() > per_cpu_) return nullptr;
    std::uint16_t slot = 1;
    for (const int& descriptor : group.descriptors()) {
      while (!used.insert(slot).second) ++slot;
      const std::uint32_t key = KeyOf(group.cpu(), lease->slots.emplace_back(slot));
      object_->Set(map_, &key, &descriptor, "handing over an event");
    }
  }
  lease->owner = weak_from_this();
  lease->cpu = group.cpu();
  lease->number = ++last_number;
  group.lease = lease;
  return lease;
}

std::size_t EventSlots::EndOfUsed(int cpu) {
  const absl::MutexLock lock(&mutex_);
  return used_[cpu].empty() ? 0 : *used_[cpu].rbegin() + 1;
}

}  // namespace exporter
