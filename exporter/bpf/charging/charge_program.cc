#include "exporter/bpf/charging/charge_program.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <unistd.h>

#include <cstring>

#include "absl/strings/match.h"
#include "pmu/base/watchdog.h"

namespace exporter {
namespace {

alignas(8) constexpr unsigned char kChargeObject[] = {
#include "charge_object.inc"
};

// The tracepoint at the end of an interrupt by which one CPU has another run a function.
#if defined(__x86_64__)
constexpr const char* kEndOfInterrupt = "call_function_single_exit";
#else
constexpr const char* kEndOfInterrupt = "ipi_exit";
#endif

// The values of the CPUs lie side by side, and must not share a cache line.
constexpr std::size_t kPaddingWords = 8;

bool HasCgroups(const ChargeSettings& settings) {
  return (settings.subjects & ~(1U << kChargeProcesses)) != 0;
}

BpfObject::Hook HookOf(absl::string_view program, const ChargeSettings& settings) {
  using Hook = BpfObject::Hook;
  if (program == "pmu_settle") return {Hook::kOnRequest};
  if (absl::StartsWith(program, "pmu_cg_") && !HasCgroups(settings)) return {Hook::kLeftOut};
  if (absl::StartsWith(program, "pmu_ps_") && (settings.subjects >> kChargeProcesses & 1) == 0)
    return {Hook::kLeftOut};
  if (program == "pmu_ps_exec" && (settings.features & kFollowsExecs) == 0) return {Hook::kLeftOut};
  // While all bundles are stopped, the hooks that run often are left out.
  const bool runs_often =
      program == "pmu_switch" || program == "pmu_resume" || program == "pmu_cg_ipi";
  if (runs_often && settings.most_wires == 1 && (settings.features & kChargesTimes) == 0)
    return {Hook::kLeftOut};
  return {program == "pmu_resume" ? Hook::kAttachedIfThere : Hook::kAttached,
          program == "pmu_cg_ipi" ? kEndOfInterrupt : nullptr};
}

}  // namespace

absl::StatusOr<std::shared_ptr<ChargeProgram>> ChargeProgram::Load(
    std::vector<AccountSpec> accounts, std::size_t events, CpuReadings& readings,
    const pmu::Roots& roots) {
  std::shared_ptr<ChargeProgram> program(new ChargeProgram(std::move(accounts), events, readings));
  PMU_RETURN_IF_ERROR(program->Open(roots));
  // Linux 5.9 loads all of this, but cannot run a program on request.
  if (const int refusal = program->RunSettle(std::nullopt, {.account = kChargeMaxAccounts});
      refusal != 0) {
    return Reason(Cause::kNoBpf,
                  "the kernel refuses to run the BPF program on request: ", pmu::ErrorText(refusal),
                  ". That needs Linux 5.10 or later");
  }
  // A security policy may allow only some commands. Found now, that lets `auto` choose events.
  program->ReadSlices(0);
  program->SettleAndFetch(::sched_getcpu(), kChargeMaxAccounts, false);
  PMU_RETURN_IF_ERROR(program->object().failure());
  return program;
}

// In a commit, the old groups and those that replace them are both there. A reload can also add
// events to the targets of CPUs.
ChargeProgram::ChargeProgram(std::vector<AccountSpec> accounts, std::size_t events,
                             CpuReadings& readings)
    : accounts_(std::move(accounts)),
      slots_per_cpu_(1 + 2 * events),
      readings_(readings),
      notes_(accounts_.size()) {
  for (const AccountSpec& account : accounts_)
    most_wires_ = std::max(most_wires_, account.format.wires());
}

ChargeProgram::~ChargeProgram() { ring_buffer__free(rings_); }

std::size_t ChargeProgram::CpuWords() const {
  return (sizeof(ChargeCpu) + slots_per_cpu_ * sizeof(ChargeSlot)) / 8 + kPaddingWords;
}

std::size_t ChargeProgram::SliceWords() const {
  return (sizeof(ChargeSlice) + most_wires_ * sizeof(ChargeWire)) / 8 + kPaddingWords;
}

std::vector<BpfObject::MapSize> ChargeProgram::MapSizes(const ChargeSettings& settings) const {
  const std::size_t cpus = std::max(libbpf_num_possible_cpus(), 1);
  const auto if_used = [&](ChargeFeature feature, std::size_t size, std::size_t otherwise = 1) {
    return (settings.features & feature) != 0 ? size : otherwise;
  };
  const std::size_t page = ::getpagesize();
  const std::size_t kept_by_cpus =
      128 * cpus;  // Each CPU keeps so many free entries of an LRU map.
  std::size_t rows = 0;
  std::size_t members = 0;
  for (const AccountSpec& account : accounts_) {
    rows += account.rows;
    members += account.members;
  }
  return {{"pmu_events", cpus * slots_per_cpu_},
          {"pmu_cpus", cpus, 8 * CpuWords()},
          {"pmu_slices", cpus * accounts_.size(), 8 * SliceWords()},
          {"pmu_wires", 1, most_wires_ * sizeof(ChargeWire)},
          {"pmu_rows", rows, 8 * row_words()},
          {"pmu_empty_row", 1, 8 * row_words()},
          {"pmu_members", members},
          {"pmu_cg_notes", HasCgroups(settings) ? 1 << 20 : page},
          {"pmu_exec_notes", if_used(kFollowsExecs, 1 << 20, page)},
          {"pmu_other_names", if_used(kFollowsExecs, 4096)},
          {"pmu_histories", if_used(kChargesTimes, accounts_.size())},
          {"pmu_pairs", if_used(kChargesCulprits, kPairs)},
          {"pmu_limits", if_used(kChargesTimes, 4096 + kept_by_cpus)},
          {"pmu_delays", if_used(kChargesTimes, 16'384 + kept_by_cpus)}};
}

absl::Status ChargeProgram::Open(const pmu::Roots& roots) {
  ChargeSettings settings{.pid_namespace = OwnPidNamespace(),
                          .slots = static_cast<__u32>(slots_per_cpu_),
                          .most_wires = static_cast<__u32>(most_wires_)};
  for (const AccountSpec& account : accounts_) {
    settings.subjects |= 1U << account.subject;
    settings.features |= account.features;
    settings.accounts[settings.account_count++] = {static_cast<__u16>(account.subject),
                                                   account.features,
                                                   static_cast<__u32>(account.format.wires())};
  }
  const auto hook = [&](absl::string_view program) { return HookOf(program, settings); };
  PMU_ASSIGN_OR_RETURN(object_,
                       BpfObject::Load({kChargeObject, std::as_bytes(std::span(&settings, 1)),
                                        MapSizes(settings), hook},
                                       roots));
  slots_ = std::make_shared<EventSlots>(object_, slots_per_cpu_);
  const auto take_note = [](void* self, void* data, std::size_t size) {
    Note note{{},
              std::string(static_cast<const char*>(data) + sizeof(ChargeNote),
                          size - sizeof(ChargeNote))};
    std::memcpy(static_cast<ChargeNote*>(&note), data, sizeof(ChargeNote));
    static_cast<ChargeProgram*>(self)->notes_[note.account].push_back(std::move(note));
    return 0;
  };
  rings_ = ring_buffer__new(object_->Map("pmu_cg_notes"), take_note, this, nullptr);
  object_->Succeeded(
      rings_ == nullptr ? -errno
                        : ring_buffer__add(rings_, object_->Map("pmu_exec_notes"), take_note, this),
      "mapping a ring");
  return object_->failure();
}

int ChargeProgram::RunSettle(std::optional<int> cpu, ChargeSettle arguments) {
  bpf_test_run_opts run{.sz = sizeof run};
  run.ctx_in = &arguments;
  run.ctx_size_in = sizeof arguments;
  run.flags = cpu ? BPF_F_TEST_RUN_ON_CPU : 0;
  run.cpu = cpu.value_or(0);
  // The interrupt may come while a hook holds the CPU's state.
  constexpr int kMostTries = 100;
  for (int tries = 0; tries < kMostTries; ++tries) {
    if (const int result = bpf_prog_test_run_opts(object_->Program("pmu_settle"), &run);
        result != 0)
      return -result;
    if (!cpu) has_times_ = run.retval != kSettledWithoutTimes;
    if (run.retval != kSettleIsBusy) return 0;
    ::usleep(100);
  }
  return EBUSY;
}

void ChargeProgram::SettleAndFetch(int cpu, std::size_t account, bool is_on) {
  pmu::NoteProgress();
  Cpu& known = cpus_[cpu];
  known.state.resize(CpuWords());
  const int error =
      RunSettle(cpu, {slots_->EndOfUsed(cpu), known.clock_slot, account, is_on ? 1U : 0U});
  known.is_online =
      object_->Succeeded(-error, "charging a CPU's counts", ENXIO) &&
      object_->Get(object_->Map("pmu_cpus"), &cpu, known.state.data(), "reading a CPU's state");
}

bool ChargeProgram::Settle(int cpu) {
  Cpu& known = cpus_[cpu];
  if (known.settled_in != readings_.number) SettleAndFetch(cpu, kChargeMaxAccounts, false);
  known.settled_in = readings_.number;
  return known.is_online;
}

std::int64_t ChargeProgram::Cpu::CountIn(std::size_t slot) const {
  return static_cast<std::int64_t>(state[(sizeof(ChargeCpu) + slot * sizeof(ChargeSlot)) / 8]);
}

std::uint64_t ChargeProgram::MissedSwitches(int cpu) const {
  const auto known = cpus_.find(cpu);
  return known == cpus_.end() || known->second.state.empty()
             ? 0
             : known->second.state[offsetof(ChargeCpu, missed_switches) / 8];
}

bool ChargeProgram::Read(CpuGroup& group) {
  Cpu& cpu = cpus_[group.cpu()];
  const std::shared_ptr<EventSlots::Lease> clock = cpu.clock.lock();
  if (clock == nullptr || !group.clock() || !object_->failure().ok()) return false;
  std::shared_ptr<EventSlots::Lease> lease = slots_->Find(group);
  if (lease == nullptr) {
    lease = slots_->Add(group);
    if (lease == nullptr) return false;
    cpu.settled_in = 0;
  }
  if (!Settle(group.cpu())) return false;
  std::vector<std::uint64_t> counts;
  for (const std::uint16_t slot : lease->slots) {
    if (cpu.CountIn(slot) < 0) {
      object_->Fail({Cause::kBpfFailed, "the BPF program cannot read an event of CPU ", group.cpu(),
                     ". The exporter will load the program again"});
      return false;
    }
    counts.push_back(cpu.CountIn(slot));
  }
  return group.Take(counts,
                    {static_cast<std::uint64_t>(cpu.CountIn(cpu.clock_slot)), clock->number});
}

std::shared_ptr<EventSlots::Lease> ChargeProgram::Lease(CpuGroup& group) {
  std::shared_ptr<EventSlots::Lease> lease = slots_->Find(group);
  if (lease == nullptr) lease = slots_->Add(group);
  if (lease == nullptr)
    object_->Fail(
        {Cause::kBpfFailed,
         "the BPF program has no room for a CPU's events. The exporter will load it again"});
  return lease;
}

void ChargeProgram::Rewire(std::size_t account, int cpu, std::span<const ChargeWire> wires,
                           const std::shared_ptr<EventSlots::Lease>& clock) {
  std::vector<ChargeWire> all(wires.begin(), wires.end());
  all.resize(most_wires_);
  const std::uint32_t only = 0;
  if (!object_->Set(object_->Map("pmu_wires"), &only, all.data(), "handing over events")) return;
  if (!wires.empty()) {
    cpus_[cpu].clock = clock;
    cpus_[cpu].clock_slot = wires[0].plus;
  }
  SettleAndFetch(cpu, account, !wires.empty());
  cpus_[cpu].settled_in = readings_.number;
}

std::vector<ChargeSlice> ChargeProgram::ReadSlices(std::size_t account) const {
  std::vector<ChargeSlice> slices;
  object_->ReadAll<std::uint32_t>(
      object_->Map("pmu_slices"), SliceWords(), [&](std::uint32_t index, Words value) {
        if (index % accounts_.size() == account)
          std::memcpy(&slices.emplace_back(), value.data(), sizeof(ChargeSlice));
      });
  return slices;
}

std::vector<Note> ChargeProgram::TakeNotes(std::size_t account) {
  const absl::MutexLock lock(&notes_mutex_);
  object_->Succeeded(ring_buffer__consume(rings_), "following cgroups and processes");
  return std::exchange(notes_[account], {});
}

std::uint64_t ChargeProgram::SkippedForks() const {
  bpf_prog_info info{};
  __u32 size = sizeof info;
  object_->Succeeded(bpf_obj_get_info_by_fd(object_->Program("pmu_ps_fork"), &info, &size),
                     "asking for skipped forks");
  return info.recursion_misses;
}

}  // namespace exporter
