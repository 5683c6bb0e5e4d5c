#pragma once

#include "exporter/base/reasons.h"
#include "exporter/bpf/charging/charged_instances.h"

namespace exporter {

// Follows which rows of an account belong to which of a target's cgroups or processes.
class Tracker {
 public:
  explicit Tracker(std::shared_ptr<ChargeAccount> account) : account_(std::move(account)) {}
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

  ChargeAccount& account() const { return *account_; }
  ChargedInstances& instances() { return instances_; }
  const ChargedInstances& instances() const { return instances_; }

 private:
  const std::shared_ptr<ChargeAccount> account_;
  ChargedInstances instances_{*account_};
};

// Each fills in what concerns its kind of target, or fails.
Reason DescribeCgroups(const Round& round, AccountSpec& spec);
Reason DescribeProcesses(const Round& round, AccountSpec& spec);
// This walks the tree, and so is left until a program is loaded.
void MakeRoomForCgroups(const Round& round, AccountSpec& spec);

std::unique_ptr<Tracker> TrackCgroups(const Round& round, std::shared_ptr<ChargeAccount> account);
// If there is an `earlier` one, those of its processes that the target still selects are kept.
std::unique_ptr<Tracker> TrackProcesses(const Round& round, std::shared_ptr<ChargeAccount> account,
                                        Tracker* earlier);

}  // namespace exporter
