#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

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

// How many cgroups may appear before the exporter has dealt with them.
std::size_t RoomFor(const TargetConfig& config) {
  return std::clamp<std::size_t>(config.max_instances, 1024, 65'536);
}

// Walks the tree once, and gives a row to each selected cgroup. The program gives one to every new
// child of a cgroup that is on the way to those, and sends a note of it. So a cgroup is counted
// before the exporter knows whether it is selected, and the tree is never walked again.
class CgroupTracker final : public Tracker {
 public:
  CgroupTracker(std::shared_ptr<ChargeAccount> account, const TargetConfig& config)
      : Tracker(std::move(account)),
        globs_(config),
        most_nodes_(this->account().spec().members - RoomFor(config) / 2) {}

  Findings Scan(const Round& /*round*/) override {
    if (has_walked_) {
      // The program tells nothing of the cgroups in a folder that the walk could not list.
      const auto is_readable = [](const std::string& folder) {
        return ::access(folder.c_str(), R_OK) == 0 || errno == ENOENT;
      };
      if (std::ranges::any_of(unreadable_, is_readable)) RequestNewProgram();
      return {};
    }
    has_walked_ = true;
    auto walked = std::make_shared<std::vector<Found>>();
    unreadable_ = globs_.Walk(root(), [&](std::uint64_t id, const CgroupPlace& place) {
      const bool has_room = (!place.IsSelected() || account().AddRow(id)) &&
                            account().SetMember(id, place.IsSelected() ? id : kFollowsChildren);
      walked->push_back({id, place, has_room, LabelsIfSelected(place)});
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
    for (const Note& note : account().TakeNotes()) Take(note, now);
    followed_at_ = now;
    const bool has_lost_notes = account().SumOverSlices(&ChargeSlice::overflows) > 0;
    missing_ = std::max<std::size_t>(missing_, has_lost_notes ? 1 : 0);
    if (missing_ > 0 || nodes_.size() > most_nodes_) RequestNewProgram();
    sink.AddGaps({NoRoom(), missing_ - told_missing_});
    told_missing_ = missing_;
    const std::uint64_t too_deep = account().SumOverSlices(&ChargeSlice::too_deep);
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
    if (instances().empty()) left_out.Add(globs_.NoMatch(root()), 0);
    return left_out;
  }

 private:
  struct Found {
    RowKey id = 0;
    CgroupPlace place;
    bool has_row = false;
    std::shared_ptr<const Labels> labels;  // Null unless it is selected.
  };

  // A cgroup that is among the members.
  struct Node {
    std::unique_ptr<CgroupPlace> place;  // Null unless cgroups below it may be selected.
    RowKey instance = 0;                 // The selected cgroup that it is, or is below.
  };

  static std::shared_ptr<const Labels> LabelsIfSelected(const CgroupPlace& place) {
    return place.IsSelected() ? MakeLabels(CgroupLabels(place.path)) : nullptr;
  }

  const std::string& root() const { return account().spec().cgroup_root; }
  void RequestNewProgram() const { account().program()->needs_replacing = true; }

  void Add(Found found, pmu::Nanos since) {
    if (!found.has_row) {
      ++missing_;
    } else if (found.labels != nullptr) {
      nodes_[found.id].instance = found.id;
      instances().Add(found.id, std::move(found.labels), 0, since);
    } else {
      nodes_[found.id].place = std::make_unique<CgroupPlace>(std::move(found.place));
    }
  }

  void Forget(RowKey id) {
    nodes_.erase(id);
    account().RemoveMember(id);
    instances().EndRow(id);
  }

  void Take(const Note& note, pmu::Nanos now) {
    if (note.change == kCgroupRemoved) return Forget(note.id);
    const auto parent = nodes_.find(note.parent);
    const CgroupPlace* const above = parent != nodes_.end() ? parent->second.place.get() : nullptr;
    if (note.change == kCgroupRenamed && above != nullptr) RequestNewProgram();
    if (note.change == kCgroupRenamed) return;
    if (const auto walked = nodes_.find(note.id); walked != nodes_.end())
      return TellProgram(note.id, walked->second);
    if (above != nullptr) {
      const std::string name = note.text.c_str();
      CgroupPlace place = above->Below(name);
      const bool is_name_cut = name.size() + 1 == kCgroupNameBytes;
      if (place.IsLeftOut() && !is_name_cut) return Forget(note.id);
      // The clock of a time namespace has an offset from the kernel's.
      const pmu::Nanos since = std::clamp(pmu::Nanos(note.time), followed_at_.value_or(now), now);
      std::shared_ptr<const Labels> labels = LabelsIfSelected(place);
      Add({note.id, std::move(place), note.has_row != 0 && !is_name_cut, std::move(labels)}, since);
    } else if (parent != nodes_.end() && note.has_row != 0) {
      nodes_[note.id].instance = parent->second.instance;
      instances().AddRow(note.id, nodes_[note.id].instance);
    }
    // Without a row of its own, a cgroup's work goes to the nearest member above it.
    const auto added = nodes_.find(note.id);
    if (added == nodes_.end()) return Forget(note.id);
    TellProgram(note.id, added->second);
  }

  // Below a selected cgroup the program needs to tell of nothing, and one on the way needs no row.
  void TellProgram(RowKey id, const Node& node) {
    account().SetMember(id, node.instance != 0 ? id : kFollowsChildren);
    if (node.instance == 0) instances().EndRow(id);
  }

  const CgroupGlobs globs_;
  const std::size_t
      most_nodes_;  // With more, the maps are replaced by larger ones before they are full.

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

std::size_t CountSelected(const CgroupGlobs& globs, const std::string& root) {
  std::size_t selected = 0;
  globs.Walk(root, [&](std::uint64_t, const CgroupPlace& place) {
    selected += place.IsSelected() ? 1 : 0;
  });
  return selected;
}

}  // namespace

Reason DescribeCgroups(const Round& round, AccountSpec& spec) {
  const absl::StatusOr<std::string> root = FindCgroupRoot(round.host.roots());
  if (!root.ok()) return Reason::Of(root.status());
  spec.cgroup_root = *root;
  // systemd keeps its units out of version 1's perf_event, and BPF needs no controller.
  const std::string unified = round.host.roots().sys + "/fs/cgroup/unified";
  const CgroupGlobs globs(round.target.spec->config);
  if (*root != unified && CountSelected(globs, unified) > 0 && CountSelected(globs, *root) == 0)
    spec.cgroup_root = unified;
  struct statfs file_system {};
  ::statfs(spec.cgroup_root.c_str(), &file_system);
  spec.subject = file_system.f_type == CGROUP_SUPER_MAGIC ? kChargeCgroupsV1 : kChargeCgroupsV2;
  if (file_system.f_type == CGROUP2_SUPER_MAGIC || file_system.f_type == CGROUP_SUPER_MAGIC)
    return {};
  return {Cause::kNoCgroupFs, pmu::Quoted(*root),
          " is not a cgroup file system; check --path.sysfs"};
}

void MakeRoomForCgroups(const Round& round, AccountSpec& spec) {
  const TargetConfig& config = round.target.spec->config;
  spec.members = RoomFor(config);
  CgroupGlobs(config).Walk(spec.cgroup_root,
                           [&](std::uint64_t, const CgroupPlace&) { ++spec.members; });
  spec.rows = spec.members;
}

std::unique_ptr<Tracker> TrackCgroups(const Round& round, std::shared_ptr<ChargeAccount> account) {
  return std::make_unique<CgroupTracker>(std::move(account), round.target.spec->config);
}

}  // namespace exporter
