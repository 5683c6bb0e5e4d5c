#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <atomic>

#include "exporter/bpf/charging/tracker.h"
#include "exporter/discover/cgroups/cgroup_labels.h"
#include "exporter/discover/cgroups/cgroup_tree.h"
#include "pmu/base/text.h"

namespace exporter {
namespace {

Reason NoRoom() {
  return {Cause::kBpfLimit,
          "a BPF map was full, or a new cgroup's name has over 262 bytes. The affected "
          "cgroups are counted from the next round of discovery. To keep the map from "
          "filling, raise max_instances or shorten discovery_interval"};
}

// Walks the tree once, and gives a row to each selected cgroup and to each on the way to one. From
// then on the program gives a row to every new child of those, and sends a note of it. So a cgroup
// is counted before the exporter knows whether it is selected, and the tree is never walked again.
class CgroupTracker final : public Tracker {
 public:
  CgroupTracker(std::unique_ptr<ChargeProgram> program, CgroupGlobs globs, std::string root,
                std::size_t most_rows)
      : Tracker(std::move(program)),
        globs_(std::move(globs)),
        root_(std::move(root)),
        most_rows_(most_rows) {}

  Findings Scan(const Round& /*round*/) override {
    if (has_walked_) {
      // The program tells nothing of the cgroups in a folder that the walk could not list.
      needs_replacing_ =
          needs_replacing_ || std::ranges::any_of(unreadable_, [](const std::string& folder) {
            return ::access(folder.c_str(), R_OK) == 0 || errno == ENOENT;
          });
      return {};
    }
    has_walked_ = true;
    auto walked = std::make_shared<std::vector<Found>>();
    unreadable_ = globs_.Walk(root_, [&](std::uint64_t id, const CgroupPlace& place) {
      walked->push_back({id, place, program().AddRow(id), LabelsIfSelected(place)});
    });
    std::ranges::sort(*walked,
                      [](const Found& a, const Found& b) { return a.place.path < b.place.path; });
    return {true, [this, walked, unlisted = UnlistedCgroups(unreadable_)](Sink& sink) {
              followed_at_ = sink.at.now;
              unlisted_ = unlisted;
              for (Found& found : *walked) Add(std::move(found), sink.at.now);
            }};
  }

  void Follow(Sink& sink) override {
    const pmu::Nanos now = sink.at.now;
    program().TakeNotes([&](const CgroupNote& note) { Take(note, now); });
    followed_at_ = now;
    const CpuStates states = program().ReadCpus();
    const bool has_lost_notes = states.Sum(&ChargeCpu::overflows) > 0;
    missing_ = std::max<std::size_t>(missing_, has_lost_notes ? 1 : 0);
    if (missing_ > 0 || instances().rows() > most_rows_) needs_replacing_ = true;
    sink.AddGaps({NoRoom(), missing_ - told_missing_});
    told_missing_ = missing_;
    const std::uint64_t too_deep = states.Sum(&ChargeCpu::too_deep);
    if (too_deep == too_deep_) return;
    too_deep_ = too_deep;
    sink.AddGaps({{Cause::kBpfLimit, "BPF follows cgroups only in the top ", int{kChargeDeepest},
                   " levels of the hierarchy, and the target's globs reach deeper. "
                   "Set method: events on the target"},
                  1});
  }

  Reasons LeftOut() const override {
    Reasons left_out = unlisted_;
    if (missing_ > 0) left_out.Add(NoRoom(), missing_);
    if (instances().empty()) left_out.Add(globs_.NoMatch(root_), 0);
    return left_out;
  }

  bool needs_replacing() const override { return needs_replacing_; }

 private:
  struct Found {
    RowKey id = 0;
    CgroupPlace place;
    bool has_row = false;
    std::shared_ptr<const Labels> labels;  // Null unless it is selected.
  };

  // A cgroup that has a row.
  struct Node {
    std::unique_ptr<CgroupPlace> place;  // Null unless cgroups below it may be selected.
    RowKey instance = 0;                 // The selected cgroup that it is, or is below.
  };

  static std::shared_ptr<const Labels> LabelsIfSelected(const CgroupPlace& place) {
    return place.IsSelected() ? MakeLabels(CgroupLabels(place.path)) : nullptr;
  }

  void Add(Found found, pmu::Nanos since) {
    if (!found.has_row) {
      ++missing_;
    } else if (found.labels != nullptr) {
      nodes_[found.id].instance = found.id;
      instances().Add(found.id, std::move(found.labels), 0, since);
    } else {
      nodes_[found.id].place = std::make_unique<CgroupPlace>(std::move(found.place));
      instances().AddRow(found.id, 0);
    }
  }

  void Take(const CgroupNote& note, pmu::Nanos now) {
    if (note.change == kCgroupRemoved && nodes_.erase(note.id) > 0) instances().EndRow(note.id);
    const auto parent = nodes_.find(note.parent);
    if (note.change == kCgroupRemoved || parent == nodes_.end()) return;
    const CgroupPlace* const above = parent->second.place.get();
    const RowKey instance = parent->second.instance;
    if (note.change == kCgroupRenamed) {
      if (above != nullptr) needs_replacing_ = true;
      return;
    }
    if (nodes_.contains(note.id)) return;  // The walk has found it too.
    if (above != nullptr) {
      const std::string name = note.name;
      CgroupPlace place = above->Below(name);
      const bool is_name_cut = name.size() + 1 == sizeof note.name;
      if (!place.IsLeftOut() || is_name_cut) {
        // The clock of a time namespace has an offset from the kernel's.
        const pmu::Nanos since = std::clamp(pmu::Nanos(note.time), followed_at_.value_or(now), now);
        std::shared_ptr<const Labels> labels = LabelsIfSelected(place);
        return Add(
            {note.id, std::move(place), note.has_row != 0 && !is_name_cut, std::move(labels)},
            since);
      }
    }
    if (note.has_row == 0) return;  // The program charges the nearest cgroup above it instead.
    nodes_[note.id].instance = instance;
    instances().AddRow(note.id, instance);
  }

  const CgroupGlobs globs_;
  const std::string root_;
  const std::size_t
      most_rows_;  // With more, the map is replaced by a larger one before it is full.
  std::atomic<bool> needs_replacing_ = false;

  // To scan with.
  bool has_walked_ = false;
  std::vector<std::string> unreadable_;

  // To read with.
  std::unordered_map<RowKey, Node> nodes_;
  std::optional<pmu::Nanos> followed_at_;
  Reasons unlisted_;
  std::size_t missing_ = 0;  // Those that have got no row.
  std::size_t told_missing_ = 0;
  std::uint64_t too_deep_ = 0;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Tracker>> TrackCgroups(const Round& round, RowFormat format) {
  PMU_ASSIGN_OR_RETURN(const std::string root, FindCgroupRoot(round.host.roots()));
  struct statfs file_system {};
  ::statfs(root.c_str(), &file_system);
  if (file_system.f_type != CGROUP2_SUPER_MAGIC && file_system.f_type != CGROUP_SUPER_MAGIC) {
    return Reason(Cause::kNoCgroupFs, pmu::Quoted(root),
                  " is not a cgroup file system; check --path.sysfs");
  }
  const TargetConfig& config = round.target.spec->config;
  CgroupGlobs globs(config);
  std::size_t present = 0;
  globs.Walk(root, [&](std::uint64_t, const CgroupPlace&) { ++present; });
  const std::size_t room = std::clamp<std::size_t>(config.max_instances, 1024, 65'536);
  auto program = ChargeProgram::Load(
      file_system.f_type == CGROUP_SUPER_MAGIC ? kChargeCgroupsV1 : kChargeCgroupsV2,
      std::move(format), present + room, round.host.roots());
  PMU_RETURN_IF_ERROR(program.status());
  return std::make_unique<CgroupTracker>(*std::move(program), std::move(globs), root,
                                         present + room / 2);
}

}  // namespace exporter
