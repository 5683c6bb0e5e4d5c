#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "exporter/base/reasons.h"
#include "exporter/bpf/charging/charge_format.h"
#include "pmu/base/files.h"

struct bpf_link;
struct bpf_object;
struct ring_buffer;

namespace exporter {

// exporter/bpf/kernel/charge.bpf.c, loaded and attached. Only TakeNotes needs a lock.
//
// Once a call has failed, the rows can no longer be trusted. So no method returns such an error:
// the first is kept as failure(), and the caller replaces the program.
class ChargeProgram {
 public:
  static constexpr std::size_t kDescriptors =
      24;  // Those of its maps, programs and links, at most.
  static constexpr std::size_t kMaxMembers = 32'768;

  static absl::StatusOr<std::unique_ptr<ChargeProgram>> Load(ChargeSubject subject,
                                                             RowFormat format, std::size_t rows,
                                                             const pmu::Roots& roots);
  ChargeProgram(const ChargeProgram&) = delete;
  ChargeProgram& operator=(const ChargeProgram&) = delete;
  ~ChargeProgram();

  // The program holds the events that it is given, so they count on after their descriptors have
  // closed. A null group takes them back.
  void SetGroup(int cpu, std::size_t index, const pmu::Group* group);
  void SetMonitor(int cpu, const pmu::Group* monitor);  // A group of MonitorEvents.

  // Charges the CPU's slice so far, which interrupts it once. From then on the program charges the
  // groups whose bits are set in `groups`. False if the CPU is offline.
  bool Settle(int cpu, std::uint64_t groups);
  CpuStates ReadCpus() const;

  bool AddRow(RowKey key);  // False if the map is full.
  void ReadRows(absl::FunctionRef<void(RowKey, Words)> visit) const;
  // Returns its last words, or none if there was no such row.
  std::vector<std::uint64_t> RemoveRow(RowKey key);

  // The selected processes and their descendants, each with the key of its row.
  using Members = std::unordered_map<int, RowKey>;
  Members ReadMembers() const;
  bool AddMember(int pid, RowKey row);  // False if the map is full.
  void RemoveMember(int pid);

  // Visits the notes that have come since the last call, in their order.
  using NoteVisitor = absl::FunctionRef<void(const CgroupNote&)>;
  void TakeNotes(NoteVisitor visit);

  // How often the kernel has skipped the hook for forks. From Linux 7.0 it does so while an earlier
  // run on the same CPU is preempted.
  std::uint64_t SkippedForks() const;

  void Fail(const Reason& problem) const;
  Reason failure() const;

  const RowFormat& format() const { return format_; }

 private:
  ChargeProgram(ChargeSubject subject, RowFormat format);

  // These return 0 or an errno.
  int Open(std::size_t rows);
  int Attach();
  int RunSettle(std::optional<int> cpu, std::uint64_t groups);

  // Whether libbpf's `result` is a success. Any error but the `expected` errno is the failure().
  bool Succeeded(int result, const char* doing, int expected = 0) const;
  void ReadHash(int map, std::size_t words,
                absl::FunctionRef<void(std::uint64_t, Words)> visit) const;
  void SetEvents(int cpu, std::size_t first, std::size_t count, const pmu::Group* group);
  std::size_t CpuWords() const { return sizeof(ChargeCpu) / 8 + format_.words(); }
  std::size_t RowWords() const { return std::max<std::size_t>(format_.words(), 1); }

  const ChargeSubject subject_;
  const RowFormat format_;
  const int possible_cpus_;
  bpf_object* object_ = nullptr;
  std::vector<bpf_link*> links_;
  ring_buffer* notes_ = nullptr;
  const NoteVisitor* note_visitor_ = nullptr;  // During TakeNotes.
  int events_fd_ = -1;
  int cpus_fd_ = -1;
  int rows_fd_ = -1;
  int members_fd_ = -1;
  int settle_fd_ = -1;
  int fork_fd_ = -1;
  mutable absl::Mutex failure_mutex_;
  mutable Reason failure_ ABSL_GUARDED_BY(failure_mutex_);
};

// While it exists, it keeps what libbpf says on this thread of a program that fails to load.
class LoadComplaints {
 public:
  LoadComplaints();
  LoadComplaints(const LoadComplaints&) = delete;
  LoadComplaints& operator=(const LoadComplaints&) = delete;
  ~LoadComplaints();

  // The Reason of a load that has failed with this errno.
  Reason Explain(int error, const pmu::Roots& roots) const;

  // Takes one of libbpf's warnings.
  void Add(absl::string_view warning);

 private:
  std::string of_verifier_;
  std::string last_warning_;
};

}  // namespace exporter
