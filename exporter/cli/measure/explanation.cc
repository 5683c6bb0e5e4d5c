#include "exporter/cli/measure/explanation.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "exporter/cli/instance_names.h"
#include "pmu/base/text.h"
#include "re2/re2.h"

namespace exporter {
namespace {

using Tone = Style::Tone;

std::string ByName(const char* flags, std::string name) {
  RE2::GlobalReplace(&name, R"([][\\.*+?(){}|^$])", R"(\\\0)");
  return absl::StrCat("\"$(pgrep ", flags, " -d, -- ", ShellWord(name), ")\"");
}

std::string WhatToSample(const Json& labels) {
  if (labels.contains("cpu")) return "-C " + TextIn(labels, "cpu");
  if (labels.contains("cgroup")) return "-a -G " + ShellWord(TextIn(labels, "cgroup"));
  if (labels.contains("tid")) return "-t " + TextIn(labels, "tid");
  if (labels.contains("thread")) return "-t " + ByName("-wx", TextIn(labels, "thread"));
  return "-p " + ByName("-x", TextIn(labels, "process"));
}

const Json& CategoryNamed(const Json& verdict, const Json& name) {
  const Json& categories = verdict["categories"];
  return *std::ranges::find_if(categories, [&](const Json& one) { return one["name"] == name; });
}

// A category without a remedy or an event of its own takes that of the nearest one above it.
std::string DeepestOnPath(const Json& verdict, const char* key, std::string otherwise) {
  for (const Json& name : verdict["path"]) {
    const std::string own = CategoryNamed(verdict, name)[key];
    if (!own.empty()) otherwise = own;
  }
  return otherwise;
}

std::string Percent(double share) { return absl::StrFormat("%.1f%%", 100 * share); }

std::string ShareText(const Json& category) {
  if (category["share"].is_null())
    return TextIn(category, "name") + ", for a time that is not known";
  const std::string whole = category["share_of"];
  return absl::StrCat(TextIn(category, "name"), ", ", Percent(category["share"]),
                      whole.empty() ? "" : " of ", whole);
}

std::string ThresholdText(const Json& category) {
  static const std::map<std::string, std::string> kOwners = {
      {"intel", "Intel's"}, {"amd", "AMD's"}, {"arm", "Arm's"}, {"pmu_exporter", "ours"}};
  const std::string author = category["threshold_by"];
  return absl::StrFormat(
      "%g%%, %s", 100 * category["threshold"].get<double>(),
      kOwners.contains(author) ? kOwners.at(author) : "from the bundle " + author);
}

// The text of one verdict.
class Account {
 public:
  Account(const Json& verdict, const Style& style) : verdict_(verdict), style_(style) {}

  std::string Render(bool tells_why_declined) {
    std::string heading = verdict_["name"];
    if (!verdict_["labels"].empty())
      absl::StrAppendFormat(&heading, ", using %.2f CPUs", verdict_["cpus"].get<double>());
    text_ = style_.Paint(heading, Tone::kHeading) + "\n";
    for (const Json& name : verdict_["first"]) AddCause("Cause", name);
    if (TextIn(verdict_, "declined").empty()) {
      AddTree();
      AddConclusion();
    } else if (tells_why_declined) {
      if (HasAllItsTime()) AddLine("CPU time", "It gets what it asks for.");
      AddLine("No verdict on the code", verdict_["declined"], Tone::kFaint);
    }
    return text_;
  }

 private:
  void AddLine(const char* heading, const std::string& text, Tone tone = Tone::kPlain) {
    if (!text.empty()) text_ += style_.Paragraph(absl::StrCat(heading, ": ", text), 0, tone);
  }

  void AddCause(const char* heading, const Json& name) {
    const Json& category = CategoryNamed(verdict_, name);
    const std::string help = category["help"];
    AddLine(heading, absl::StrCat(ShareText(category), ".", help.empty() ? "" : " ", help),
            Tone::kWarning);
    const Json& cost = verdict_["per_packet"];
    if (!cost.is_null() && !verdict_["path"].empty() && name == verdict_["path"].back()) {
      AddLine("Cost", absl::StrFormat("%s takes about %.0f of the %.0f %s of each packet.",
                                      TextIn(cost, "category"), cost["part"].get<double>(),
                                      cost["whole"].get<double>(), TextIn(cost, "unit")));
    }
    const std::string remedy = category["remedy"];
    AddLine("Remedy", remedy.empty() && category["level"] > 0
                          ? DeepestOnPath(verdict_, "remedy", "")
                          : remedy);
  }

  bool HasAllItsTime() const {
    bool is_known = false;
    for (const Json& category : verdict_["categories"]) {
      if (category["level"] != 0) continue;
      if (category["share"].is_null() || category["share"] > 0.05) return false;
      is_known = true;
    }
    return is_known;
  }

  void AddTree() {
    TextTable table({{"Category"}, {"Share", true}, {"Of"}, {"Threshold"}, {""}});
    for (const Json& category : verdict_["categories"]) {
      const int level = category["level"];
      if (level == 0) continue;
      const bool is_on_path = pmu::Contains(verdict_["path"], category["name"]);
      const bool is_tied = pmu::Contains(verdict_["tied"], category["name"]);
      const char* const mark = is_on_path ? "<- cause" : is_tied ? "<- tie" : "over";
      table.Add(
          {std::string(2 * (level - 1), ' ') + TextIn(category, "name"), Percent(category["share"]),
           category["share_of"], ThresholdText(category), category["stands_out"] ? mark : ""},
          category["stands_out"] ? Tone::kPlain : Tone::kFaint);
    }
    text_ += table.Render(style_, 2);
  }

  void AddConclusion() {
    const Json& path = verdict_["path"];
    if (!path.empty())
      AddCause(verdict_["first"].empty() ? "Cause" : "Cause in the code", path.back());
    for (const Json& name : verdict_["tied"]) AddCause("Tied", name);
    if (path.empty() && verdict_["tied"].empty())
      AddLine("No bottleneck", "No category is over its threshold.", Tone::kGood);
    AddLine("No deeper verdict", verdict_["stopped"], Tone::kFaint);
    if (const Json& work = verdict_["work_share"]; work.is_number() && work < 0.9) {
      AddLine("Note",
              absl::StrFormat("%.0f%% of its time went to empty polls, which the shares "
                              "include.",
                              100 - 100 * work.get<double>()),
              Tone::kFaint);
    }
    AddLine("Find the code", verdict_["locate"]);
  }

  const Json& verdict_;
  const Style& style_;
  std::string text_;
};

}  // namespace

std::string ShellWord(const std::string& word) {
  if (RE2::FullMatch(word, R"([\w@%+=:,./-]+)")) return word;
  return absl::StrCat("'", absl::StrReplaceAll(word, {{"'", R"('\'')"}}), "'");
}

Json ListVerdicts(const Json& target, const std::string& what_to_sample) {
  const InstanceNames names(target);
  Json list = Json::array();
  for (const Json& verdict : target["verdicts"]) {
    const Json& labels = verdict["labels"];
    std::string name = labels.empty() ? TextIn(target, "name") : names.Of(labels);
    if (target["scope"] == "cpu" && !labels.empty()) name.insert(0, "CPU ");
    if (labels.contains("code_region")) absl::StrAppend(&name, "/", TextIn(labels, "code_region"));
    if (const std::string cores = verdict["core_type"]; !cores.empty()) name += " (" + cores + ")";
    Json& entry = list.emplace_back(Json{{"name", name}});
    entry.update(verdict);
    entry["locate"] =
        TextIn(verdict, "declined").empty()
            ? absl::StrCat(
                  "perf record -e ", ShellWord(DeepestOnPath(verdict, "sample", "cycles:P")), " ",
                  what_to_sample.empty() ? WhatToSample(labels) + " -- sleep 10" : what_to_sample)
            : "";
  }
  return list;
}

std::string RenderVerdicts(const Json& verdicts, const Style& style, bool all) {
  constexpr std::size_t kMostInFull = 5;
  const bool is_alone = verdicts.size() == 1;
  std::vector<std::string> blocks;
  TextTable others({{"Others"}, {"CPUs", true}, {"Verdict"}});
  std::map<std::string, std::vector<std::string>> by_refusal;
  for (const Json& verdict : verdicts) {
    const std::string declined = verdict["declined"];
    if (!declined.empty() && !is_alone) by_refusal[declined].push_back(verdict["name"]);
    if (TextIn(verdict, "summary").empty() && !is_alone) continue;
    if (all || blocks.size() < kMostInFull) {
      blocks.push_back(Account(verdict, style).Render(is_alone));
    } else {
      others.Add({verdict["name"], absl::StrFormat("%.2f", verdict["cpus"].get<double>()),
                  verdict["summary"]});
    }
  }
  if (!others.empty())
    blocks.push_back(others.Render(style) + "To see these in full, add --verbose.\n");
  std::string rest;
  for (const auto& [why, names] : by_refusal) {
    rest +=
        style.Paragraph(absl::StrCat("No verdict on the code of ", pmu::FirstFew(names), ": ", why),
                        0, Tone::kFaint);
  }
  for (const Json& note : verdicts[0]["notes"])
    rest += style.Paragraph("Note: " + note.get<std::string>(), 0, Tone::kFaint);
  if (!rest.empty()) blocks.push_back(std::move(rest));
  return absl::StrJoin(blocks, "\n");
}

}  // namespace exporter
