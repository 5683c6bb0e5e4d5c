#include "exporter/serve/exposition.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "exporter/serve/text_format.h"
#include "pmu/base/text.h"

namespace exporter {
namespace {

std::string EscapeHelp(absl::string_view help) {
  const std::string one_line = absl::StrReplaceAll(absl::StripAsciiWhitespace(help), {{"\n", " "}});
  return absl::StrReplaceAll(pmu::Printable(one_line), {{"\\", "\\\\"}});
}

std::string ModeLabel(pmu::Modes modes) {
  if (modes == pmu::Modes::kBoth) return "";
  return LabelText("mode", modes == pmu::Modes::kUser ? "user" : "kernel");
}

// Dividing gives 0.3 for 300,000,000 nanoseconds, where multiplying gives 0.30000000000000004.
double Scaled(std::uint64_t count, double scale) {
  return scale == 1e-9 ? static_cast<double>(count) / 1e9 : static_cast<double>(count) * scale;
}

}  // namespace

std::string ExpositionWriter::Write(const Snapshot& snapshot, std::uint64_t released) {
  std::vector<std::pair<const TargetReport*, const Table*>> tables;
  for (const TargetReport& target : snapshot.targets) {
    for (const BundleReport& bundle : target.bundles) {
      for (const Table& table : bundle.tables) {
        if (!table.rows.empty()) tables.emplace_back(&target, &table);
      }
    }
  }
  if (!std::equal(tables.begin(), tables.end(), plans_.begin(), plans_.end(),
                  [](const auto& table, const auto& plan) { return table.second->plan == plan; })) {
    plans_.clear();
    families_.clear();
    for (const auto& [target, table] : tables) {
      AddColumns(*target, *table->plan, !table->raw_counts.empty());
      plans_.push_back(table->plan);
    }
  }
  if (snapshot.host != host_) {
    host_ = snapshot.host;
    host_text_ = HostFamilies(*host_);
  }

  labels_.resize(tables.size());
  for (std::size_t i = 0; i < tables.size(); ++i) {
    labels_[i].clear();
    for (const Table::Row& row : tables[i].second->rows)
      labels_[i].append(row.labels->text) += '\n';
  }
  std::string text;
  text.reserve(last_size_ + last_size_ / 16 + 4096);
  text += host_text_;
  AppendStateFamilies(snapshot, released, text);
  for (const auto& [name, family] : families_) {
    const std::size_t start = text.size();
    text += family.header;
    for (const Column& column : family.columns)
      WriteColumn(column, *tables[column.table].second, labels_[column.table], released, text);
    if (text.size() == start + family.header.size()) text.resize(start);
  }
  last_size_ = text.size();
  return text;
}

void ExpositionWriter::AddColumns(const TargetReport& target, const BundlePlan& plan,
                                  bool raw_counts) {
  using Kind = Column::Kind;
  const std::string scope =
      plan.extent == BundlePlan::Extent::kTarget ? "target" : ScopeName(target.kind->scope);
  const auto add = [&](Kind kind, std::size_t index, absl::string_view suffix,
                       absl::string_view help, const std::string& labels) {
    const std::string name = absl::StrCat("pmu_", scope, "_", suffix);
    Family& family = families_[name];
    const char* const type = kind == Kind::kMetric ? "gauge" : "counter";
    if (family.header.empty())
      family.header =
          FamilyHeader(name, kind == Kind::kHistogram ? "histogram" : type, EscapeHelp(help));
    family.columns.push_back(
        {plans_.size(), kind, index,
         SeriesStart(name, target.label_text + LabelText("bundle", plan.bundle->name)),
         absl::StrCat(LabelText("core_type", plan.core_type), labels, "} ")});
  };
  for (std::size_t i = 0; i < plan.metrics.size(); ++i) {
    const Metric& metric = *plan.metrics[i].metric;
    add(Kind::kMetric, i, metric.name, HelpOf(metric),
        ModeLabel(plan.metrics[i].modes) + LabelText(metric.label, metric.label_value));
  }
  // A sum's counters would repeat its parts', but the parts may lack the reported ones.
  const bool is_sum = plan.extent != BundlePlan::Extent::kDomain;
  if (!is_sum && plan.HasEnabledTime()) {
    add(Kind::kEnabled, 0, "enabled_seconds_total",
        "Time for which the bundle's events were enabled, whether or not they were being counted.",
        ModeLabel(plan.modes));
    add(Kind::kRunning, 0, "running_seconds_total",
        "Time for which the bundle's events were being counted. Less than the enabled time if they "
        "were multiplexed or sampled.",
        ModeLabel(plan.modes));
  }
  for (std::size_t i = 0; i < plan.counters.size(); ++i) {
    const Counter& counter = plan.Definition(plan.counters[i]);
    const pmu::Event& event = plan.counters[i].event;
    if (is_sum && !event.IsReported()) continue;
    const std::string mode = ModeLabel(event.CountedModes());
    const std::string help =
        counter.help.empty() ? absl::StrCat("Count of ", event.name, ".") : counter.help;
    if (const ReportedEvents::Event* reported = plan.counters[i].reported;
        reported != nullptr && reported->HasParts()) {
      const bool is_histogram = !reported->buckets.empty();
      add(is_histogram ? Kind::kHistogram : Kind::kCulprits, i,
          counter.name + (is_histogram ? "" : "_total"), help, mode);
      continue;
    }
    add(Kind::kCount, i, counter.name + "_total", help, mode);
    if (!raw_counts) continue;
    add(Kind::kRawCount, i, counter.name + "_raw_total",
        absl::StrCat("The kernel's own count of ", event.name, ", unscaled."), mode);
  }
}

void ExpositionWriter::WriteColumn(const Column& column, const Table& table,
                                   std::string_view labels, std::uint64_t released,
                                   std::string& text) {
  using Kind = Column::Kind;
  if (column.kind == Kind::kCulprits) return WriteCulprits(column, table, released, text);
  if (column.kind == Kind::kHistogram) return WriteHistograms(column, table, released, text);
  const BundlePlan& plan = *table.plan;
  for (std::size_t i = 0; i < table.rows.size(); ++i) {
    const Table::Row& row = table.rows[i];
    const std::string_view own_labels = labels.substr(0, labels.find('\n'));
    labels.remove_prefix(own_labels.size() + 1);
    const auto write = [&](auto value) {
      text.append(column.before).append(own_labels).append(column.after);
      AppendValue(value, text);
    };
    if (column.kind == Kind::kEnabled || column.kind == Kind::kRunning) {
      write(
          Scaled((column.kind == Kind::kEnabled ? row.enabled : row.running).AsOf(released), 1e-9));
    } else if (column.kind == Kind::kMetric) {
      const double value = table.metrics[i * plan.metrics.size() + column.index];
      if (!std::isnan(value)) write(value);
    } else if (const std::size_t cell = i * plan.counters.size() + column.index;
               table.count_causes[cell] == Cause::kNone) {
      const Count count = table.counts[cell];
      const double scale = plan.counters[column.index].scale;
      if (column.kind == Kind::kRawCount) {
        write(Count{table.raw_counts[cell], count.birth}.AsOf(released));
      } else if (scale == 1) {
        write(count.AsOf(released));
      } else if (const double value = Scaled(count.AsOf(released), scale); std::isfinite(value)) {
        write(value);
      }
    }
  }
}

void ExpositionWriter::WriteCulprits(const Column& column, const Table& table,
                                     std::uint64_t released, std::string& text) {
  for (const Table::Part& part : table.parts) {
    if (part.counter != column.index) continue;
    absl::StrAppend(&text, column.before, table.rows[part.row].labels->text,
                    LabelText(kCulpritLabel, part.name), column.after);
    AppendValue(Scaled(part.count.AsOf(released), table.plan->counters[column.index].scale), text);
  }
}

void ExpositionWriter::WriteHistograms(const Column& column, const Table& table,
                                       std::uint64_t released, std::string& text) {
  const PlannedCounter& counter = table.plan->counters[column.index];
  const std::vector<std::uint64_t>& bounds = counter.reported->buckets;
  const std::size_t end_of_name = column.before.find('{');
  std::size_t bucket = 0;
  std::uint64_t so_far = 0;
  for (const Table::Part& part : table.parts) {
    if (part.counter != column.index) continue;
    const auto write = [&](const char* suffix, const std::string& bound, auto value) {
      absl::StrAppend(&text, column.before.substr(0, end_of_name), suffix,
                      column.before.substr(end_of_name), table.rows[part.row].labels->text,
                      LabelText("le", bound), column.after);
      AppendValue(value, text);
    };
    const Count sum = table.counts[part.row * table.plan->counters.size() + column.index];
    so_far += Count{part.count.value, sum.birth}.AsOf(released);
    if (bucket < bounds.size()) {
      write("_bucket", absl::StrCat(Scaled(bounds[bucket++], counter.scale)), so_far);
      continue;
    }
    write("_bucket", "+Inf", so_far);
    write("_sum", "", Scaled(sum.AsOf(released), counter.scale));
    write("_count", "", so_far);
    bucket = so_far = 0;
  }
}

}  // namespace exporter
