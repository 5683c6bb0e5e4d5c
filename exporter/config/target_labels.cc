#include "absl/strings/str_cat.h"
#include "exporter/config/names.h"
#include "exporter/config/target_config.h"
#include "pmu/base/status.h"
#include "pmu/base/text.h"

namespace exporter {
namespace {

bool IsLabelOfMetric(const std::string& name, const Bundle& bundle) {
  return std::ranges::any_of(bundle.metrics,
                             [&](const Metric& metric) { return metric.label == name; });
}

// Why the target cannot add a label of this name. Empty if it can.
std::string LabelFault(const std::string& name, const TargetConfig& target) {
  static const std::vector<std::string> kOfAllScopes = {"target", "bundle",  "mode", "core_type",
                                                        "status", "state",   "job",  "instance",
                                                        "le",     "quantile"};
  if (std::string fault = SpellingFault(name); !fault.empty()) return fault;
  if (pmu::Contains(kOfAllScopes, name) || pmu::Contains(LabelsOfScope(target.kind->scope), name))
    return "collides with a built-in label; rename it";
  if (AddsLabel(target, name)) return "collides with another label of this target; rename one";
  for (const auto& bundle : target.bundles) {
    if (!IsLabelOfMetric(name, *bundle)) continue;
    return absl::StrCat("collides with a label of the bundle ", pmu::Quoted(bundle->name),
                        "; rename it");
  }
  return "";
}

void ReadNamedGroups(YamlReader& reader, const Node& selector, TargetConfig& target) {
  ThreadSelector& threads = target.threads;
  for (const auto& [key, pattern] : {std::pair{"process", &threads.process},
                                     {"thread", &threads.thread},
                                     {"cmdline", &threads.cmdline}}) {
    for (const std::string& name : pattern->GroupNames()) {
      const std::string fault = LabelFault(name, target);
      if (fault.empty()) {
        threads.labels.push_back(name);
        continue;
      }
      const std::string message = absl::StrCat("the named group ", pmu::Quoted(name), " ", fault);
      // Files of format version 1 may have any named group in these selectors, and must still load.
      if (target.kind->FollowsThreads()) {
        reader.WarnOfDeadSelector(*selector.Find(key), message);
      } else {
        reader.Fail(*selector.Find(key), message);
      }
    }
  }
}

}  // namespace

bool AddsLabel(const TargetConfig& target, const std::string& name) {
  return pmu::Contains(target.threads.labels, name) ||
         std::ranges::any_of(target.labels, [&](const auto& label) { return label.first == name; });
}

void ReadTargetLabels(YamlReader& reader, const Node& node, TargetConfig& target) {
  constexpr std::size_t kMostLabels = 32;
  if (const Node* selector = node.Find(target.kind->key))
    ReadNamedGroups(reader, *selector, target);
  for (const auto& [key, value] : reader.Entries(node.Find("labels"))) {
    if (!reader.NextPart()) return;
    if (target.labels.size() == kMostLabels)
      return reader.Fail(*key, "more than ", kMostLabels, " labels; drop some");
    if (const std::string fault = LabelFault(key->text, target); !fault.empty())
      reader.Fail(*key, "the label ", pmu::Quoted(key->text), " ", fault);
    const std::string text = reader.Text(value.get());
    if (text.empty() || text.size() > kLongestLabelValue) {
      reader.Fail(*key, "a label's value must be 1 to ", kLongestLabelValue,
                  " bytes; write it like team: net");
    }
    target.labels.emplace_back(key->text, text);
  }
}

absl::Status CheckLabels(const Bundle& bundle, const TargetConfig& target) {
  for (const Metric& metric : bundle.metrics) {
    if (!AddsLabel(target, metric.label)) continue;
    return pmu::Invalid("the label ", pmu::Quoted(metric.label), " of the bundle ",
                        pmu::Quoted(bundle.name), " collides with a label of the target ",
                        pmu::Quoted(target.name), "; rename one");
  }
  return absl::OkStatus();
}

}  // namespace exporter
