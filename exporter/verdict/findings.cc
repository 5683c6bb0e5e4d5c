#include "exporter/verdict/findings.h"

#include <algorithm>
#include <map>

#include "absl/strings/str_cat.h"
#include "pmu/base/text.h"

namespace exporter {
namespace {

// One row of one table.
struct RowOfTable {
  const Table* table;
  std::size_t index;

  const Table::Row& row() const { return table->rows[index]; }
  const BundlePlan& plan() const { return *table->plan; }
};

struct Figure {
  double value = NAN;
  Cause cause = Cause::kNone;
  double seconds = NAN;
};

Figure FigureIn(const RowOfTable& at, std::size_t metric) {
  const std::size_t cell = at.index * at.plan().metrics.size() + metric;
  return {at.table->metrics[cell], at.table->metric_causes[cell], at.row().seconds};
}

// The rows of one series on one kind of core, with those that cover every kind.
class SeriesRows {
 public:
  SeriesRows(const TargetReport& target, std::vector<RowOfTable> rows, const std::string& core_type)
      : target_(target), rows_(std::move(rows)), core_type_(core_type) {
    std::erase_if(rows_, [&](const RowOfTable& at) {
      return !at.plan().core_type.empty() && at.plan().core_type != core_type;
    });
  }

  Finding Find(const std::string& why_no_tree) const {
    Evidence evidence{.why_no_tree = why_no_tree, .is_sampled = target_.kind->UsesProbe()};
    for (const RowOfTable& at : rows_) AddShares(at, evidence.shares);
    const Figure slots = Named("topdown_slots_per_second");
    evidence.slots = slots.value * slots.seconds;
    const Figure used = BusyCpus();
    evidence.busy_seconds = used.value * used.seconds;
    AddLoad(used.value, evidence);
    Finding finding{.labels = rows_[0].row().labels,
                    .core_type = core_type_,
                    .cpus = std::isnan(used.value) ? 0 : used.value,
                    .verdict = Judge(evidence),
                    .work_share = evidence.work_share};
    for (const auto& [metric, unit] :
         {std::pair{"work_ticks_per_packet", "ticks"}, {"cycles_per_packet", "cycles"}}) {
      if (!std::isnan(finding.cost_per_packet)) break;
      finding.cost_per_packet = Named(metric).value;
      finding.cost_unit = unit;
    }
    return finding;
  }

 private:
  Figure Named(absl::string_view name) const {
    Figure found;
    for (const RowOfTable& at : rows_) {
      for (std::size_t i = 0; i < at.plan().metrics.size() && std::isnan(found.value); ++i) {
        if (at.plan().metrics[i].metric->name == name) found = FigureIn(at, i);
      }
    }
    return found;
  }

  static void AddShares(const RowOfTable& at, std::vector<Share>& shares) {
    if (at.plan().extent != BundlePlan::Extent::kDomain) return;
    for (const PlannedCategory& planned : at.plan().categories) {
      const std::optional<std::size_t> metric = at.plan().MetricOf(planned);
      const auto has_its_name = [&](const Share& other) {
        return other.name() == planned.category->name;
      };
      if (!metric || std::ranges::any_of(shares, has_its_name)) continue;
      const Figure figure = FigureIn(at, *metric);
      const char* const why = InfoOf(figure.cause).explanation;
      const Table::Row& row = at.row();
      const double enabled = at.plan().HasEnabledTime() ? row.enabled_lately : row.seconds;
      shares.push_back({&planned, figure.value, why != nullptr ? why : "It has no figure.", enabled,
                        std::isnan(row.coverage) ? enabled : enabled * row.coverage, figure.cause});
    }
  }

  // The groups of anything but a CPU are enabled only while it runs.
  Figure BusyCpus() const {
    const Figure used = Named("used_cpus");
    const bool roams = !core_type_.empty() && !target_.kind->is_hardware;
    if (!std::isnan(used.value) && !roams) return used;
    for (const RowOfTable& at : rows_) {
      if (at.plan().core_type == core_type_ && !at.plan().parts.empty() && at.row().seconds > 0)
        return {at.row().enabled_lately / at.row().seconds, {}, at.row().seconds};
    }
    return used;
  }

  // A worker that sleeps has a low load too, but then its counts are those of real work.
  void AddLoad(double busy_cpus, Evidence& evidence) const {
    if (target_.kind->has_calls) return;
    const Figure load = Named("load_ratio");
    const Table::Row& row = rows_[0].row();
    if (!std::isnan(load.value)) {
      evidence.work_share = std::min(1.0, load.value * std::max(row.instances, 1) / busy_cpus);
    } else if (target_.kind->scope == Scope::kThread && row.packets == 0) {
      evidence.work_share = 0;
    } else {
      evidence.awaits_load = load.cause == Cause::kAwaitsDataplane;
    }
  }

  const TargetReport& target_;
  std::vector<RowOfTable> rows_;
  const std::string& core_type_;
};

// The kinds of core with rows in the tree, or else that of a row which is told first.
std::set<std::string> CoreTypesToJudge(const std::vector<RowOfTable>& rows) {
  std::set<std::string> in_tree;
  std::set<std::string> outside;
  for (const RowOfTable& at : rows) {
    if (at.plan().extent != BundlePlan::Extent::kDomain || at.plan().categories.empty()) continue;
    (at.plan().bundle->IsInTree() ? in_tree : outside).insert(at.plan().core_type);
  }
  return in_tree.empty() ? outside : in_tree;
}

}  // namespace

std::string WhyNoTree(const TargetReport& target) {
  for (const BundleReport& report : target.bundles) {
    if (!report.bundle->HasChildrenOf("")) continue;
    return absl::StrCat(report.bundle->name, " has the status ", pmu::StatusName(report.status),
                        report.message.empty() ? "" : ": ", report.message, ".");
  }
  return "No bundle with the first level of the top-down tree suits this target.";
}

std::vector<Finding> FindingsOf(const TargetReport& target) {
  std::map<absl::string_view, std::size_t> places;
  std::vector<std::vector<RowOfTable>> by_series;
  for (const BundleReport& report : target.bundles) {
    for (const Table& table : report.tables) {
      for (std::size_t i = 0; i < table.rows.size(); ++i) {
        const auto [place, is_new] = places.try_emplace(table.rows[i].labels->text, places.size());
        if (is_new) by_series.emplace_back();
        by_series[place->second].push_back({&table, i});
      }
    }
  }
  const std::string why_no_tree = WhyNoTree(target);
  std::vector<Finding> findings;
  for (const std::vector<RowOfTable>& rows : by_series) {
    for (const std::string& core_type : CoreTypesToJudge(rows))
      findings.push_back(SeriesRows(target, rows, core_type).Find(why_no_tree));
  }
  std::ranges::stable_sort(findings, std::greater(), &Finding::cpus);
  return findings;
}

}  // namespace exporter
