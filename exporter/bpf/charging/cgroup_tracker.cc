#include <linux/magic.h>
#include <sys/vfs.h>

#include <atomic>

#include "absl/strings/str_cat.h"
#include "exporter/bpf/charging/tracker.h"
#include "exporter/discover/cgroups/cgroup_labels.h"
#include "exporter/discover/cgroups/cgroup_tree.h"
#include "pmu/base/text.h"

namespace exporter {
namespace {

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

  bool Scan(const DiscoveryRound& /*round*/) override PMU_REQUIRES(change_mutex) {
    if (std::exchange(has_walked_, true)) return false;
    globs_.Walk(root_, [&](std::uint64_t id, const CgroupPlace& place) {
      change_mutex.AssertHeld();
      walked_.push_back({id, place, program().AddRow(id), LabelsIfSelected(place)});
    });
    std::sort(walked_.begin(), walked_.end(),
              [](const Found& a, const Found& b) { return a.place.path < b.place.path; });
    return true;
  }

  void Commit(pmu::Nanos now) override PMU_REQUIRES(change_mutex, scrape_mutex) {
    if (!followed_at_) followed_at_ = now;
    for (Found& found : std::exchange(walked_, {})) Add(std::move(found), now);
  }

  void Follow(Gaps& gaps, pmu::Nanos now) override PMU_REQUIRES(scrape_mutex) {
    program().TakeNotes([&](const CgroupNote& note) {
      scrape_mutex.AssertHeld();
      Take(note, now);
    });
    followed_at_ = now;
    const CpuStates states = program().ReadCpus();
    has_lost_notes_ = states.Sum(&ChargeCpu::overflows) > 0;
    if (has_lost_notes_ || without_row_ > 0 || instances().rows() > most_rows_)
      needs_replacing_ = true;
    if (const std::uint64_t count = states.Sum(&ChargeCpu::too_deep);
        std::exchange(too_deep_, count) != count) {
      gaps.Add(
          {1, pmu::Problem(pmu::BundleStatus::kFdLimit,
                           absl::StrCat("BPF follows cgroups only in the top ", int{kChargeDeepest},
                                        " levels of the hierarchy, and the target's globs reach "
                                        "deeper. Set method: events on the target"))},
          now);
    }
  }

  BundleHealth LeftOut() const override PMU_REQUIRES(scrape_mutex) {
    const std::size_t missing = std::max<std::size_t>(without_row_, has_lost_notes_ ? 1 : 0);
    if (missing == 0)
      return {.problem = instances().empty() ? globs_.NoMatch(root_) : absl::OkStatus()};
    return {.missing = missing,
            .problem = pmu::Problem(
                pmu::BundleStatus::kFdLimit,
                "a BPF map was full, or a new cgroup's name has over 262 bytes. The affected "
                "cgroups are counted from the next round of discovery. To keep the map from "
                "filling, raise max_instances or shorten discovery_interval")};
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

  void Add(Found found, pmu::Nanos since) PMU_REQUIRES(scrape_mutex) {
    if (!found.has_row) {
      ++without_row_;
    } else if (found.labels != nullptr) {
      nodes_[found.id].instance = found.id;
      instances().Add(found.id, std::move(found.labels), since);
    } else {
      nodes_[found.id].place = std::make_unique<CgroupPlace>(std::move(found.place));
      instances().AddRow(found.id, 0);
    }
  }

  void Take(const CgroupNote& note, pmu::Nanos now) PMU_REQUIRES(scrape_mutex) {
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

  bool has_walked_ ABSL_GUARDED_BY(change_mutex) = false;
  std::vector<Found> walked_ ABSL_GUARDED_BY(change_mutex);

  std::unordered_map<RowKey, Node> nodes_ ABSL_GUARDED_BY(scrape_mutex);
  std::optional<pmu::Nanos> followed_at_ ABSL_GUARDED_BY(scrape_mutex);
  std::size_t without_row_ ABSL_GUARDED_BY(scrape_mutex) = 0;
  bool has_lost_notes_ ABSL_GUARDED_BY(scrape_mutex) = false;
  std::uint64_t too_deep_ ABSL_GUARDED_BY(scrape_mutex) = 0;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Tracker>> TrackCgroups(const DiscoveryRound& round,
                                                      RowFormat format) {
  const absl::StatusOr<std::string> root = FindCgroupRoot(round.host.roots());
  PMU_RETURN_IF_ERROR(root.status());
  struct statfs file_system {};
  ::statfs(root->c_str(), &file_system);
  if (file_system.f_type != CGROUP2_SUPER_MAGIC && file_system.f_type != CGROUP_SUPER_MAGIC) {
    return pmu::Problem(
        pmu::BundleStatus::kNoMatch,
        absl::StrCat(pmu::Quoted(*root), " is not a cgroup file system; check --path.sysfs"));
  }
  const TargetConfig& config = round.target.spec->config;
  CgroupGlobs globs(config);
  std::size_t present = 0;
  globs.Walk(*root, [&](std::uint64_t, const CgroupPlace&) { ++present; });
  const std::size_t room = std::clamp<std::size_t>(config.max_instances, 1024, 65'536);
  auto program = ChargeProgram::Load(
      file_system.f_type == CGROUP_SUPER_MAGIC ? kChargeCgroupsV1 : kChargeCgroupsV2,
      std::move(format), present + room, round.host.roots());
  PMU_RETURN_IF_ERROR(program.status());
  return std::make_unique<CgroupTracker>(*std::move(program), std::move(globs), *root,
                                         present + room / 2);
}

}  // namespace exporter
