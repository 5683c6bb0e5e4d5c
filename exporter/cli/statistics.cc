#include "exporter/cli/statistics.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "exporter/cli/instance_names.h"
#include "pmu/base/text.h"

namespace exporter {
namespace {

using Tone = Style::Tone;

std::string WithPrefix(double value) {
  static constexpr std::array kPrefixes = {"p", "n", "u", "m", "", "k", "M", "G", "T", "P"};
  // The prefix is that of the rounded value, so that 999,970,000 is 1G and not 1000M.
  const double size = std::abs(value) / 0.99995;
  const int step = std::clamp(static_cast<int>(std::floor(std::log10(size) / 3)), -4, 5);
  return absl::StrFormat("%.4g%s", value / std::pow(1000.0, step), kPrefixes.at(step + 4));
}

std::string MetricCell(const Json& value, bool is_percent) {
  const double size = std::abs(value.get<double>());
  // A value that rounds to zero is shown without a minus sign.
  const double number = size == 0 || (is_percent && size < 0.0005) ? 0 : value.get<double>();
  if (is_percent) return absl::StrFormat("%.1f%%", number * 100);
  if (size >= 1e7 || (size > 0 && size < 1e-3)) return WithPrefix(number);
  if (size >= 1e4) return absl::StrFormat("%.0f", number);
  return absl::StrFormat("%.*f", size > 0 && size < 0.1 ? 4 : 2, number);
}

std::string CountCell(const Json& value) {
  if (value.is_number_unsigned()) return absl::StrCat(value.get<std::uint64_t>());
  const double number = value;
  return number == std::floor(number) ? absl::StrFormat("%.0f", number) : MetricCell(value, false);
}

// For the means of `stat -r`.
std::string SpreadText(const Json& spread) {
  return spread.is_number() ? absl::StrFormat(" ±%.1f%%", 100 * spread.get<double>()) : "";
}

std::string SpreadIn(const Json& row, const char* key, std::size_t column) {
  return row.contains(key) ? SpreadText(row[key][column]) : "";
}

// How many CPUs each workload of a target has used, by its labels. Other instances keep their
// order.
std::map<Json, double> BusynessOf(const Json& target) {
  std::map<Json, double> busyness;
  if (target["scope"] != "cgroup" && target["scope"] != "process") return busyness;
  for (const Json& bundle : target["bundles"]) {
    for (const Json& table : bundle["tables"]) {
      const Json& counters = table["counters"];
      const std::size_t used =
          std::ranges::find_if(
              counters, [](const Json& counter) { return counter["name"] == "used_seconds"; }) -
          counters.begin();
      for (const Json& row : table["rows"]) {
        // A bundle's groups are enabled for a workload only while it runs.
        const bool has_used = used < counters.size() && !row["counts"][used].is_null();
        const double time = has_used ? row["counts"][used] : row["enabled_seconds"];
        double& most = busyness[row["labels"]];
        if (row["seconds"] > 0) most = std::max(most, time / row["seconds"].get<double>());
      }
    }
  }
  return busyness;
}

// Merges a bundle's tables, one for each kind of core or unit, into one table for the terminal.
class BundleTable {
 public:
  BundleTable(const Json& target, const Json& bundle, Json explanations, bool all_counters)
      : scope_(target["scope"]),
        names_(target),
        busyness_(BusynessOf(target)),
        explanations_(std::move(explanations)) {
    for (const Json& table : bundle["tables"]) {
      for (const Json& row : table["rows"]) AddRow(table, row);
    }
    for (const Json& metric : bundle.value("left_out", Json::array())) {
      const std::string cores = TextIn(metric, "core_type");
      const std::string title =
          TextIn(metric, "title") + (cores.empty() ? "" : " on " + cores + " cores");
      absent_[TextIn(metric, "reason")].emplace(cores.empty() ? KeyOfMetric(metric) : title, title);
    }
    const bool has_metric =
        std::ranges::any_of(columns_, [](const Column& c) { return c.kind == Kind::kMetric; });
    std::erase_if(columns_, [&](const Column& column) {
      return column.kind == Kind::kHidden && has_metric && !all_counters;
    });
    explains_all_ = all_counters || !has_metric;
    std::ranges::stable_sort(columns_, [](const Column& a, const Column& b) {
      return std::pair(a.kind, a.position) < std::pair(b.kind, b.position);
    });
    std::ranges::stable_sort(rows_, [](const Line& a, const Line& b) {
      if (a.has_ended != b.has_ended) return b.has_ended;
      if (a.busyness != b.busyness) return a.busyness > b.busyness;
      const int order = ::strverscmp(a.instance.c_str(), b.instance.c_str());
      return order != 0 ? order < 0 : ::strverscmp(a.region.c_str(), b.region.c_str()) < 0;
    });
  }

  std::string Render(const Style& style) const {
    static const std::map<std::string, std::string> kFirstHeadings = {
        {"cpu", "CPU"},     {"thread", "Thread"}, {"cgroup", "Cgroup"},
        {"uncore", "Unit"}, {"region", "Region"}, {"process", "Process"}};
    std::vector<TextTable::Column> headings = {{kFirstHeadings.at(scope_)}};
    for (const Column& column : columns_)
      headings.push_back(
          {column.title, column.kind != Kind::kCulprits && column.kind != Kind::kVerdict});
    headings.push_back({""});
    TextTable table(headings);
    const std::string* thread = nullptr;
    bool is_any_marked = false;
    for (const Line& line : rows_) {
      if (!line.region.empty() && (thread == nullptr || *thread != line.instance))
        table.Add({line.instance});
      thread = &line.instance;
      std::vector<std::string> cells = {(line.region.empty() ? line.instance : "  " + line.region) +
                                        line.cores + (line.has_ended ? " (ended)" : "")};
      for (const Column& column : columns_) {
        const auto cell = line.cells.find(column.key);
        cells.push_back(cell != line.cells.end() ? cell->second : "-");
      }
      cells.push_back(line.mark);
      is_any_marked |= !line.mark.empty();
      table.Add(std::move(cells), line.mark.empty() ? Tone::kPlain : Tone::kWarning);
    }
    return table.Render(style) + (is_any_marked ? "* Multiplexed or sampled: the row is an "
                                                  "estimate, counted for this share of the time.\n"
                                                : "");
  }

  // A line for each reason why a cell is "-". A figure without any value has no column. Its reason
  // is given only on request, or if no metric has a value, since most hosts have no packets.
  std::string RenderReasons(const Style& style) const {
    std::string text;
    for (const auto& [reason, columns] : absent_) {
      std::vector<std::string> titles;
      bool has_dashes = false;
      for (const auto& [key, title] : columns) {
        has_dashes |= HasColumn(key);
        if (explains_all_ || HasColumn(key)) titles.push_back(title);
      }
      if (titles.empty()) continue;
      text += style.Paragraph(absl::StrCat("No value for ", pmu::JoinWords(titles, "or"),
                                           has_dashes ? " in some rows" : "", ": ", reason),
                              0, Tone::kFaint);
    }
    for (const std::string& why : declined_) {
      text += style.Paragraph(
          absl::StrCat("No verdict", rows_.size() > 1 ? " in some rows: " : ": ", why), 0,
          Tone::kFaint);
    }
    return text;
  }

  bool empty() const { return columns_.empty(); }

  std::string TimeCovered(int repeats) const {
    if (repeats == 1) return absl::StrFormat(", over %.*f s", seconds_ < 0.1 ? 3 : 1, seconds_);
    return absl::StrFormat(", over %.3f s%s, the mean of %d runs", seconds_,
                           SpreadText(spread_of_seconds_), repeats);
  }

 private:
  enum class Kind { kVerdict, kPackets, kCounter, kHidden, kMetric, kCulprits };
  struct Column {
    std::string key;
    std::string title;
    Kind kind;
    std::size_t position;
  };
  struct Line {
    std::string instance;
    std::string region;
    std::string cores;
    std::string mark;
    double busyness = 0;
    bool has_ended = false;
    std::map<std::string, std::string> cells;
  };

  static std::string KeyOfMetric(const Json& metric) {
    return TextIn(metric, "name") + " " + TextIn(metric, "label_value");
  }

  void NoteAbsent(const std::string& key, const std::string& title, const std::string& cause) {
    absent_[explanations_.value(cause, cause)].emplace(key, title);
  }

  bool HasColumn(const std::string& key) const {
    return std::ranges::any_of(columns_, [&](const Column& column) { return column.key == key; });
  }

  void AddRow(const Json& table, const Json& row) {
    Line line{.instance = names_.Of(row["labels"]), .region = TextIn(row["labels"], "code_region")};
    // A command that `stat` has run is alone, and has always ended.
    if (busyness_.size() > 1) {
      line.busyness = busyness_.at(row["labels"]);
      line.has_ended = row["instances"] == 0;
    }
    if (const std::string cores = TextIn(table, "core_type"); !cores.empty())
      line.cores = " (" + cores + ")";
    const double enabled = row["enabled_seconds"];
    const double running = row["running_seconds"];
    if (running < 0.995 * enabled) line.mark = absl::StrFormat("* %.0f%%", 100 * running / enabled);
    if (row["seconds"] > seconds_) spread_of_seconds_ = row.value("seconds_spread", Json());
    seconds_ = std::max<double>(seconds_, row["seconds"]);
    const auto put = [&](Column column, std::string cell) {
      line.cells[column.key] = std::move(cell);
      if (!HasColumn(column.key)) columns_.push_back(std::move(column));
    };
    if (row.contains("verdict")) {
      const std::string summary = row["verdict"]["summary"];
      put({" verdict", "Verdict", Kind::kVerdict, 0}, summary.empty() ? "-" : summary);
      if (const std::string why = row["verdict"]["declined"]; !why.empty()) declined_.insert(why);
    }
    if (!row["calls"].is_null())
      put({"calls", "Calls", Kind::kPackets, 0}, CountCell(row["calls"]));
    const Json& metrics = table["metrics"];
    const bool needs_packets =
        !line.region.empty() || std::ranges::any_of(metrics, [](const Json& metric) {
          return metric["per_packet"] == true;
        });
    if (needs_packets && !row["packets"].is_null())
      put({"packets", "Packets", Kind::kPackets, 1}, CountCell(row["packets"]));
    for (std::size_t i = 0; i < row["counts"].size(); ++i) {
      const Json& counter = table["counters"][i];
      if (row["counts"][i].is_null()) {
        NoteAbsent(counter["name"], counter["title"], row["count_reasons"][i]);
        continue;
      }
      put({counter["name"], counter["title"], counter["featured"] ? Kind::kCounter : Kind::kHidden,
           i},
          CountCell(row["counts"][i]) + SpreadIn(row, "count_spreads", i));
      if (counter["has_culprits"] != true) continue;
      const std::string name = counter["name"];
      put({name + " culprits", "Culprits", Kind::kCulprits, i},
          names_.OfCulprits(row.value("culprits", Json::object()).value(name, Json())));
    }
    for (std::size_t i = 0; i < row["values"].size(); ++i) {
      const Json& metric = table["metrics"][i];
      const std::string key = KeyOfMetric(metric);
      if (!row["values"][i].is_null()) {
        put({key, metric["title"], Kind::kMetric, i},
            MetricCell(row["values"][i], metric["percent"]) + SpreadIn(row, "value_spreads", i));
      } else {
        NoteAbsent(key, metric["title"], row["value_reasons"][i]);
      }
    }
    rows_.push_back(std::move(line));
  }

  const std::string scope_;
  const InstanceNames names_;
  const std::map<Json, double> busyness_;
  const Json explanations_;  // By cause.
  std::vector<Column> columns_;
  std::vector<Line> rows_;
  double seconds_ = 0;
  Json spread_of_seconds_;
  std::set<std::string> declined_;
  std::map<std::string, std::map<std::string, std::string>> absent_;  // Titles, by reason and key.
  bool explains_all_ = false;
};

std::string StatusLine(const Json& bundle) {
  return absl::StrCat(TextIn(bundle, "status"), TextIn(bundle, "message").empty() ? "" : ": ",
                      TextIn(bundle, "message"));
}

std::string PacketSourceLine(const Json& target, const Style& style) {
  const Json& source = target["packet_source"];
  if (source.is_null() || TextIn(source, "message").empty()) return "";
  return style.Paragraph(
      absl::StrCat("Packets of ", TextIn(target, "name"), ": ", TextIn(source, "message")), 0,
      Tone::kWarning);
}

std::string RefusedReloadLines(const Json& status, const Style& style) {
  const std::string error = TextIn(status.value("last_reload", Json()), "error");
  if (error.empty()) return "";
  return style.Paragraph("The last reload was refused, so the old files stay in force:\n" + error,
                         0, Tone::kWarning);
}

}  // namespace

std::string RenderStatistics(const Json& status, const Style& style, bool all_counters) {
  std::vector<std::string> blocks;
  for (const Json& target : status["targets"]) {
    for (const Json& bundle : target["bundles"]) {
      const BundleTable table(target, bundle, status.value("reasons", Json::object()),
                              all_counters);
      std::string block = style.Paragraph(TextIn(bundle, "description"), 0, Tone::kHeading);
      const std::string where =
          absl::StrCat(TextIn(bundle, "name"), " on ", TextIn(target, "name"),
                       table.empty() ? "" : table.TimeCovered(status.value("repeats", 1)));
      const bool is_plain = bundle["status"] == "ok";
      absl::StrAppend(&block,
                      style.Paint(is_plain ? where : where + ": " + StatusLine(bundle),
                                  is_plain ? Tone::kFaint : Tone::kWarning),
                      "\n");
      if (!table.empty()) {
        absl::StrAppend(&block, table.Render(style), table.RenderReasons(style),
                        style.Paragraph(TextIn(bundle, "footer"), 0, Tone::kFaint));
      } else if (bundle["up"] == true) {
        block += table.RenderReasons(style);
      }
      blocks.push_back(std::move(block));
    }
    if (std::string line = PacketSourceLine(target, style); !line.empty())
      blocks.push_back(std::move(line));
  }
  if (std::string lines = RefusedReloadLines(status, style); !lines.empty())
    blocks.push_back(std::move(lines));
  return absl::StrJoin(blocks, "\n");
}

std::string RenderActiveBundles(const Json& status, const Style& style) {
  TextTable table({{"Target"}, {"Scope"}, {"Bundle"}, {"Status"}, {"Events"}});
  std::string reasons;
  for (const Json& target : status["targets"]) {
    for (const Json& bundle : target["bundles"]) {
      std::vector<std::string> events;
      for (const Json& part : bundle["tables"]) {
        for (const Json& counter : part["counters"]) {
          if (!pmu::Contains(events, TextIn(counter, "event"))) events.push_back(counter["event"]);
        }
      }
      table.Add({target["name"], target["scope"], bundle["name"], bundle["status"],
                 absl::StrJoin(events, " ")},
                bundle["up"] ? Tone::kPlain : Tone::kFaint);
      if (bundle["status"] == "ok" || bundle["status"] == "stopped") continue;
      reasons += style.Paint(absl::StrCat(TextIn(bundle, "name"), " on ", TextIn(target, "name"),
                                          ": ", StatusLine(bundle)),
                             Tone::kWarning) +
                 "\n";
    }
    reasons += PacketSourceLine(target, style);
  }
  reasons += RefusedReloadLines(status, style);
  return absl::StrCat(table.Render(style), reasons.empty() ? "" : "\n", reasons);
}

}  // namespace exporter
