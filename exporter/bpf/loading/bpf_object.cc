#include "exporter/bpf/loading/bpf_object.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <malloc.h>
#include <sys/stat.h>

#include "exporter/bpf/bpf_source.h"
#include "pmu/base/watchdog.h"

namespace exporter {

absl::StatusOr<std::unique_ptr<BpfObject>> BpfObject::Load(const Request& request,
                                                           const pmu::Roots& roots) {
  const LoadComplaints complaints;
  std::unique_ptr<BpfObject> object(new BpfObject());
  int error = object->Open(request);
  if (error == 0) error = object->Attach(request);
  ::malloc_trim(0);  // libbpf has read all of the kernel's types.
  pmu::NoteProgress();
  if (error != 0) return complaints.Explain(error, roots);
  return object;
}

BpfObject::~BpfObject() {
  for (bpf_link* link : links_) {
    bpf_link__destroy(link);  // This can take tens of milliseconds.
    pmu::NoteProgress();
  }
  bpf_object__close(object_);
}

int BpfObject::Open(const Request& request) {
  const bpf_object_open_opts options{.sz = sizeof options, .object_name = "pmu"};
  object_ = bpf_object__open_mem(request.image.data(), request.image.size(), &options);
  if (object_ == nullptr) return errno;
  const auto map = [&](const char* name) { return bpf_object__find_map_by_name(object_, name); };
  int result = bpf_map__set_initial_value(map(".rodata.settings"), request.settings.data(),
                                          request.settings.size());
  for (const auto& [name, entries, value_bytes] : request.maps) {
    if (result == 0) result = bpf_map__set_max_entries(map(name), entries);
    if (result == 0 && value_bytes > 0) result = bpf_map__set_value_size(map(name), value_bytes);
  }
  bpf_program* program = nullptr;
  bpf_object__for_each_program(program, object_) {
    const bool is_wanted = request.hook(bpf_program__name(program)).use != Hook::kLeftOut;
    if (result == 0) result = bpf_program__set_autoload(program, is_wanted);
  }
  return -(result == 0 ? bpf_object__load(object_) : result);
}

int BpfObject::Attach(const Request& request) {
  bpf_program* program = nullptr;
  bpf_object__for_each_program(program, object_) {
    const Hook hook = request.hook(bpf_program__name(program));
    if (hook.use < Hook::kAttached) continue;
    bpf_link* const link = hook.tracepoint != nullptr
                               ? bpf_program__attach_raw_tracepoint(program, hook.tracepoint)
                               : bpf_program__attach(program);
    if (link != nullptr) {
      links_.push_back(link);
    } else if (errno != ENOENT || hook.use == Hook::kAttached) {
      return errno;
    }
  }
  return 0;
}

int BpfObject::Map(const char* name) const {
  return bpf_object__find_map_fd_by_name(object_, name);
}

int BpfObject::Program(const char* name) const {
  return bpf_program__fd(bpf_object__find_program_by_name(object_, name));
}

bool BpfObject::Get(int map, const void* key, void* value, const char* doing) const {
  return Succeeded(bpf_map_lookup_elem(map, key, value), doing, ENOENT);
}

bool BpfObject::Set(int map, const void* key, const void* value, const char* doing,
                    bool only_if_new) const {
  const int result = bpf_map_update_elem(map, key, value, only_if_new ? BPF_NOEXIST : BPF_ANY);
  return result == -EEXIST || Succeeded(result, doing, E2BIG);
}

bool BpfObject::Remove(int map, const void* key, const char* doing) const {
  return Succeeded(bpf_map_delete_elem(map, key), doing, ENOENT);
}

void BpfObject::ReadBatches(int map, std::size_t key_bytes, std::size_t words,
                            absl::FunctionRef<void(const void*, Words)> visit) const {
  constexpr __u32 kBatch = 256;
  std::vector<std::byte> keys(kBatch * key_bytes);
  std::vector<std::uint64_t> values(kBatch * words);
  std::uint64_t position = 0;
  for (void* from = nullptr;; from = &position) {
    __u32 count = kBatch;
    const int result =
        bpf_map_lookup_batch(map, from, &position, keys.data(), values.data(), &count, nullptr);
    const bool is_last = result == -ENOENT;
    if (!is_last && !Succeeded(result, "reading a map")) return;
    for (std::size_t i = 0; i < count; ++i)
      visit(&keys[i * key_bytes], Words(values).subspan(i * words, words));
    if (is_last) return;
  }
}

bool BpfObject::Succeeded(int result, const char* doing, int expected) const {
  if (result >= 0) return true;
  if (result == -expected) return false;
  const bool is_denied = result == -EPERM || result == -EACCES;
  Fail(Reason(is_denied ? Cause::kPrivilege : Cause::kBpfFailed, "a BPF call failed while ", doing,
              ": ", pmu::ErrorText(-result),
              is_denied ? ". Look for a seccomp filter, or a denial by SELinux or AppArmor"
                        : ". The exporter will load its program again"));
  return false;
}

void BpfObject::Fail(const Reason& problem) const {
  const absl::MutexLock lock(&failure_mutex_);
  failure_.Update(problem);
}

Reason BpfObject::failure() const {
  const absl::MutexLock lock(&failure_mutex_);
  return failure_;
}

Reason BpfDescriptors::Take() {
  if (taken_ == 0 && !budget_.TakeForBpf(kDescriptorsOfBpf)) {
    return {Cause::kDescriptors, "a BPF program takes ", kDescriptorsOfBpf,
            " file descriptors, and all BPF programs together may use only a quarter of the limit. "
            "Raise the limit (LimitNOFILE, ulimit -n)"};
  }
  taken_ = kDescriptorsOfBpf;
  return {};
}

std::uint32_t OwnPidNamespace() {
  constexpr ino_t kFirstNamespace = 0xEFFFFFFC;  // The kernel's PROC_PID_INIT_INO.
  struct stat status {};
  ::stat("/proc/self/ns/pid", &status);
  return status.st_ino == kFirstNamespace ? 0 : status.st_ino;
}

}  // namespace exporter
