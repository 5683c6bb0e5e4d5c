#include "exporter/packets/vpp/vpp_packets.h"

namespace exporter {
namespace {

class VppNodes final : public CountSource {
 public:
  explicit VppNodes(const SourceContext& context) : vpp_(context) {}

  // Nodes come and go with the reports, so a commit only has to read one.
  std::unique_ptr<Change> Prepare(Round& round) override {
    struct Reading final : Change {
      explicit Reading(VppNodes& of) : nodes(of) {}
      void Commit(Sink& sink) override { nodes.Read(sink); }
      VppNodes& nodes;
    };
    vpp_.Prepare(round);
    return std::make_unique<Reading>(*this);
  }

  void Read(Sink& sink) override {
    const absl::StatusOr<Report> report = vpp_.Fetch(sink.at.deadline);
    const Reason problem = Reason::Of(report.status(), Cause::kSourceDown);
    const std::optional<std::string> process = vpp_.ProcessName();
    // A VPP that is only slow to answer has the same nodes as a moment ago.
    if (layout_ != sink.target.layout || !process || problem.cause() == Cause::kNoDataplaneCount)
      End(sink);
    layout_ = sink.target.layout;
    left_out_ = {problem, 0};
    received_ = report.ok() ? report->received_by_graph : std::nullopt;
    if (report.ok() && process) FollowNodes(*report, *process, sink);
    PacketSource::Hand(report, sink);
  }

  void AddHealth(const SpecAndLayout& target, TargetHealth& health) const override {
    for (const auto& [key, node] : nodes_) {
      node.counts->AddHealth(health.instance(), target.spec->starvation);
      health.AddInstance();
    }
    health.received_packets = received_;
    health.AddLeftOut(left_out_);
    health.AddLeftOut({{Cause::kNothingSelected,
                        "no graph node has handled a packet yet. VPP publishes its per-node "
                        "counters every 10 s by default"},
                       0});
  }

  void End(Sink& /*sink*/) override { nodes_.clear(); }

 private:
  struct Node {
    std::unique_ptr<Admission::Seat> seat;
    std::unique_ptr<DeltaAccumulator> counts;
  };

  void FollowNodes(const Report& report, const std::string& process, Sink& sink) {
    std::erase_if(nodes_,
                  [&](const auto& node) { return !report.packets.by_key.contains(node.first); });
    for (const auto& [key, row] : report.packets.by_key) {
      if (nodes_.contains(key)) continue;
      const std::size_t slash = key.find('/');
      const Instance instance{.labels = MakeLabels({{"process", process},
                                                    {"thread", key.substr(0, slash)},
                                                    {"code_region", key.substr(slash + 1)}}),
                              .key = key};
      if (auto seat = sink.Admit(instance, left_out_))
        nodes_[key] = {std::move(seat), sink.Start(instance, {})};
    }
  }

  VppPackets vpp_;
  std::shared_ptr<const GroupLayout> layout_;
  std::map<std::string, Node> nodes_;
  Reasons left_out_;
  std::optional<std::uint64_t> received_;
};

}  // namespace

std::unique_ptr<CountSource> MakeVppNodes(const SourceContext& context) {
  return std::make_unique<VppNodes>(context);
}

}  // namespace exporter
