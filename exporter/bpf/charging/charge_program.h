#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "exporter/bpf/charging/charge_format.h"
#include "exporter/bpf/charging/event_slots.h"

struct ring_buffer;

namespace exporter {

// What the program has to know of one target.
struct AccountSpec {
  ChargeSubject subject = kChargeProcesses;
  std::uint16_t features = 0;  // Of ChargeFeature.
  RowFormat format;
  std::string cgroup_root;
  std::size_t rows = 0;
  std::size_t members = 0;
};

// A ChargeNote with the text that follows it.
struct Note : ChargeNote {
  std::string text;
};

// exporter/bpf/kernel/charge.bpf.c, loaded for all targets that count by BPF. What concerns CPUs
// belongs to readings and commits. Any thread may call the rest.
class ChargeProgram final : public CpuReader, public std::enable_shared_from_this<ChargeProgram> {
 public:
  static constexpr std::size_t kPairs = 32'768;

  // `events` is how many all targets together may have on one CPU.
  static absl::StatusOr<std::shared_ptr<ChargeProgram>> Load(std::vector<AccountSpec> accounts,
                                                             std::size_t events,
                                                             CpuReadings& readings,
                                                             const pmu::Roots& roots);
  ChargeProgram(const ChargeProgram&) = delete;
  ChargeProgram& operator=(const ChargeProgram&) = delete;
  ~ChargeProgram() override;

  // Charges the CPU's slices so far, which interrupts it once in each reading. False if it is
  // offline.
  bool Settle(int cpu);
  bool Read(CpuGroup& group) override;
  void BecomeReader() { readings_.reader = weak_from_this(); }

  // Null if the program has failed.
  std::shared_ptr<EventSlots::Lease> Lease(CpuGroup& group);
  // Settles the CPU, and has the account go on there with these wires, or without any, stop.
  // The first wire's slot is one of `clock`.
  void Rewire(std::size_t account, int cpu, std::span<const ChargeWire> wires,
              const std::shared_ptr<EventSlots::Lease>& clock);
  std::uint64_t MissedSwitches(int cpu) const;  // As of its last settling.

  std::vector<ChargeSlice> ReadSlices(std::size_t account) const;
  // Those that have come since the last call, each kind in its order.
  std::vector<Note> TakeNotes(std::size_t account);
  // How often the kernel has skipped the hook for forks. From Linux 7.0 it does so while an earlier
  // run on the same CPU is preempted.
  std::uint64_t SkippedForks() const;

  const BpfObject& object() const { return *object_; }
  const AccountSpec& spec(std::size_t account) const { return accounts_[account]; }
  std::size_t row_words() const { return kFirstWire + most_wires_; }
  bool has_times() const { return has_times_; }

  std::atomic<bool> needs_replacing = false;  // Some account has outgrown it.

 private:
  struct Cpu {
    std::uint64_t settled_in = 0;  // As CpuReadings::number.
    bool is_online = false;
    std::vector<std::uint64_t> state;  // Its ChargeCpu and its slots.
    std::weak_ptr<EventSlots::Lease> clock;
    std::uint16_t clock_slot = 0;

    std::int64_t CountIn(std::size_t slot) const;
  };

  ChargeProgram(std::vector<AccountSpec> accounts, std::size_t events, CpuReadings& readings);

  absl::Status Open(const pmu::Roots& roots);
  std::vector<BpfObject::MapSize> MapSizes(const ChargeSettings& settings) const;
  int RunSettle(std::optional<int> cpu, ChargeSettle arguments);  // Returns 0 or an errno.
  void SettleAndFetch(int cpu, std::size_t account, bool is_on);
  std::size_t CpuWords() const;
  std::size_t SliceWords() const;

  const std::vector<AccountSpec> accounts_;
  const std::size_t slots_per_cpu_;
  CpuReadings& readings_;  // Guarded by the lock of scrapes, which Load does not hold.
  std::size_t most_wires_ = 1;
  std::shared_ptr<BpfObject> object_;
  std::shared_ptr<EventSlots> slots_;
  bool has_times_ = true;
  std::map<int, Cpu> cpus_;

  absl::Mutex notes_mutex_;
  ring_buffer* rings_ = nullptr;
  std::vector<std::vector<Note>>
      notes_;  // By account. The rings fill it while notes_mutex_ is held.
};

}  // namespace exporter
