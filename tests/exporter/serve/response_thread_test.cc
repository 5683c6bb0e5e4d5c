#include "exporter/serve/response_thread.h"

#include <gtest/gtest.h>

#include <set>

#include "tests/support/rig.h"

namespace exporter {
namespace {

TEST(ResponseThread, MakesEachCallersOwnAnswerOnOneThread) {
  ResponseThread answering("responses");
  std::set<std::thread::id> makers;
  std::vector<std::jthread> callers;
  callers.reserve(8);
  for (int caller = 0; caller < 8; ++caller) {
    callers.emplace_back([&, caller] {
      for (int i = 0; i < 100; ++i) {
        const std::string text = std::to_string(caller * 100 + i);
        const HttpResponse response = answering.Run([&] {
          makers.insert(std::this_thread::get_id());
          return PlainText(200, text);
        });
        ASSERT_EQ(*response.body, text);
      }
    });
  }
  callers.clear();
  EXPECT_EQ(makers.size(), 1);
}

TEST(ResponseThread, CallersShareAReadingThatBeganWhileTheyQueued) {
  testing_support::Rig rig("no-pmu");
  rig.Configure("min_interval: 0s\ntargets: {t: {cpus: 0, bundles: page-faults}}");
  const pmu::Nanos queued_at = rig.collector.Now();
  rig.kernel.Sleep(std::chrono::seconds(1));
  const auto reading = rig.collector.Read();
  rig.kernel.Sleep(std::chrono::seconds(1));
  EXPECT_EQ(rig.collector.Read(TimeRange::kWindow, queued_at), reading);
  EXPECT_NE(rig.collector.Read(), reading);
}

}  // namespace
}  // namespace exporter
