#include "exporter/cli/measure/comparison_text.h"

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "exporter/recording/work.h"

namespace exporter {
namespace {

using Tone = Style::Tone;

const char* NameOf(Outcome outcome) {
  return std::array{"no_worse", "cannot_tell", "worse"}.at(static_cast<std::size_t>(outcome));
}

const char* StateOf(const Difference& one) {
  if (std::isnan(one.before.value)) return "added";
  if (std::isnan(one.after.value)) return "removed";
  return one.rise.least > 0 ? "rose" : one.rise.most < 0 ? "fell" : "within_noise";
}

// As "CPU time per run".
std::string Subject(const Difference& one) {
  static const std::map<std::string, std::string> kWords = {
      {"work_ticks", "ticks"},      {"non_idle_seconds", "CPU time"},
      {"used_seconds", "CPU time"}, {"cpu_seconds", "CPU time"},
      {kEnabledTime, "CPU time"},   {kElapsedTime, "elapsed time"}};
  return absl::StrCat(kWords.contains(one.figure) ? kWords.at(one.figure) : one.figure,
                      one.per.empty() ? "" : " per ", one.per);
}

std::string Amount(const Difference& one, double value) {
  if (std::isnan(value)) return "-";
  if (!one.figure.ends_with("seconds") && !one.figure.starts_with("cpu_seconds"))
    return std::abs(value) >= 1000 ? absl::StrFormat("%.0f", value)
                                   : absl::StrFormat("%.4g", value);
  for (const auto& [size, unit] : {std::pair{1e-9, "ns"}, {1e-6, "us"}, {1e-3, "ms"}}) {
    if (value != 0 && value < 999.95 * size) return absl::StrFormat("%.4g %s", value / size, unit);
  }
  return absl::StrFormat("%.4g s", value);
}

std::string Signed(double share) {
  if (std::isinf(share)) return share > 0 ? "up from zero" : "down from zero";
  return absl::StrFormat("%+.1f%%", 100 * share);
}

std::string RiseText(const Rise& rise) {
  if (std::isnan(rise.least)) return Signed(rise.value) + " (too few samples)";
  if (!std::isfinite(rise.most - rise.least)) return Signed(rise.value);
  return absl::StrCat(Signed(rise.value), " (", Signed(rise.least), " to ", Signed(rise.most), ")");
}

// Names the largest of the factors, if the whole has changed beyond the noise.
std::string FactorsText(const Difference& one, const Factors& factors) {
  struct Factor {
    double rise;
    const char* name;
    const char* if_risen;
    const char* if_fallen;
  };
  const std::array all = {
      Factor{factors.instructions, "instructions", "more instructions", "fewer instructions"},
      Factor{factors.cycles_per_instruction, "cycles per instruction", "slower instructions",
             "faster instructions"},
      Factor{factors.time_per_cycle, "time per cycle", "a slower clock", "a faster clock"}};
  const std::string parts = absl::StrJoin(all, ", ", [](std::string* out, const Factor& factor) {
    absl::StrAppend(out, factor.name, " ", Signed(factor.rise));
  });
  std::string lead = "Made of";
  if (one.rise.least > 0)
    lead = absl::StrCat("Mostly through ", std::ranges::max(all, {}, &Factor::rise).if_risen);
  if (one.rise.most < 0)
    lead = absl::StrCat("Mostly through ", std::ranges::min(all, {}, &Factor::rise).if_fallen);
  return absl::StrCat(lead, ": ", parts, ".");
}

std::string WholeText(const Difference& whole, const Style& style) {
  std::string subject = Subject(whole);
  if (!whole.per.empty() && subject.find('_') == std::string::npos)
    subject[0] = absl::ascii_toupper(subject[0]);
  return style.Paragraph(absl::StrCat(subject, ": ", Amount(whole, whole.before.value), ", then ",
                                      Amount(whole, whole.after.value), ". ", RiseText(whole.rise)),
                         2, whole.outcome == Outcome::kWorse ? Tone::kWarning : Tone::kPlain) +
         (whole.factors ? style.Paragraph(FactorsText(whole, *whole.factors), 4) : "");
}

std::string PartsText(const TargetComparison& target, const Style& style, bool all) {
  constexpr std::size_t kMostShown = 12;
  const bool is_graph = target.part_noun == "node";
  std::string noun = target.part_noun == "cpu" ? "CPU" : target.part_noun;
  if (!noun.empty()) noun[0] = absl::ascii_toupper(noun[0]);
  TextTable table({{noun},
                   {"Figure"},
                   {"Old", true},
                   {"New", true},
                   {"Change", true},
                   {is_graph ? "Of the whole" : "", true},
                   {""}});
  std::size_t parts = 0;
  for (const Difference& one : target.differences) {
    if (one.part.empty() || (++parts > kMostShown && !all)) continue;
    const std::string state = StateOf(one);
    const bool is_noise = state == "within_noise";
    table.Add({one.part, Subject(one), Amount(one, one.before.value), Amount(one, one.after.value),
               std::isnan(one.rise.value) ? state : RiseText(one.rise),
               std::isnan(one.added_to_whole) ? "" : absl::StrFormat("%+.1f", one.added_to_whole),
               one.factors && !is_noise ? FactorsText(one, *one.factors) : ""},
              is_noise ? Tone::kFaint : Tone::kPlain);
  }
  if (parts == 0) return "";
  return table.Render(style, 2) +
         (parts > kMostShown && !all
              ? absl::StrCat("  To see ", parts - kMostShown, " more, add --verbose.\n")
              : "");
}

// Nodes and regions come in the order of their effect, so the first that rose or is new stands out.
std::string Culprit(const Comparison& comparison) {
  for (const TargetComparison& target : comparison.targets) {
    if (target.part_noun != "node" && target.part_noun != "region") continue;
    for (const Difference& one : target.differences) {
      if (one.part.empty()) continue;
      const std::string part = absl::StrCat("The ", target.part_noun, " ", one.part);
      if (one.outcome == Outcome::kWorse) return absl::StrCat(" ", part, " rose most.");
      if (std::isnan(one.before.value)) return absl::StrCat(" ", part, " was added.");
    }
  }
  return "";
}

// The fewest that a deciding figure has on each side.
std::array<std::size_t, 2> SamplesOf(const ComparedFiles& compared) {
  std::array samples = {compared.before.samples, compared.after.samples};
  for (const TargetComparison& target : compared.comparison.targets) {
    for (const Difference& one : target.differences) {
      if (one.decides)
        samples = {std::min(samples[0], one.before.samples),
                   std::min(samples[1], one.after.samples)};
    }
  }
  return samples;
}

std::string Conclusion(const ComparedFiles& compared) {
  const std::string threshold = absl::StrFormat("%g%%", 100 * compared.request.threshold);
  const std::string subject =
      compared.request.metric.empty() ? "the cost" : compared.request.metric;
  const Comparison& comparison = compared.comparison;
  if (comparison.outcome == Outcome::kWorse)
    return absl::StrCat("Worse: ", subject, " rose by over ", threshold, ".");
  if (comparison.outcome == Outcome::kNoWorse)
    return absl::StrCat("No worse: ", subject, " did not rise by over ", threshold, ".");
  const bool has_figures = std::ranges::any_of(comparison.targets, [](const auto& target) {
    return std::ranges::any_of(target.differences, &Difference::decides);
  });
  if (!has_figures)
    return "Cannot tell: there is nothing to compare. To name a figure, add --metric.";
  const std::string doubt =
      absl::StrCat("Cannot tell whether ", subject, " rose by over ", threshold);
  for (const TargetComparison& target : comparison.targets) {
    const auto is_hidden = [](const Difference& one) { return one.decides && one.may_be_hidden; };
    if (std::ranges::any_of(target.differences, is_hidden))
      return doubt + ", since larger batches may hide it. Record both under full load.";
  }
  return absl::StrCat(doubt, ". Record ",
                      compared.after.command.empty() ? "for longer" : "more repeats",
                      ", use a quieter machine, or raise --threshold.");
}

}  // namespace

std::string RenderComparison(const ComparedFiles& compared, const Style& style, bool all) {
  const Comparison& comparison = compared.comparison;
  std::string text;
  if (compared.before.command != compared.after.command) {
    text += style.Paint("Old: " + absl::StrJoin(compared.before.command, " "), Tone::kFaint) +
            "\n" + style.Paint("New: " + absl::StrJoin(compared.after.command, " "), Tone::kFaint) +
            "\n\n";
  }
  for (const TargetComparison& target : comparison.targets) {
    if (target.differences.empty() && target.why_not.empty()) continue;
    text += style.Paint(target.name, Tone::kHeading) + "\n" +
            style.Paragraph(target.why_not, 2, Tone::kFaint);
    for (const Difference& one : target.differences) {
      if (one.part.empty()) text += WholeText(one, style);
    }
    text += PartsText(target, style, all) + "\n";
  }
  for (const std::string& warning : comparison.warnings)
    text += style.Paint("Warning: " + warning, Tone::kWarning) + "\n";
  text += style.Paragraph(absl::StrCat("From ", absl::StrJoin(SamplesOf(compared), " and "),
                                       compared.after.command.empty()
                                           ? " slices. Slices of one run vary less than runs do."
                                           : " runs."),
                          0, Tone::kFaint);
  const Tone tone = comparison.outcome == Outcome::kNoWorse ? Tone::kGood : Tone::kWarning;
  return text + style.Paint(Conclusion(compared) + Culprit(comparison), tone) + "\n";
}

Json DescribeComparison(const ComparedFiles& compared) {
  Json targets = Json::array();
  for (const TargetComparison& target : compared.comparison.targets) {
    Json differences = Json::array();
    for (const Difference& one : target.differences) {
      Json factors;
      if (one.factors) {
        factors = {{"instructions", one.factors->instructions},
                   {"cycles_per_instruction", one.factors->cycles_per_instruction},
                   {"time_per_cycle", one.factors->time_per_cycle}};
      }
      differences.push_back({{"part", one.part},
                             {"figure", one.figure},
                             {"per", one.per},
                             {"old", one.before.value},
                             {"new", one.after.value},
                             {"change", one.rise.value},
                             {"least", one.rise.least},
                             {"most", one.rise.most},
                             {"state", StateOf(one)},
                             {"outcome", NameOf(one.outcome)},
                             {"decides", one.decides},
                             {"factors", factors},
                             {"added_to_whole", one.added_to_whole}});
    }
    targets.push_back({{"name", target.name},
                       {"parts_are", target.part_noun},
                       {"why_not", target.why_not},
                       {"differences", std::move(differences)}});
  }
  return {{"outcome", NameOf(compared.comparison.outcome)},
          {"summary", Conclusion(compared) + Culprit(compared.comparison)},
          {"threshold", compared.request.threshold},
          {"sampled_by", compared.after.command.empty() ? "slices" : "runs"},
          {"samples", SamplesOf(compared)},
          {"warnings", compared.comparison.warnings},
          {"targets", std::move(targets)}};
}

}  // namespace exporter
