#pragma once

#include "exporter/base/reasons.h"
#include "exporter/bpf/charging/charged_instances.h"

namespace exporter {

// Follows which rows of a loaded program belong to which of a target's cgroups or processes.
class Tracker {
 public:
  explicit Tracker(std::unique_ptr<ChargeProgram> program) : program_(std::move(program)) {}
  virtual ~Tracker() = default;

  struct Findings {
    // Instances, or new labels for some. A task that is running belongs to those only once its CPU
    // has been settled.
    bool has_found = false;
    std::function<void(Sink&)> commit;
  };
  // The slow part of a round of discovery, which may run beside the other methods.
  virtual Findings Scan(const Round& round) = 0;

  // Takes in what the program has reported by itself. It reads no file, and interrupts no CPU.
  virtual void Follow(Sink& sink) = 0;
  // Those that the target selects and that have no row, or else why it selects none.
  virtual Reasons LeftOut() const = 0;

  // Whether a new tracker, with a new program, has to take its place. Any thread may ask.
  virtual bool needs_replacing() const { return false; }

  ChargeProgram& program() const { return *program_; }
  ChargedInstances& instances() { return instances_; }
  const ChargedInstances& instances() const { return instances_; }

 private:
  const std::unique_ptr<ChargeProgram> program_;
  ChargedInstances instances_{*program_};
};

// Each loads a program for rows of this format, or fails with a Reason.
absl::StatusOr<std::unique_ptr<Tracker>> TrackCgroups(const Round& round, RowFormat format);
// If there is an `earlier` one, those of its processes that the target still selects are kept.
absl::StatusOr<std::unique_ptr<Tracker>> TrackProcesses(const Round& round, RowFormat format,
                                                        const Tracker* earlier);

}  // namespace exporter
