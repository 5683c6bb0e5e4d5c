#include "pmu/probe/user_read.h"

#include <gmock/gmock.h>

#include <array>
#include <functional>

namespace {

// Two pages as x86 fills them, with 48-bit counters.
std::array<perf_event_mmap_page, 2> mapped_pages;
std::array<std::uint64_t, 2> registers;
std::function<void()> while_reading;

std::uint64_t made_up_ticks;
std::array<ProbeCounter, 2> probe_counters;
ProbeReader probe_reader;

bool ReadAgain(std::array<std::uint64_t, 4>& sample) {
  return probe_user_read(
      &probe_reader, sample.data(),
      [](std::uint32_t counter) {
        while_reading();
        return counter == 1U << 30 ? registers[0] : registers.at(counter);
      },
      [] { return made_up_ticks; });
}

bool ReadMadeUp(std::array<std::uint64_t, 4>& sample) {
  return probe_user_refresh(&probe_reader, [] { return made_up_ticks; }) && ReadAgain(sample);
}

class UserRead : public testing::Test {
 protected:
  UserRead() {
    mapped_pages = {};
    made_up_ticks = 0xfff'0000'0000'0200;
    probe_counters = {{{mapped_pages.data()}, {&mapped_pages[1]}}};
    probe_reader = {probe_counters.begin(), probe_counters.end()};
    while_reading = [] {};
    for (perf_event_mmap_page& page : mapped_pages) {
      page.cap_user_rdpmc = page.cap_user_time = 1;
      page.pmc_width = 48;
    }
    // The first fixed counter, started 2^47 - 1 below zero when 1,000 had been counted.
    mapped_pages[0].index = (1U << 30) + 1;
    mapped_pages[0].offset = 1000 + 0x7fff'ffff'ffff;
    registers[0] = 0x8000'0000'0001 + 234;
    // A general counter that has passed zero.
    mapped_pages[1].index = 2;
    mapped_pages[1].offset = 50;
    registers[1] = 7;
    // Half a nanosecond for each tick, by a factor whose product with the ticks overflows.
    mapped_pages[0].time_enabled = 9000;
    mapped_pages[0].time_running = 4000;
    mapped_pages[0].time_mult = 1U << 30;
    mapped_pages[0].time_shift = 31;
    mapped_pages[0].time_offset = -std::uint64_t{0x7ff'8000'0000'0000};
  }

  std::array<std::uint64_t, 4> sample{};
};

TEST_F(UserRead, ExtendsTheSignAndAddsTheOffsetAndThePagesAge) {
  ASSERT_TRUE(ReadMadeUp(sample));
  EXPECT_THAT(sample, testing::ElementsAre(9256, 4256, 1234, 57));
  made_up_ticks += 1000;
  registers[1] += 3;
  ASSERT_TRUE(ReadAgain(sample));
  EXPECT_THAT(sample, testing::ElementsAre(9756, 4756, 1234, 60));
  made_up_ticks += std::uint64_t{1} << 40;
  EXPECT_FALSE(ReadAgain(sample));
  ASSERT_TRUE(ReadMadeUp(sample));
  EXPECT_EQ(sample[0], 9756 + (std::uint64_t{1} << 39));
}

TEST_F(UserRead, UnwrapsAClockOfFewerBits) {
  mapped_pages[0].cap_user_time_short = 1;
  mapped_pages[0].time_mask = 0xffff;
  mapped_pages[0].time_cycles = 0xff00;
  mapped_pages[0].time_offset = -std::uint64_t{0xff00 / 2};
  ASSERT_TRUE(ReadMadeUp(sample));
  EXPECT_EQ(sample[0], 9000 + 0x300 / 2);
}

TEST_F(UserRead, LeavesItToTheKernelOffThePmuOrWithoutLeave) {
  mapped_pages[1].index = 0;
  EXPECT_FALSE(ReadMadeUp(sample));
  mapped_pages[1].index = 2;
  mapped_pages[0].cap_user_rdpmc = 0;
  EXPECT_FALSE(ReadMadeUp(sample));
}

TEST_F(UserRead, NoticesAPageThatChangesMeanwhile) {
  for (perf_event_mmap_page& page : mapped_pages) {
    while_reading = [&] { page.lock += 2; };
    EXPECT_FALSE(ReadMadeUp(sample));
  }
}

}  // namespace
