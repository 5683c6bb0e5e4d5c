#pragma once

#include "exporter/bpf/charging/charged_instances.h"

namespace exporter {

// Follows which rows of a loaded program belong to which of a target's cgroups or processes.
class Tracker {
 public:
  explicit Tracker(std::unique_ptr<ChargeProgram> program) : program_(std::move(program)) {}
  virtual ~Tracker() = default;

  // The slow part of a round of discovery. Returns whether it has found instances, or new labels
  // for some. A task that is running belongs to those only once its CPU has been settled.
  virtual bool Scan(const DiscoveryRound& round) PMU_REQUIRES(change_mutex) = 0;
  // Hands over what Scan has found.
  virtual void Commit(pmu::Nanos now) PMU_REQUIRES(change_mutex, scrape_mutex) = 0;
  // Takes in what the program has reported by itself. It reads no file, and interrupts no CPU.
  virtual void Follow(Gaps& gaps, pmu::Nanos now) PMU_REQUIRES(scrape_mutex) = 0;

  // Those that the target selects and that have no row, or else why it selects none.
  virtual BundleHealth LeftOut() const PMU_REQUIRES(scrape_mutex) = 0;
  // Whether a new tracker, with a new program, has to take its place. Any thread may ask.
  virtual bool needs_replacing() const { return false; }

  ChargeProgram& program() const { return *program_; }
  ChargedInstances& instances() PMU_REQUIRES(scrape_mutex) { return instances_; }
  const ChargedInstances& instances() const PMU_REQUIRES(scrape_mutex) { return instances_; }

 private:
  const std::unique_ptr<ChargeProgram> program_;
  ChargedInstances instances_{*program_};
};

// Each loads a program for rows of this format, or fails with a Problem.
absl::StatusOr<std::unique_ptr<Tracker>> TrackCgroups(const DiscoveryRound& round,
                                                      RowFormat format);
// `earlier` may be null. Otherwise it is a tracker of the same selector, whose processes stay
// selected.
absl::StatusOr<std::unique_ptr<Tracker>> TrackProcesses(const DiscoveryRound& round,
                                                        RowFormat format, const Tracker* earlier)
    PMU_REQUIRES(change_mutex);

}  // namespace exporter
