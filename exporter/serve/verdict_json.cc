#include "exporter/serve/verdict_json.h"

#include "absl/strings/str_cat.h"
#include "pmu/base/text.h"

namespace exporter {
namespace {

Json DescribeStep(const Verdict::Step& step) {
  const Share& share = step.share;
  return {{"name", share.name()},
          {"level", step.level},
          {"share", share.value},
          {"share_of", share.category().share_of},
          {"reason", std::isnan(share.value) ? std::string(share.why_absent) : ""},
          {"threshold", share.planned->threshold},
          {"threshold_by", share.planned->threshold_by},
          {"stands_out", step.is_over},
          {"help", share.category().help},
          {"remedy", share.category().remedy},
          {"sample", share.planned->sample}};
}

// Only a share of slots or cycles is a share of the time.
Json DescribeCost(const Finding& finding) {
  const std::vector<Share>& path = finding.verdict.path;
  for (auto share = path.rbegin(); share != path.rend() && finding.cost_per_packet > 0; ++share) {
    if (share->category().share_of != "slots" && share->category().share_of != "cycles") continue;
    return {{"category", share->name()},
            {"part", share->value * finding.cost_per_packet},
            {"whole", finding.cost_per_packet},
            {"unit", finding.cost_unit}};
  }
  return nullptr;
}

// What is amiss with the bundles that count.
std::vector<std::string> NotesOn(const TargetReport& target) {
  std::vector<std::string> notes;
  for (const BundleReport& report : target.bundles) {
    if (report.status == pmu::BundleStatus::kOk || report.bundle->categories.empty()) continue;
    if (!pmu::Counts(report.status) && report.bundle->HasChildrenOf("")) continue;
    notes.push_back(absl::StrCat(report.bundle->name, " is ", pmu::StatusName(report.status), ": ",
                                 report.message));
  }
  return notes;
}

}  // namespace

Json BriefVerdict(const Verdict& verdict) {
  return {{"path", pmu::Mapped(verdict.path, &Share::name)},
          {"tied", pmu::Mapped(verdict.tied, &Share::name)},
          {"declined", verdict.declined},
          {"first", pmu::Mapped(verdict.first, &Share::name)},
          {"summary", verdict.Summary()}};
}

Json DetailedVerdicts(const TargetReport& target, const std::vector<Finding>& findings) {
  const std::vector<Finding> none = {
      {.labels = MakeLabels({}), .verdict = {.declined = WhyNoTree(target)}}};
  const std::vector<std::string> notes = NotesOn(target);
  Json list = Json::array();
  for (const Finding& finding : findings.empty() ? none : findings) {
    Json& entry = list.emplace_back(BriefVerdict(finding.verdict));
    entry.update({{"stopped", finding.verdict.stopped},
                  {"labels", Json::object()},
                  {"core_type", finding.core_type},
                  {"cpus", finding.cpus},
                  {"work_share", finding.work_share},
                  {"per_packet", DescribeCost(finding)},
                  {"categories", pmu::Mapped(finding.verdict.steps, DescribeStep)},
                  {"notes", notes}});
    for (const auto& [name, value] : finding.labels->pairs) entry["labels"][name] = value;
  }
  return list;
}

}  // namespace exporter
