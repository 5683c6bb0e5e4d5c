#include "exporter/regions/probe_source.h"

#include "exporter/count/instance_set.h"
#include "exporter/regions/region_reader.h"

namespace exporter {
namespace {

using ReadKind = DeltaAccumulator::ReadKind;

class ProbeSource final : public CountSource {
 public:
  // A thread keeps its groups only if it can keep its handover too. The probe maps each event's
  // perf page, and the kernel puts a wrong count offset in a new page if the group has been read.
  explicit ProbeSource(const SourceContext& context)
      : finder_(context.probes), threads_(context.kernel, InstanceSet::Reuse::kAllOrNone) {}

  std::unique_ptr<Change> Prepare(Round& round) override {
    auto change = std::make_unique<ProbeChange>(*this);
    change->descriptors = threads_.Select(finder_.Find(round), round.target);
    return change;
  }

  void Read(Sink& sink) override {
    for (auto& [id, reader] : readers_) reader.Read(sink);
  }

  void AddHealth(const SpecAndLayout& target, TargetHealth& health) const override {
    for (const auto& [id, reader] : readers_) {
      reader.AddHealth(health.instance(), target.spec->starvation);
      health.AddInstance();
    }
    std::ranges::copy(of_ended_threads_, health.instance().begin());
    health.AddInstance();
    health.AddLeftOut(left_out_);
    health.AddLeftOut({{Cause::kNothingSelected,
                        "no selected thread has ended a region yet. Send the program some work"},
                       0});
  }

  void End(Sink& /*sink*/) override {
    for (const auto& [id, reader] : readers_) reader.groups().DisableUnreused();
  }

 private:
  class ProbeChange final : public Change {
   public:
    explicit ProbeChange(ProbeSource& source) : source_(source) {}

    bool Open(const Round& round, std::size_t share) override {
      changes_ = source_.threads_.Update(round, share);
      changes_.gaps.Add(BriefThreadProblem(), changes_.ended_unopened);
      is_retry_ = round.is_retry;
      return true;
    }

    void FreeCounters(Sink& /*sink*/) override { changes_.DisableRetiring(); }

    void Commit(Sink& sink) override {
      source_.left_out_ = changes_.left_out;
      if (!sink.target.layout->groups.empty()) sink.AddGaps(changes_.gaps);
      // Every old reader ends before a new one starts, because a new one may switch the plan of
      // totals that they share.
      for (const auto& groups : changes_.gone) EndForGood(groups->instance().id, sink);
      std::map<Instance::Id, RegionReader::Carryover> carried;
      for (const auto& groups : changes_.replaced) {
        source_.readers_.at(groups->instance().id).Read(sink, ReadKind::kLast);
        carried[groups->instance().id] = Finish(groups->instance().id);
      }
      for (const auto& groups : changes_.started) {
        const Instance& thread = groups->instance();
        const ProbeLink& link = source_.finder_.LinkOf(thread);
        const auto [carryover, is_new] = carried.try_emplace(thread.id);
        if (is_new) {
          // When another thread calls exec, the main thread ends and the caller takes its id and
          // start time. The main thread then seems to be back, under a connection that has closed.
          carryover->second.is_first_handover =
              link.is_newly_announced || !link.client->HasHungUp();
          carryover->second.is_late_start_a_gap =
              sink.target.layout->kind->is_command ||
              sink.HasPublished(thread.labels->text + ",code_region=\"");
        }
        groups->Enable();
        source_.readers_.try_emplace(thread.id, groups, link, source_.PinFor(thread),
                                     std::move(carryover->second), sink);
      }
      for (auto& [id, reader] : source_.readers_) reader.Maintain(is_retry_, sink, retired_);
      std::erase_if(source_.pins_, [](const auto& pin) { return pin.second.use_count() == 1; });
    }

   private:
    void EndForGood(const Instance::Id& id, Sink& sink) {
      RegionReader& reader = source_.readers_.at(id);
      reader.Read(sink, ReadKind::kLast);
      sink.AddGaps({reader.Remains(), 1});
      if (const Reason problem = reader.Abandonment(); !problem.ok())
        source_.finder_.NoteAbandoned(reader.link(), problem);
      if (sink.target.layout->kind->is_command) {
        std::vector<BundleHealth> bundles(sink.target.spec->config.bundles.size());
        reader.AddHealth(bundles, sink.target.spec->starvation);
        source_.of_ended_threads_.resize(bundles.size());
        for (std::size_t i = 0; i < bundles.size(); ++i)
          source_.of_ended_threads_[i].Add(bundles[i]);
      }
      Finish(id);
    }

    RegionReader::Carryover Finish(const Instance::Id& id) {
      RegionReader::Carryover carryover = source_.readers_.extract(id).mapped().Finish();
      retired_.insert(retired_.end(), carryover.handovers.begin(), carryover.handovers.end());
      return carryover;
    }

    ProbeSource& source_;
    InstanceChanges changes_;
    bool is_retry_ = false;
    std::vector<std::shared_ptr<Handover>> retired_;
  };

  // A region's series lasts as long as any thread with its labels, which may yet enter the region.
  std::shared_ptr<const void> PinFor(const Instance& thread) {
    std::shared_ptr<const void>& pin = pins_[thread.labels->text];
    if (pin == nullptr) pin = std::make_shared<const char>();
    return pin;
  }

  // To prepare with. A commit may use them too, as it never runs beside Prepare.
  RegionFinder finder_;
  InstanceSet threads_;

  // To read with.
  std::map<Instance::Id, RegionReader> readers_;
  std::map<std::string, std::shared_ptr<const void>> pins_;  // By the text of a thread's labels.
  Reasons left_out_;
  std::vector<BundleHealth> of_ended_threads_;  // Only for a command.
};

}  // namespace

std::unique_ptr<CountSource> MakeProbeSource(const SourceContext& context) {
  return std::make_unique<ProbeSource>(context);
}

}  // namespace exporter
