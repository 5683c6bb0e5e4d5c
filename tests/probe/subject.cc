// A program that uses the probe, for the tests to watch. Its argument names what it does. Then it
// prints "done" and waits to be ended.

#include <dlfcn.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pmu_probe.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <csignal>
#include <filesystem>
#include <iostream>
#include <list>
#include <map>

#include "tests/support/workload.h"

namespace {

using testing_support::Spin;
using testing_support::TouchNewPages;
using testing_support::Worker;

void NestedFaults(int scale, const std::string& prefix) {
  const pmu_region_t outer = pmu_region_register((prefix + "outer").c_str());
  const pmu_region_t inner = pmu_region_register((prefix + "inner").c_str());
  const pmu_region_t apart = pmu_region_register((prefix + "a \"part\"").c_str());
  for (int call = 0; call < 10 * scale; ++call) {
    pmu_region_begin(outer);
    TouchNewPages(7);
    for (int i = 0; i < 2; ++i) {
      const pmu::ScopedRegion region(inner, 3);
      TouchNewPages(20);
    }
    TouchNewPages(4);
    pmu_region_end(outer, 32);
    TouchNewPages(50);  // In no region.
    pmu::ScopedRegion region(apart);
    region.set_packets(1);
    TouchNewPages(5);
  }
}

void Faults() {
  static Worker alpha("alpha");
  static Worker beta("beta");
  // The first run of any code has faults of its own. The threads take turns, because with both at
  // work at once, a count now and then comes out a few faults too high.
  alpha.Do([] { NestedFaults(1, "first "); });
  beta.Do([] { NestedFaults(1, "first "), NestedFaults(2, ""); });
  alpha.Do([] { NestedFaults(1, ""); });
  beta.Do([] { NestedFaults(1, ""); });
}

// Every tenth inner call has all of the faults. A fixed gap between samples would find them always
// or never.
void SampledFaults() {
  const pmu_region_t outer = pmu_region_register("outer");
  const pmu_region_t inner = pmu_region_register("inner");
  const pmu_region_t rare = pmu_region_register("rare");
  const pmu_region_t empty = pmu_region_register("empty");
  TouchNewPages(1);
  for (int call = 0; call < 40'000; ++call) {
    pmu_region_begin(outer);
    TouchNewPages(1);
    pmu_region_begin(inner);
    Spin(2000);
    if (call % 10 == 0) TouchNewPages(10);
    pmu_region_end(inner, 3);
    TouchNewPages(1);
    pmu_region_end(outer, call % 2);
    { const pmu::ScopedRegion nothing(empty, 1); }
    if (call % 4000 != 3999) continue;
    const pmu::ScopedRegion once(rare, 1);
    TouchNewPages(call / 4000 + 1);
  }
}

// One region has no faults while it is busy, and ten for each call once it has become rare.
void BusyThenRare() {
  const pmu_region_t region = pmu_region_register("work");
  TouchNewPages(1);
  for (int call = 0; call < 3'000'000; ++call) const pmu::ScopedRegion busy(region);
  ::sleep(3);
  for (int call = 0; call < 10; ++call) {
    const pmu::ScopedRegion rare(region);
    TouchNewPages(10);
  }
}

// For a second, a million packets arrive whether or not the thread polls. Most polls are empty.
void Poller() {
  const pmu_region_t region = pmu_region_register("poll");
  pmu_region_begin(0);
  const auto start = std::chrono::steady_clock::now();
  for (std::int64_t received = 0; received < 1'000'000;) {
    pmu_region_begin(region);
    const std::int64_t packets =
        (std::chrono::steady_clock::now() - start) / std::chrono::microseconds(1) - received;
    if (packets > 0) Spin(500 * packets);
    received += packets;
    pmu_region_end(region, packets);
  }
}

void SpinFor(std::chrono::milliseconds on_cpu) {
  const auto used = [] {
    timespec time{};
    ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
  };
  for (const auto end = used() + on_cpu; used() < end;) Spin(10'000);
}

void UsualCalls(pmu_region_t region) {
  for (int call = 0; call < 1000; ++call) {
    const pmu::ScopedRegion usual(region, 1);
    Spin(20'000);
  }
}

// Two regions have most of their time in one call of a thousand. One of them lies in a third.
void LongCalls() {
  const pmu_region_t alone = pmu_region_register("alone");
  const pmu_region_t outer = pmu_region_register("outer");
  const pmu_region_t inner = pmu_region_register("inner");
  const auto with_long_call = [](pmu_region_t region) {
    UsualCalls(region);
    const pmu::ScopedRegion slow(region, 1);
    SpinFor(std::chrono::milliseconds(100));
  };
  for (int round = 0; round < 3; ++round) {
    with_long_call(alone);
    pmu_region_begin(outer);
    with_long_call(inner);
    pmu_region_end(outer, 1);
    // That call does nothing itself, so a last report with it alone would be too short.
    UsualCalls(outer);
  }
}

// The long work lies outside the region, and the call after it is long only in that it sleeps.
void LongPauses() {
  const pmu_region_t region = pmu_region_register("steady");
  for (int round = 0; round < 3; ++round) {
    UsualCalls(region);
    SpinFor(std::chrono::milliseconds(60));
    const pmu::ScopedRegion asleep(region, 1);
    ::usleep(60'000);
  }
}

// 2,000 instructions in each stretch, and a few for the calls.
void ShortLoops() {
  const pmu_region_t alone = pmu_region_register("alone");
  const pmu_region_t outer = pmu_region_register("outer");
  const pmu_region_t inner = pmu_region_register("inner");
  for (int call = 0; call < 5000; ++call) {
    pmu_region_begin(alone);
    Spin(1000);
    pmu_region_end(alone, 1);
    pmu_region_begin(outer);
    Spin(1000);
    pmu_region_begin(inner);
    Spin(1000);
    pmu_region_end(inner, 1);
    Spin(1000);
    pmu_region_end(outer, 1);
  }
}

void Misuse() {
  const pmu_region_t open = pmu_region_register("left open");
  const pmu_region_t deep = pmu_region_register("deep");
  const pmu_region_t sound = pmu_region_register("sound");
  for (const pmu_region_t none :
       {pmu_region_t{0}, pmu_region_t{4096}, ~pmu_region_t{0}, pmu_region_register(nullptr)}) {
    pmu_region_begin(none);
    pmu_region_end(none, 1);
  }
  pmu_region_end(deep, 1);
  for (int i = 0; i < 100; ++i) pmu_region_begin(deep);
  for (int i = 0; i < 100; ++i) pmu_region_end(deep, 1);
  for (int i = 0; i < 100; ++i) pmu_region_begin(open);
  pmu_region_begin(sound);
  pmu_region_begin(open);
  pmu_region_end(sound, 5);
}

void Forks() {
  const pmu_region_t region = pmu_region_register("work");
  pmu_region_begin(region);
  const bool is_child = ::fork() == 0;
  pmu_region_end(region, 1);
  if (!is_child) return;
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  ::prctl(PR_SET_NAME, "child");
  for (int i = 0; i < 7; ++i) const pmu::ScopedRegion call(region, 1);
  ::pause();
}

// Each round of Spin is two instructions.
void Loops() {
  const pmu_region_t light = pmu_region_register("light");
  const pmu_region_t heavy = pmu_region_register("heavy");
  for (int call = 0; call < 100; ++call) {
    pmu_region_begin(light);
    Spin(256 * 500);
    pmu_region_end(light, 256);
    pmu_region_begin(heavy);
    Spin(64 * 10'000);
    pmu_region_end(heavy, 64);
    // In the guest, 13 even rounds take 20 ms. Timers would keep falling into the same region.
    Spin(1 + call * 77'777 % 250'000);
  }
}

// In the guest a nanosecond is an instruction, and the quickest round had no interrupt.
void PairCost() {
  const pmu_region_t region = pmu_region_register("empty");
  auto least = std::chrono::nanoseconds::max();
  for (int round = 0; round < 50; ++round) {
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < 1000; ++i) const pmu::ScopedRegion pair(region, 1);
    least = std::min(least, std::chrono::steady_clock::now() - start);
  }
  std::cout << "pair: " << least.count() / 1000 << "\n";
}

void Busy() {
  static Worker busy("busy", testing_support::LastCpu());
  busy.Begin([] {
    for (const pmu_region_t region = pmu_region_register("spin");;) {
      const pmu::ScopedRegion call(region, 1);
      Spin(100'000);
    }
  });
}

// Two threads of one name overlap, and each enters the region 100 times.
void Relay() {
  const pmu_region_t region = pmu_region_register("leg");
  static std::unique_ptr<Worker> runner;
  for (int leg = 0; leg < 3; ++leg) {
    auto next = std::make_unique<Worker>("runner");
    next->Do([region] {
      for (int i = 0; i < 100; ++i) const pmu::ScopedRegion call(region);
    });
    runner = std::move(next);
    ::usleep(200'000);
  }
}

void Crowd() {
  static std::list<Worker> workers;
  const pmu_region_t region = pmu_region_register("once");
  for (int i = 0; i < 40; ++i) {
    workers.emplace_back("crowd-" + std::to_string(i)).Do([region] {
      pmu_region_begin(0);
      ::usleep(20'000);
      const pmu::ScopedRegion call(region);
    });
  }
  if (::dup(0) < 0) std::abort();
}

void ClosesEverything() {
  pmu_region_register("before");
  ::close_range(3, ~0U, 0);
  const int file = ::memfd_create("own", 0);
  while (::dup(file) >= 0) {
  }
  pmu_region_register("after");
  ::usleep(100'000);
  if (::lseek(file, 0, SEEK_END) != 0) std::abort();
  ::close(file);  // UBSan needs two descriptors of its own.
  ::close(file + 1);
}

void MainEndsFirst() {
  pmu_region_register("any");
  std::cout << "done" << std::endl;
  ::pthread_exit(nullptr);
}

void ClosesLater() {
  const pmu_region_t region = pmu_region_register("work");
  { const pmu::ScopedRegion call(region); }
  ::close_range(3, ~0U, 0);
  for (int i = 0; i < 10; ++i) const pmu::ScopedRegion call(region);
}

void ClosesFirst() {
  const pmu_region_t region = pmu_region_register("work");
  ::close_range(3, ~0U, 0);
  const pmu::ScopedRegion call(region);
}

// The filter allows everything, but the probe cannot know that.
void AllowAllCalls() {
  sock_filter allow = BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW);
  const sock_fprog filter{1, &allow};
  ::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  ::syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, &filter);
}

void FiltersFirst() {
  const pmu_region_t region = pmu_region_register("work");
  AllowAllCalls();
  const pmu::ScopedRegion call(region);
}

void FiltersAtOnce() {
  AllowAllCalls();
  const pmu::ScopedRegion call(pmu_region_register("work"));
}

void UnloadsAPlugin() {
  const auto path =
      std::filesystem::read_symlink("/proc/self/exe").replace_filename("plugin_plain_probe.so");
  void* const plugin = ::dlopen(path.c_str(), RTLD_NOW);
  reinterpret_cast<int (*)()>(::dlsym(plugin, "plugin_work"))();
  ::dlclose(plugin);
}

void CallsInAKeysDestructor() {
  static pmu_region_t region = pmu_region_register("farewell");
  const auto call = [](void*) { const pmu::ScopedRegion guard(region); };
  pthread_key_t key{};
  ::pthread_key_create(&key, call);
  Worker("keeper").Do([&] { call(nullptr), ::pthread_setspecific(key, &key); });
}

void ManyRegions() {
  for (int i = 0; i < 5000; ++i) pmu_region_register(std::to_string(i).c_str());
  const pmu::ScopedRegion call(1);
}

void ManyThreads() {
  static std::list<Worker> workers;
  const pmu_region_t region = pmu_region_register("once");
  for (int i = 0; i < 1025; ++i) workers.emplace_back("many").Do([] { pmu_region_begin(0); });
  for (Worker* worker : {&workers.front(), &workers.back()}) {
    worker->Begin([region] {
      for (;; ::usleep(1000)) const pmu::ScopedRegion call(region);
    });
  }
}

void Recursion() {
  const pmu_region_t request = pmu_region_register("request");
  const std::array levels = {pmu_region_register("even"), pmu_region_register("odd")};
  for (const int depth : {40, 3000}) {
    const pmu::ScopedRegion whole(request, 1);
    TouchNewPages(100);
    for (int level = 0; level < depth; ++level) pmu_region_begin(levels.at(level % 2));
    for (int level = depth - 1; level >= 0; --level) pmu_region_end(levels.at(level % 2), 1);
  }
}

void OneCallInEachThread(int threads) {
  const pmu_region_t region = pmu_region_register("brief");
  for (int i = 0; i < threads; ++i)
    Worker("brief").Do([region] { const pmu::ScopedRegion call(region); });
}

void BriefThreads() {
  OneCallInEachThread(1500);
  Busy();
}

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string, void (*)()> jobs = {{"faults", Faults},
                                                  {"misuse", Misuse},
                                                  {"sampled", SampledFaults},
                                                  {"busy-then-rare", BusyThenRare},
                                                  {"poller", Poller},
                                                  {"long-calls", LongCalls},
                                                  {"long-pauses", LongPauses},
                                                  {"short-loops", ShortLoops},
                                                  {"forks", Forks},
                                                  {"loops", Loops},
                                                  {"pair", PairCost},
                                                  {"busy", Busy},
                                                  {"relay", Relay},
                                                  {"crowd", Crowd},
                                                  {"closes", ClosesEverything},
                                                  {"main-ends", MainEndsFirst},
                                                  {"closes-later", ClosesLater},
                                                  {"closes-first", ClosesFirst},
                                                  {"filters-first", FiltersFirst},
                                                  {"filters-at-once", FiltersAtOnce},
                                                  {"unloads", UnloadsAPlugin},
                                                  {"destructor", CallsInAKeysDestructor},
                                                  {"many-regions", ManyRegions},
                                                  {"many-threads", ManyThreads},
                                                  {"recursion", Recursion},
                                                  {"brief", BriefThreads}};
  if (argc == 3) {  // "pages N" or "threads N", for `stat`, which waits for the end.
    const int count = std::stoi(argv[2]);
    if (std::string(argv[1]) == "threads") OneCallInEachThread(count);
    if (std::string(argv[1]) == "pages") Worker("pages").Do([&] { TouchNewPages(count); });
    return 0;
  }
  if (argc != 2) return 1;
  jobs.at(argv[1])();
  std::cout << "done" << std::endl;
  ::pause();
}
