#include "exporter/series/admission.h"

namespace exporter {

Admission::Amounts Admission::Usage::CostOf(const Seat& seat) const {
  return {1, seats_by_label_set.contains(seat.label_set_) ? 0U : 1U, seat.descriptors_};
}

void Admission::Usage::Add(const Seat& seat) {
  const Amounts cost = CostOf(seat);
  for (std::size_t i = 0; i < kResources; ++i) amounts[i] += cost[i];
  ++seats_by_label_set[seat.label_set_];
}

void Admission::Usage::Remove(const Seat& seat) {
  if (--seats_by_label_set[seat.label_set_] == 0) seats_by_label_set.erase(seat.label_set_);
  const Amounts cost = CostOf(seat);
  for (std::size_t i = 0; i < kResources; ++i) amounts[i] -= cost[i];
}

void Admission::SetLimits(const TargetConfig& config, std::size_t max_label_sets) {
  const auto refusal = [](Cause cause, std::size_t most) {
    return Reason(cause, "the target is at its limit of ", InfoOf(cause).name, ": ", most,
                  ". Raise that setting, or make the target select fewer instances");
  };
  SetLimit(kInstances, config.max_instances, refusal(Cause::kMaxInstances, config.max_instances));
  SetLimit(kLabelSets, max_label_sets, refusal(Cause::kMaxSeries, config.max_series));
}

std::unique_ptr<Admission::Seat> Admission::Request(const Labels& labels, uid_t user,
                                                    std::size_t descriptors, Reasons& left_out) {
  auto seat =
      std::make_unique<Seat>(*this, user, std::hash<std::string>()(labels.text), descriptors);
  User& own = users_[user];
  for (std::size_t i = 0; i < kResources; ++i) {
    while (all_.amounts[i] + all_.CostOf(*seat)[i] > limits_[i].most) {
      User& greediest = std::ranges::max_element(users_, {}, [&](const auto& one) {
                          return one.second.amounts[i];
                        })->second;
      // A user that would only draw level takes nothing, or the two would swap for ever.
      const std::size_t share = own.amounts[i] + own.CostOf(*seat)[i];
      if (greediest.amounts[i] <= share || share > limits_[i].most) {
        left_out.Add(seat->revocation_ = limits_[i].refusal);
        return nullptr;
      }
      Seat& newest = *greediest.seats.back();
      Release(newest);
      newest.revocation_ = limits_[i].refusal;
    }
  }
  all_.Add(*seat);
  own.Add(*seat);
  seat->place_ = own.seats.insert(own.seats.end(), seat.get());
  return seat;
}

void Admission::Release(Seat& seat) {
  User& own = users_.at(seat.user_);
  all_.Remove(seat);
  own.Remove(seat);
  own.seats.erase(seat.place_);
}

}  // namespace exporter
