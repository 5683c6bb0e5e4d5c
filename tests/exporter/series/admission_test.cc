#include "exporter/series/admission.h"

#include <gmock/gmock.h>

#include <random>

#include "absl/strings/str_cat.h"

namespace exporter {
namespace {

using Seats = std::vector<std::unique_ptr<Admission::Seat>>;

std::size_t Held(const Seats& seats) {
  return std::ranges::count_if(
      seats, [](const auto& seat) { return seat != nullptr && seat->revocation().ok(); });
}

TEST(Admission, GivesEachUserWhatItWantsOrAnEqualShareInAnyOrder) {
  std::mt19937 random(1);
  std::vector<uid_t> requests(2, 0);
  requests.insert(requests.end(), 40, 1000);
  requests.insert(requests.end(), 25, 1001);
  for (int order = 0; order < 200; ++order) {
    const Admission::Resource resource =
        static_cast<Admission::Resource>(order % Admission::kResources);
    Admission admission;
    admission.SetLimit(resource, 12, {Cause::kMaxSeries, "full"});
    std::map<uid_t, Seats> by_user;
    Reasons left_out;
    std::ranges::shuffle(requests, random);
    for (const uid_t user : requests) {
      const auto labels = MakeLabels({{"thread", absl::StrCat(user, "-", by_user[user].size())}});
      by_user[user].push_back(admission.Request(*labels, user, 1, left_out));
    }
    EXPECT_EQ(Held(by_user[0]), 2);
    EXPECT_EQ(Held(by_user[1000]) + Held(by_user[1001]), 10);
    EXPECT_NEAR(Held(by_user[1000]), 5, 1);
    EXPECT_EQ(left_out.gravest().cause(), Cause::kMaxSeries);
  }
}

TEST(Admission, CountsASharedSeriesOnceAndHasRoomAgainWhenItsLastSeatGoes) {
  Admission admission;
  admission.SetLimits({}, /*max_label_sets=*/1);
  Reasons left_out;
  const auto request = [&](const char* name) {
    return admission.Request(*MakeLabels({{"thread", name}}), 0, 0, left_out);
  };
  Seats pool;
  for (int i = 0; i < 3; ++i) pool.push_back(request("pool"));
  EXPECT_EQ(Held(pool), 3);
  pool.resize(1);
  EXPECT_EQ(request("other"), nullptr);
  pool.clear();
  EXPECT_NE(request("other"), nullptr);
  EXPECT_EQ(left_out.instances(), 1);
}

}  // namespace
}  // namespace exporter
