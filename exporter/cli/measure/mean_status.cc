#include "exporter/cli/measure/mean_status.h"

#include <algorithm>
#include <cmath>

#include "exporter/recording/estimates.h"

namespace exporter {
namespace {

// The items of the lists of several runs, grouped by a key, in the order of their first sight.
std::vector<std::vector<const Json*>> Grouped(const std::vector<const Json*>& parents,
                                              const char* list, const auto& key_of) {
  std::map<std::string, std::size_t> places;
  std::vector<std::vector<const Json*>> groups;
  for (const Json* parent : parents) {
    for (const Json& item : (*parent)[list]) {
      const auto [place, is_new] = places.try_emplace(key_of(item), groups.size());
      if (is_new) groups.emplace_back();
      groups[place->second].push_back(&item);
    }
  }
  return groups;
}

struct MeanFigure {
  Json value;
  Json spread;
  const Json* absent_in = nullptr;  // A row that lacks the figure, which makes the mean absent.
};

// A run without the row, such as one that never entered a region, adds a zero to `runs`.
MeanFigure MeanOver(const std::vector<const Json*>& rows, std::size_t runs, const auto& figure_of) {
  std::vector<double> values;
  for (const Json* row : rows) {
    if (figure_of(*row).is_null()) return {.absent_in = row};
    values.push_back(figure_of(*row));
  }
  values.resize(std::max(runs, values.size()));
  const Estimate mean = MeanOf(values);
  // A large count stays a whole number.
  const bool is_count = figure_of(*rows[0]).is_number_unsigned() && mean.value >= 100;
  return {is_count ? Json(static_cast<std::uint64_t>(std::round(mean.value))) : Json(mean.value),
          mean.error == 0 ? 0 : mean.error / std::abs(mean.value)};
}

Json MeanRow(const std::vector<const Json*>& rows, std::size_t runs) {
  Json mean = *rows[0];
  for (const char* key : {"seconds", "enabled_seconds", "running_seconds", "calls", "packets"}) {
    const MeanFigure figure = MeanOver(rows, key == std::string("seconds") ? 0 : runs,
                                       [&](const Json& row) -> const Json& { return row[key]; });
    mean[key] = figure.value;
    if (key == std::string("seconds")) mean["seconds_spread"] = figure.spread;
  }
  mean["coverage"] = mean["running_seconds"].get<double>() / mean["enabled_seconds"].get<double>();
  for (const std::string kind : {"count", "value"}) {
    const std::string figures = kind + "s";
    mean[kind + "_spreads"] = Json::array();
    for (std::size_t i = 0; i < (*rows[0])[figures].size(); ++i) {
      const MeanFigure figure =
          MeanOver(rows, kind == "count" ? runs : 0,
                   [&](const Json& row) -> const Json& { return row[figures][i]; });
      mean[figures][i] = figure.value;
      mean[kind + "_spreads"].push_back(figure.spread);
      if (figure.absent_in != nullptr)
        mean[kind + "_reasons"][i] = (*figure.absent_in)[kind + "_reasons"][i];
    }
  }
  const auto has_other_verdict = [&](const Json* row) {
    return row->value("verdict", Json()) != mean.value("verdict", Json());
  };
  if (std::ranges::any_of(rows, has_other_verdict)) {
    mean["verdict"] = {{"path", Json::array()},
                       {"tied", Json::array()},
                       {"declined", "The runs disagree."},
                       {"first", Json::array()},
                       {"summary", ""}};
  }
  return mean;
}

Json MeanBundle(const std::vector<const Json*>& bundles, std::size_t runs) {
  const auto flawed =
      std::ranges::find_if(bundles, [](const Json* one) { return (*one)["status"] != "ok"; });
  Json mean = flawed != bundles.end() ? **flawed : *bundles[0];
  mean["tables"] = Json::array();
  const auto columns_of = [](const Json& table) {
    return JsonText({table["extent"], table["core_type"], table["counters"], table["metrics"]});
  };
  for (const auto& tables : Grouped(bundles, "tables", columns_of)) {
    Json& table = mean["tables"].emplace_back(*tables[0]);
    table["rows"] = Json::array();
    for (const auto& rows :
         Grouped(tables, "rows", [](const Json& row) { return JsonText(row["labels"]); })) {
      // A run in which the bundle did not count says nothing of its counts.
      const bool is_whole = flawed == bundles.end();
      table["rows"].push_back(MeanRow(rows, is_whole ? runs : rows.size()));
    }
  }
  return mean;
}

}  // namespace

Json MeanStatus(const std::vector<Json>& runs) {
  Json mean = runs[0];
  if (runs.size() == 1) return mean;
  mean["repeats"] = runs.size();
  for (std::size_t i = 0; i < mean["targets"].size(); ++i) {
    std::vector<const Json*> targets;
    targets.reserve(runs.size());
    for (const Json& run : runs) targets.push_back(&run["targets"][i]);
    Json& bundles = mean["targets"][i]["bundles"] = Json::array();
    for (const auto& same :
         Grouped(targets, "bundles", [](const Json& bundle) { return TextIn(bundle, "name"); }))
      bundles.push_back(MeanBundle(same, runs.size()));
  }
  return mean;
}

}  // namespace exporter
