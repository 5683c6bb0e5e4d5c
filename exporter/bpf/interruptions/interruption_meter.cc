#include <array>
#include <cstring>
#include <map>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "exporter/bpf/interruption_events.h"
#include "exporter/bpf/kernel/interruptions_protocol.h"
#include "exporter/bpf/loading/tallies.h"
#include "pmu/base/text.h"
#include "re2/re2.h"

namespace exporter {
namespace {

alignas(8) constexpr unsigned char kInterruptionsObject[] = {
#include "interruptions_object.inc"
};

constexpr std::size_t kMostThreads = 4096;
constexpr std::size_t kMostTallies = 16'384;

std::string NameOf(const Culprit& culprit) {
  static constexpr std::array kSoftirqs = {"HI",       "TIMER",   "NET_TX", "NET_RX",  "BLOCK",
                                           "IRQ_POLL", "TASKLET", "SCHED",  "HRTIMER", "RCU"};
#define PMU_NAME_OF_VECTOR(name, number) "irq:" #name,
  static constexpr std::array kVectors = {FOR_EACH_VECTOR(PMU_NAME_OF_VECTOR)};
#undef PMU_NAME_OF_VECTOR
  if (culprit.kind == kVectorCulprit) return kVectors.at(culprit.number);
  if (culprit.kind == kThrottling) return "throttled";
  if (culprit.kind == kSoftirqCulprit)
    return "softirq:" + (culprit.number < kSoftirqs.size() ? kSoftirqs.at(culprit.number)
                                                           : std::to_string(culprit.number));
  const std::string name =
      pmu::ValidUtf8(std::string(culprit.name, ::strnlen(culprit.name, sizeof culprit.name)));
  if (culprit.kind == kIrqCulprit) return "irq:" + name;
  if (name.empty()) return kOtherCulprits;
  // A task can give itself the name of another kind of culprit.
  static const RE2 kTaken("other|throttled|(irq|softirq|task):.*");
  return RE2::FullMatch(name, kTaken) ? "task:" + name : name;
}

BpfObject::Hook HookOfInterruptions(absl::string_view program) {
  const bool is_everywhere = program == "pmu_switch" || absl::StartsWith(program, "pmu_softirq") ||
                             program == "pmu_irq" || program == "pmu_irq_end";
  return {is_everywhere ? BpfObject::Hook::kAttached : BpfObject::Hook::kAttachedIfThere};
}

// The program books a gap only when the next one begins, which on a quiet CPU may be never.
void BookLastGap(WatchedThread& thread) {
  if (thread.gap_start == 0 || thread.gap_end <= thread.gap_start) return;
  const std::uint64_t length = thread.gap_end - thread.gap_start;
  ++thread.buckets[BucketOfGap(length)];
  thread.gap_time += length;
  thread.unexplained += length - std::min<std::uint64_t>(length, thread.explained);
}

class InterruptionMeter final : public Meter {
 public:
  InterruptionMeter(std::unique_ptr<BpfDescriptors> descriptors, std::unique_ptr<BpfObject> object)
      : descriptors_(std::move(descriptors)),
        object_(std::move(object)),
        threads_(object_->Map("pmu_threads")),
        tallies_(*object_, "pmu_tallies", kMostTallies) {}

  void Refresh(pmu::Nanos /*now*/) override { has_read_tallies_ = false; }

  std::unique_ptr<InstanceMeter> Start(const Instance& thread, DeltaAccumulator& counts) override {
    const auto id = static_cast<std::uint32_t>(thread.id.first);
    const WatchedThread watched{.watch = ++last_watch_};
    const std::uint32_t only = 0;
    if (object_->Set(threads_, &id, &watched, "adding a thread") &&
        object_->Set(object_->Map("pmu_generation"), &only, &last_watch_, "adding a thread"))
      return std::make_unique<OfThread>(*this, id, last_watch_);
    Reason refusal = object_->failure();
    refusal.Update({Cause::kBpfLimit, "interruptions are timed for at most ", kMostThreads,
                    " threads of a target. Select fewer"});
    return MakeRefusedInterruptionMeter(refusal)->Start(thread, counts);
  }

  bool has_failed() const override { return !object_->failure().ok(); }

 private:
  using Culprits = std::map<std::string, std::uint64_t>;

  class OfThread final : public InstanceMeter {
   public:
    OfThread(InterruptionMeter& all, std::uint32_t id, std::uint64_t watch)
        : all_(all), id_(id), last_{.watch = watch} {
      all.unread_[watch];
    }
    ~OfThread() override {
      all_.unread_.erase(last_.watch);
      all_.object_->Remove(all_.threads_, &id_, "removing a thread");
    }

    void Read(DeltaAccumulator& counts) override {
      const WatchedThread thread = ReadThread();
      Culprits culprits = all_.TakeCulprits(last_.watch);
      if (const Reason failure = all_.object_->failure(); !failure.ok()) {
        counts.MarkLack(kInterruptedTime, failure);
        return counts.MarkLack(kGapLengths, failure);
      }
      culprits[kOtherCulprits] += Rise(thread.unexplained, last_.unexplained);
      for (const auto& [name, time] : culprits) {
        counts.AddReported(kInterruptedTime, time);
        counts.AddPart(kInterruptedTime, name, time, /*is_fixed=*/name == kOtherCulprits);
      }
      counts.AddReported(kGapLengths, Rise(thread.gap_time, last_.gap_time));
      for (std::size_t i = 0; i < kGapBuckets; ++i)
        counts.AddPart(kGapLengths, std::to_string(i), Rise(thread.buckets[i], last_.buckets[i]),
                       /*is_fixed=*/true);
    }

   private:
    static std::uint64_t Rise(__u64 value, __u64& last) {
      return value > last ? value - std::exchange(last, value) : 0;
    }

    // The program may be changing the entry, or be about to go on with its last gap. That gap is
    // over if two copies that are a seam apart agree.
    WatchedThread ReadThread() const {
      std::array<WatchedThread, 2> copies{};
      all_.object_->Get(all_.threads_, &id_, copies.data(), "reading a thread");
      const pmu::Nanos until = pmu::TimeOn(CLOCK_MONOTONIC) + pmu::Nanos(2 * kLongestSeam);
      while (copies[0].gap_end != 0 && pmu::TimeOn(CLOCK_MONOTONIC) < until) continue;
      all_.object_->Get(all_.threads_, &id_, &copies[1], "reading a thread");
      if (std::memcmp(copies.data(), &copies[1], sizeof(WatchedThread)) == 0)
        BookLastGap(copies[1]);
      return copies[1];
    }

    InterruptionMeter& all_;
    const std::uint32_t id_;
    WatchedThread last_;
  };

  Culprits TakeCulprits(std::uint64_t watch) {
    if (!has_read_tallies_) {
      has_read_tallies_ = true;
      tallies_.Read([](const Interruption&) { return true; },
                    [&](const Interruption& key, std::uint64_t time) {
                      if (const auto thread = unread_.find(key.watch); thread != unread_.end())
                        thread->second[NameOf(key.culprit)] += time;
                    });
    }
    return std::exchange(unread_[watch], {});
  }

  const std::unique_ptr<BpfDescriptors> descriptors_;
  const std::unique_ptr<BpfObject> object_;
  const int threads_;
  Tallies<Interruption> tallies_;
  bool has_read_tallies_ = false;
  std::uint64_t last_watch_ = 0;
  std::map<std::uint64_t, Culprits> unread_;  // By WatchedThread::watch.
};

}  // namespace

std::unique_ptr<Meter> MakeInterruptionMeter(const Round& round, pmu::DescriptorBudget& kernel) {
  auto descriptors = std::make_unique<BpfDescriptors>(kernel);
  if (const Reason refusal = descriptors->Take(); !refusal.ok())
    return MakeRefusedInterruptionMeter(refusal);
  const InterruptionSettings settings{OwnPidNamespace()};
  absl::StatusOr<std::unique_ptr<BpfObject>> object =
      BpfObject::Load({kInterruptionsObject,
                       std::as_bytes(std::span(&settings, 1)),
                       {{"pmu_threads", kMostThreads}, {"pmu_tallies", kMostTallies}},
                       HookOfInterruptions},
                      round.host.roots());
  if (!object.ok()) return MakeRefusedInterruptionMeter(Reason::Of(object.status()));
  return std::make_unique<InterruptionMeter>(std::move(descriptors), *std::move(object));
}

}  // namespace exporter
