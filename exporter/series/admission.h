#pragma once

#include <array>
#include <list>
#include <map>
#include <memory>
#include <unordered_map>

#include "exporter/base/reasons.h"
#include "exporter/config/target_config.h"
#include "exporter/discover/labels.h"

namespace exporter {

// Decides which of a target's instances may count, for every source and every limit. An instance
// keeps its seat, unless its user has more than a fair share of what another user lacks.
class Admission {
 public:
  enum Resource : std::size_t { kInstances, kLabelSets, kDescriptors, kResources };

  // An instance's right to count. The Admission must outlive it.
  class Seat {
   public:
    Seat(Admission& admission, uid_t user, std::size_t label_set, std::size_t descriptors)
        : admission_(admission), user_(user), label_set_(label_set), descriptors_(descriptors) {}
    Seat(const Seat&) = delete;
    Seat& operator=(const Seat&) = delete;
    ~Seat() {
      if (revocation_.ok()) admission_.Release(*this);
    }

    // Set once it has gone to another user. Its holder must then stop counting.
    const Reason& revocation() const { return revocation_; }

   private:
    friend Admission;
    Admission& admission_;
    const uid_t user_;
    const std::size_t label_set_;  // A hash of its labels.
    const std::size_t descriptors_;
    std::list<Seat*>::iterator place_;
    Reason revocation_;
  };

  // `refusal` is for the instances that the limit keeps out. A lower limit takes no seat away.
  void SetLimit(Resource resource, std::size_t most, Reason refusal) {
    limits_[resource] = {most, std::move(refusal)};
  }
  // The limits of max_instances and max_series.
  void SetLimits(const TargetConfig& config, std::size_t max_label_sets);

  // Null if the instance is refused, which is added to `left_out`.
  std::unique_ptr<Seat> Request(const Labels& labels, uid_t user, std::size_t descriptors,
                                Reasons& left_out);

 private:
  using Amounts = std::array<std::size_t, kResources>;

  struct Limit {
    std::size_t most = SIZE_MAX;
    Reason refusal;
  };

  struct Usage {
    Amounts amounts{};
    std::unordered_map<std::size_t, std::size_t> seats_by_label_set;

    Amounts CostOf(const Seat& seat) const;
    void Add(const Seat& seat);
    void Remove(const Seat& seat);
  };

  struct User : Usage {
    std::list<Seat*> seats;  // The oldest first.
  };

  void Release(Seat& seat);

  std::array<Limit, kResources> limits_;
  Usage all_;
  std::map<uid_t, User> users_;
};

}  // namespace exporter
