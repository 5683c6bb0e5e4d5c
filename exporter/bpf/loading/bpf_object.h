#pragma once

#include <cstdint>
#include <cstring>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "exporter/base/reasons.h"
#include "pmu/base/files.h"
#include "pmu/perf/descriptor_budget.h"

struct bpf_link;
struct bpf_object;

namespace exporter {

// One of the programs of exporter/bpf/kernel/, loaded and attached. Any thread may call it.
//
// Once a call has failed, the maps can no longer be trusted. So no method returns such an error:
// the first is kept as failure(), and the caller replaces the object.
class BpfObject {
 public:
  struct MapSize {
    const char* name;
    std::size_t entries = 1;
    std::size_t value_bytes = 0;  // With zero, the program's own size stays.
  };

  // What becomes of one of its programs.
  struct Hook {
    enum Use { kLeftOut, kOnRequest, kAttached, kAttachedIfThere } use = kAttached;
    const char* tracepoint = nullptr;  // For one whose section names none.
  };

  struct Request {
    std::span<const unsigned char> image;
    std::span<const std::byte> settings;
    std::vector<MapSize> maps;
    absl::FunctionRef<Hook(absl::string_view program)> hook;
  };

  static absl::StatusOr<std::unique_ptr<BpfObject>> Load(const Request& request,
                                                         const pmu::Roots& roots);
  BpfObject(const BpfObject&) = delete;
  BpfObject& operator=(const BpfObject&) = delete;
  ~BpfObject();

  int Map(const char* name) const;
  int Program(const char* name) const;  // Negative if it was left out.

  // These three are false if the key is not there, or the map is full.
  bool Get(int map, const void* key, void* value, const char* doing) const;
  bool Set(int map, const void* key, const void* value, const char* doing,
           bool only_if_new = false) const;
  bool Remove(int map, const void* key, const char* doing) const;

  using Words = std::span<const std::uint64_t>;
  template <typename Key>
  void ReadAll(int map, std::size_t words, absl::FunctionRef<void(const Key&, Words)> visit) const {
    ReadBatches(map, sizeof(Key), words, [&](const void* bytes, Words value) {
      Key key;
      std::memcpy(&key, bytes, sizeof key);
      visit(key, value);
    });
  }

  // Whether libbpf's `result` is a success. Any error but the `expected` errno is the failure().
  bool Succeeded(int result, const char* doing, int expected = 0) const;
  void Fail(const Reason& problem) const;
  Reason failure() const;

 private:
  BpfObject() = default;

  int Open(const Request& request);  // These two return 0 or an errno.
  int Attach(const Request& request);
  void ReadBatches(int map, std::size_t key_bytes, std::size_t words,
                   absl::FunctionRef<void(const void*, Words)> visit) const;

  bpf_object* object_ = nullptr;
  std::vector<bpf_link*> links_;
  mutable absl::Mutex failure_mutex_;
  mutable Reason failure_ ABSL_GUARDED_BY(failure_mutex_);
};

// The share of the budget that one object takes. One that it replaces uses the reserve.
class BpfDescriptors {
 public:
  explicit BpfDescriptors(pmu::DescriptorBudget& budget) : budget_(budget) {}
  BpfDescriptors(const BpfDescriptors&) = delete;
  BpfDescriptors& operator=(const BpfDescriptors&) = delete;
  ~BpfDescriptors() { Return(); }

  Reason Take();
  void Return() { budget_.ReturnFromBpf(std::exchange(taken_, 0)); }

 private:
  pmu::DescriptorBudget& budget_;
  std::size_t taken_ = 0;
};

// The inode of the exporter's PID namespace, or 0 if that is the host's first.
std::uint32_t OwnPidNamespace();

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
