#include "exporter/bpf/charging/charge_program.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <malloc.h>
#include <sys/stat.h>
#include <unistd.h>

#include <climits>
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

__u32 OwnPidNamespace() {
  constexpr ino_t kFirstNamespace = 0xEFFFFFFC;  // The kernel's PROC_PID_INIT_INO.
  struct stat status {};
  ::stat("/proc/self/ns/pid", &status);
  return status.st_ino == kFirstNamespace ? 0 : status.st_ino;
}

}  // namespace

absl::StatusOr<std::unique_ptr<ChargeProgram>> ChargeProgram::Load(ChargeSubject subject,
                                                                   RowFormat format,
                                                                   std::size_t rows,
                                                                   const pmu::Roots& roots) {
  if (format.groups().size() > kChargeMaxGroups || format.counts() > kChargeMaxEvents) {
    return Reason(Cause::kTooManyEvents, "BPF reads at most ", int{kChargeMaxEvents}, " events in ",
                  int{kChargeMaxGroups}, " groups. Give the target fewer bundles");
  }
  const LoadComplaints complaints;
  std::unique_ptr<ChargeProgram> program(new ChargeProgram(subject, std::move(format)));
  int error = program->Open(rows);
  if (error == 0) error = program->Attach();
  ::malloc_trim(0);  // libbpf has read all of the kernel's types.
  pmu::NoteProgress();
  if (error != 0) return complaints.Explain(error, roots);
  // Linux 5.9 loads all of this, but cannot run a program on request.
  if (const int refusal = program->RunSettle(std::nullopt, 0); refusal != 0) {
    return Reason(Cause::kNoBpf,
                  "the kernel refuses to run the BPF program on request: ", pmu::ErrorText(refusal),
                  ". That needs Linux 5.10 or later");
  }
  // A security policy may allow only some commands. Found now, that lets `auto` choose events.
  program->ReadCpus();
  program->ReadRows([](RowKey, Words) {});
  PMU_RETURN_IF_ERROR(program->failure());
  return program;
}

ChargeProgram::ChargeProgram(ChargeSubject subject, RowFormat format)
    : subject_(subject), format_(std::move(format)), possible_cpus_(libbpf_num_possible_cpus()) {}

ChargeProgram::~ChargeProgram() {
  for (bpf_link* link : links_) {
    bpf_link__destroy(link);  // This can take tens of milliseconds.
    pmu::NoteProgress();
  }
  ring_buffer__free(notes_);
  bpf_object__close(object_);
}

int ChargeProgram::Open(std::size_t rows) {
  if (possible_cpus_ < 0) return -possible_cpus_;
  const bpf_object_open_opts options{.sz = sizeof options, .object_name = "pmu"};
  object_ = bpf_object__open_mem(kChargeObject, sizeof kChargeObject, &options);
  if (object_ == nullptr) return errno;

  const bool is_processes = subject_ == kChargeProcesses;
  ChargeSettings settings{.subject = subject_,
                          .pid_namespace = OwnPidNamespace(),
                          .entries = static_cast<__u32>(format_.entries())};
  for (const RowFormat::Group& group : format_.groups()) {
    settings.clocked_groups |= std::uint64_t{group.has_clock} << settings.groups;
    settings.group_sizes[settings.groups++] = group.counts;
  }
  const auto map = [&](const char* name) { return bpf_object__find_map_by_name(object_, name); };
  int result = bpf_map__set_initial_value(map(".rodata"), &settings, sizeof settings);
  const auto set_size = [&](const char* name, std::size_t entries, std::size_t value_bytes) {
    if (result == 0) result = bpf_map__set_max_entries(map(name), entries);
    if (result == 0) result = bpf_map__set_value_size(map(name), value_bytes);
  };
  set_size("pmu_events", possible_cpus_ * format_.entries(), sizeof(int));
  set_size("pmu_cpus", 1, 8 * CpuWords());
  set_size("pmu_rows", rows, 8 * RowWords());
  set_size("pmu_empty_row", 1, 8 * RowWords());
  set_size("pmu_members", is_processes ? kMaxMembers : 1, sizeof(RowKey));
  set_size("pmu_notes", is_processes ? ::getpagesize() : 1 << 20, 0);

  bpf_program* program = nullptr;
  bpf_object__for_each_program(program, object_) {
    const absl::string_view name = bpf_program__name(program);
    const bool is_for_both = name == "pmu_settle" || name == "pmu_switch";
    const bool suits_subject = is_for_both || absl::StartsWith(name, "pmu_cg_") != is_processes;
    // While all bundles are stopped, the hooks that run often are left out.
    const bool runs_often = name == "pmu_switch" || name == "pmu_cg_ipi";
    const bool is_wanted = suits_subject && (!runs_often || settings.groups > 0);
    if (result == 0) result = bpf_program__set_autoload(program, is_wanted);
  }
  if (result == 0) result = bpf_object__load(object_);
  if (result != 0) return -result;
  events_fd_ = bpf_map__fd(map("pmu_events"));
  cpus_fd_ = bpf_map__fd(map("pmu_cpus"));
  rows_fd_ = bpf_map__fd(map("pmu_rows"));
  members_fd_ = bpf_map__fd(map("pmu_members"));
  settle_fd_ = bpf_program__fd(bpf_object__find_program_by_name(object_, "pmu_settle"));
  if (is_processes)
    fork_fd_ = bpf_program__fd(bpf_object__find_program_by_name(object_, "pmu_fork"));
  return 0;
}

int ChargeProgram::Attach() {
  const auto take_note = [](void* self, void* data, std::size_t size) {
    CgroupNote note{};
    std::memcpy(&note, data, std::min(size, sizeof note));
    (*static_cast<ChargeProgram*>(self)->note_visitor_)(note);
    return 0;
  };
  notes_ = ring_buffer__new(bpf_object__find_map_fd_by_name(object_, "pmu_notes"), take_note, this,
                            nullptr);
  if (notes_ == nullptr) return errno;
  bpf_program* program = nullptr;
  bpf_object__for_each_program(program, object_) {
    const absl::string_view name = bpf_program__name(program);
    if (!bpf_program__autoload(program) || name == "pmu_settle") continue;
    links_.push_back(name == "pmu_cg_ipi"
                         ? bpf_program__attach_raw_tracepoint(program, kEndOfInterrupt)
                         : bpf_program__attach(program));
    if (links_.back() == nullptr) return errno;
  }
  return 0;
}

int ChargeProgram::RunSettle(std::optional<int> cpu, std::uint64_t groups) {
  bpf_test_run_opts run{.sz = sizeof run};
  run.ctx_in = &groups;
  run.ctx_size_in = sizeof groups;
  run.flags = cpu ? BPF_F_TEST_RUN_ON_CPU : 0;
  run.cpu = cpu.value_or(0);
  // On a real-time kernel, a hook may be preempted while it holds the CPU's state.
  constexpr int kMostTries = 100;
  for (int tries = 0; tries < kMostTries; ++tries) {
    if (const int result = bpf_prog_test_run_opts(settle_fd_, &run); result != 0) return -result;
    if (run.retval == kSettled) return 0;
    ::usleep(100);
  }
  return EBUSY;
}

void ChargeProgram::Fail(const Reason& problem) const {
  const absl::MutexLock lock(&failure_mutex_);
  failure_.Update(problem);
}

Reason ChargeProgram::failure() const {
  const absl::MutexLock lock(&failure_mutex_);
  return failure_;
}

bool ChargeProgram::Succeeded(int result, const char* doing, int expected) const {
  if (result >= 0) return true;
  if (result == -expected) return false;
  const bool is_denied = result == -EPERM || result == -EACCES;
  Fail(Reason(is_denied ? Cause::kPrivilege : Cause::kBpfFailed, "a BPF call failed while ", doing,
              ": ", pmu::ErrorText(-result),
              is_denied ? ". Look for a seccomp filter, or a denial by SELinux or AppArmor"
                        : ". The exporter will load its program again"));
  return false;
}

void ChargeProgram::ReadHash(int map, std::size_t words,
                             absl::FunctionRef<void(std::uint64_t, Words)> visit) const {
  constexpr __u32 kBatch = 512;
  std::vector<std::uint64_t> keys(kBatch);
  std::vector<std::uint64_t> values(kBatch * words);
  std::uint64_t position = 0;
  for (void* from = nullptr;; from = &position) {
    __u32 count = kBatch;
    const int result =
        bpf_map_lookup_batch(map, from, &position, keys.data(), values.data(), &count, nullptr);
    const bool is_last = result == -ENOENT;
    if (!is_last && !Succeeded(result, "reading a map")) return;
    for (std::size_t i = 0; i < count; ++i) visit(keys[i], Words(values).subspan(i * words, words));
    if (is_last) return;
  }
}

void ChargeProgram::SetEvents(int cpu, std::size_t first, std::size_t count,
                              const pmu::Group* group) {
  for (std::size_t i = 0; i < count; ++i) {
    const __u32 key = cpu * format_.entries() + first + i;
    if (group == nullptr) {
      Succeeded(bpf_map_delete_elem(events_fd_, &key), "taking back an event", ENOENT);
    } else {
      Succeeded(bpf_map_update_elem(events_fd_, &key, &group->descriptors()[i], BPF_ANY),
                "handing over an event");
    }
  }
}

void ChargeProgram::SetGroup(int cpu, std::size_t index, const pmu::Group* group) {
  SetEvents(cpu, format_.groups()[index].first_entry, format_.groups()[index].entries(), group);
}

void ChargeProgram::SetMonitor(int cpu, const pmu::Group* monitor) {
  SetEvents(cpu, format_.first_monitor_entry(), kMonitorEvents, monitor);
}

bool ChargeProgram::Settle(int cpu, std::uint64_t groups) {
  pmu::NoteProgress();
  return Succeeded(-RunSettle(cpu, groups), "charging a CPU's counts", ENXIO);
}

CpuStates ChargeProgram::ReadCpus() const {
  CpuStates states(possible_cpus_, CpuWords());
  const __u32 only = 0;
  Succeeded(bpf_map_lookup_elem(cpus_fd_, &only, states.data()), "reading the CPUs' state");
  return states;
}

bool ChargeProgram::AddRow(RowKey key) {
  const std::vector<std::uint64_t> empty(RowWords());
  const int result = bpf_map_update_elem(rows_fd_, &key, empty.data(), BPF_NOEXIST);
  return result == -EEXIST || Succeeded(result, "adding an instance", E2BIG);
}

void ChargeProgram::ReadRows(absl::FunctionRef<void(RowKey, Words)> visit) const {
  ReadHash(rows_fd_, RowWords(), visit);
}

std::vector<std::uint64_t> ChargeProgram::RemoveRow(RowKey key) {
  std::vector<std::uint64_t> words(RowWords());
  if (!Succeeded(bpf_map_lookup_elem(rows_fd_, &key, words.data()), "reading an instance", ENOENT))
    return {};
  Succeeded(bpf_map_delete_elem(rows_fd_, &key), "removing an instance");
  return words;
}

ChargeProgram::Members ChargeProgram::ReadMembers() const {
  Members members;
  ReadHash(members_fd_, 1, [&](std::uint64_t key, Words row) {
    // The other keys are the addresses of processes that are exiting.
    if (key <= INT_MAX) members[static_cast<int>(key)] = row[0];
  });
  return members;
}

bool ChargeProgram::AddMember(int pid, RowKey row) {
  const std::uint64_t key = pid;
  return Succeeded(bpf_map_update_elem(members_fd_, &key, &row, BPF_ANY), "adding a process",
                   E2BIG);
}

void ChargeProgram::RemoveMember(int pid) {
  const std::uint64_t key = pid;
  Succeeded(bpf_map_delete_elem(members_fd_, &key), "removing a process", ENOENT);
}

void ChargeProgram::TakeNotes(NoteVisitor visit) {
  note_visitor_ = &visit;
  Succeeded(ring_buffer__consume(notes_), "following cgroups");
  note_visitor_ = nullptr;
}

std::uint64_t ChargeProgram::SkippedForks() const {
  bpf_prog_info info{};
  __u32 size = sizeof info;
  Succeeded(bpf_obj_get_info_by_fd(fork_fd_, &info, &size), "asking for skipped forks");
  return info.recursion_misses;
}

}  // namespace exporter
