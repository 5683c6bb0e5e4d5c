#include <yaml-cpp/emitter.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "exporter/import/draft.h"
#include "pmu/base/text.h"

namespace exporter {
namespace {

const DraftMetric* MetricNamed(const DraftVariant& variant, const std::string& name) {
  for (const DraftMetric& metric : variant.metrics) {
    if (metric.name == name) return &metric;
  }
  return nullptr;
}

std::string ShortHelp(const std::string& description) {
  constexpr std::size_t kLongest = 240;
  std::string sentence = FirstSentence(description);
  if (sentence.size() <= kLongest) return sentence;
  return pmu::ValidUtf8(sentence.substr(0, std::min(kLongest, sentence.rfind(' ', kLongest)))) +
         "...";
}

// As the shipped bundles name it. Intel has renamed DRAM_Bound in its later tables.
std::string CategoryOf(const std::string& metric) {
  std::string name = absl::AsciiStrToLower(absl::StripPrefix(metric, "tma_"));
  if (name == "l3_miss_bound") return "dram_bound";
  return name.empty() || SpellingFault(name).empty() ? name : AcceptedName(name, NameKind::kTerm);
}

class BundleWriter {
 public:
  explicit BundleWriter(Draft draft) : draft_(std::move(draft)), variants_(draft_.variants) {}

  std::string Write() {
    MergeMetrics();
    const NamedFormulas common = TakeCommonTerms();
    out_ << YAML::BeginMap;
    WritePair("description", draft_.description);
    WriteSettings();
    WriteCounters();
    WriteFormulas(common);
    WriteMap("metrics", metrics_, [&](const DraftMetric& metric) { WriteMetric(metric); });
    out_ << YAML::Key << "variants" << YAML::Value << YAML::BeginSeq;
    for (const DraftVariant& variant : variants_) WriteVariant(variant);
    out_ << YAML::EndSeq;
    WriteCategories();
    WritePair("footer", draft_.footer);
    out_ << YAML::EndMap;
    std::string text;
    for (const std::string& comment : draft_.comments)
      absl::StrAppend(&text, "# ", pmu::Printable(comment), "\n");
    return absl::StrCat(text, out_.c_str(), "\n");
  }

 private:
  // A metric whose formula differs among the variants, or which some lack, becomes a term of each
  // that has it.
  void MergeMetrics() {
    std::set<std::string> seen;
    for (const DraftVariant& variant : variants_) {
      for (const DraftMetric& first : variant.metrics) {
        if (seen.insert(first.name).second) metrics_.push_back(first);
      }
    }
    for (DraftMetric& merged : metrics_) {
      const bool is_common = std::ranges::all_of(variants_, [&](const DraftVariant& variant) {
        const DraftMetric* own = MetricNamed(variant, merged.name);
        return own != nullptr && own->formula == merged.formula;
      });
      if (!is_common) merged.formula = TermFor(merged);
      for (DraftVariant& variant : variants_) {
        const DraftMetric* own = MetricNamed(variant, merged.name);
        if (own == nullptr) {
          partial_.insert(merged.formula);
          continue;
        }
        merged.translation.caveats.insert(own->translation.caveats.begin(),
                                          own->translation.caveats.end());
        if (own->formula != merged.formula)
          variant.terms.emplace_back(merged.formula, own->formula);
      }
    }
  }

  // A name that no variant has for anything else.
  std::string TermFor(const DraftMetric& metric) const {
    std::string name = metric.term;
    const auto has_other_use = [&](const DraftVariant& variant) {
      const auto has_name = [&](const auto& named) { return named.first == name; };
      const DraftMetric* own = MetricNamed(variant, metric.name);
      return std::ranges::any_of(variant.events, has_name) ||
             (std::ranges::any_of(variant.terms, has_name) &&
              (own == nullptr || own->formula != name));
    };
    while (std::ranges::any_of(variants_, has_other_use)) name += "_value";
    return name;
  }

  // The first variant's terms that others share go to the top, and the others replace them.
  NamedFormulas TakeCommonTerms() {
    NamedFormulas common;
    for (const auto& term : variants_[0].terms) {
      const auto sharers = std::ranges::count_if(variants_, [&](const DraftVariant& variant) {
        return pmu::Contains(variant.terms, term);
      });
      if ((sharers > 1 || variants_.size() == 1) && !partial_.contains(term.first))
        common.push_back(term);
    }
    for (DraftVariant& variant : variants_)
      std::erase_if(variant.terms, [&](const auto& term) { return pmu::Contains(common, term); });
    return common;
  }

  void WritePair(const std::string& key, const std::string& text) {
    if (!text.empty()) out_ << YAML::Key << key << YAML::Value << text;
  }

  template <typename Items, typename WriteItem>
  void WriteMap(const char* key, const Items& items, const WriteItem& write) {
    if (items.empty()) return;
    out_ << YAML::Key << key << YAML::Value << YAML::BeginMap;
    std::ranges::for_each(items, write);
    out_ << YAML::EndMap;
  }

  void WriteFormulas(const NamedFormulas& terms) {
    WriteMap("terms", terms, [&](const auto& term) { WritePair(term.first, term.second); });
  }

  void WriteSettings() {
    const Translation::Level level = metrics_[0].translation.level;
    std::vector<std::string> scopes = {"cpu", "thread", "cgroup", "region"};
    const bool needs_whole_cpus = std::ranges::any_of(variants_, [](const DraftVariant& variant) {
      return std::ranges::any_of(variant.metrics, [](const DraftMetric& metric) {
        return metric.translation.needs_whole_cpus;
      });
    });
    if (needs_whole_cpus) scopes = {"cpu"};
    if (level != Translation::Level::kCore) scopes = {"uncore"};
    out_ << YAML::Key << "scopes" << YAML::Value << YAML::Flow << YAML::BeginSeq;
    for (const std::string& scope : scopes) out_ << scope;
    out_ << YAML::EndSeq;
    if (needs_whole_cpus)
      out_ << YAML::Comment(
          "With SMT on, the formulas use the whole core's cycles, which is wrong for a thread. To "
          "count threads, import from Linux's tables instead.");
    if (level == Translation::Level::kSocket) WritePair("sum", "socket");
    std::vector<std::string> crowded;
    for (const DraftVariant& variant : variants_) {
      if (!variant.fits && !pmu::Contains(crowded, variant.cpu)) crowded.push_back(variant.cpu);
    }
    if (crowded.empty()) return;
    out_ << YAML::Key << "split" << YAML::Value << true
         << YAML::Comment(absl::StrCat("The events may not all fit at once on ",
                                       pmu::JoinWords(crowded), "."));
  }

  void WriteCounters() {
    std::set<std::string> seen;
    out_ << YAML::Key << "counters" << YAML::Value << YAML::BeginMap;
    for (const DraftVariant& variant : variants_) {
      for (const auto& [counter, imported] : variant.events) {
        if (!seen.insert(counter).second) continue;
        const std::string help = ShortHelp(imported.description);
        out_ << YAML::Key << counter << YAML::Value << YAML::Flow << YAML::BeginMap;
        WritePair("help", absl::StrCat(pmu::Printable(imported.vendors_name),
                                       help.empty() ? "." : ": ", help));
        out_ << YAML::EndMap;
      }
    }
    out_ << YAML::EndMap;
  }

  void WriteMetric(const DraftMetric& metric) {
    const Translation& translation = metric.translation;
    const std::string name = pmu::Printable(translation.metric->name);
    std::vector<std::string> help = {name + ":", ShortHelp(translation.metric->description),
                                     translation.unit.words};
    help.insert(help.end(), translation.caveats.begin(), translation.caveats.end());
    std::erase(help, "");
    out_ << YAML::Key << metric.name << YAML::Value << YAML::BeginMap;
    WritePair("title", absl::StrReplaceAll(absl::StripPrefix(name, "tma_"), {{"_", " "}}));
    WritePair("help", pmu::Printable(absl::StrJoin(help, " ")));
    if (translation.unit.IsShare()) out_ << YAML::Key << "percent" << YAML::Value << true;
    WritePair("formula", metric.formula);
    out_ << YAML::EndMap;
  }

  // Only the metrics for which the vendor has a threshold join the tree.
  void WriteCategories() {
    std::map<std::string, const DraftMetric*> by_name;
    std::vector<std::string> names;
    for (const DraftMetric& metric : metrics_) {
      const VendorMetric& vendors = *metric.translation.metric;
      if (!vendors.tree.threshold || !metric.translation.unit.IsShare() ||
          (vendors.level > 1 && vendors.parent.empty()) ||
          CategoryOf(vendors.parent) == CategoryOf(vendors.name))
        continue;
      names.push_back(CategoryOf(vendors.name));
      while (!by_name.try_emplace(names.back(), &metric).second) names.back() += "_other";
    }
    WriteMap("categories", names,
             [&](const std::string& name) { WriteCategory(name, *by_name[name]); });
  }

  void WriteCategory(const std::string& name, const DraftMetric& metric) {
    const VendorMetric& vendors = *metric.translation.metric;
    std::map<std::string, std::string> thresholds;
    std::map<std::string, std::string> samples;
    for (const DraftVariant& variant : variants_) {
      const DraftMetric* own = MetricNamed(variant, metric.name);
      if (own == nullptr) continue;
      const TreeFacts& facts = own->translation.metric->tree;
      if (facts.threshold) thresholds[variant.cpu] = absl::StrCat(100 * *facts.threshold, "%");
      if (!facts.sample.empty()) samples[variant.cpu] = facts.sample;
    }
    const auto write_pair = [&](const auto& pair) { WritePair(pair.first, pair.second); };
    out_ << YAML::Key << name << YAML::Value << YAML::BeginMap;
    WritePair("metric", metric.name);
    WritePair("parent", CategoryOf(vendors.parent));
    WriteMap("vendor_threshold", thresholds, write_pair);
    if (metric.raises_parent) out_ << YAML::Key << "raises_parent" << YAML::Value << true;
    WritePair("share_of", vendors.tree.share_of);
    WritePair("help", pmu::Printable(ShortHelp(vendors.description)));
    WritePair("remedy", vendors.tree.remedy);
    WriteMap("sample", samples, write_pair);
    out_ << YAML::EndMap;
  }

  void WriteVariant(const DraftVariant& variant) {
    out_ << YAML::BeginMap << YAML::Key << "requires" << YAML::Value << YAML::Flow
         << YAML::BeginMap;
    out_ << YAML::Key << "cpus" << YAML::Value << YAML::BeginSeq << variant.cpu << YAML::EndSeq;
    if (variant.smt) out_ << YAML::Key << "smt" << YAML::Value << *variant.smt;
    WritePair("steppings", variant.steppings);
    out_ << YAML::EndMap;
    WriteMap("events", variant.events, [&](const auto& counter) {
      const ImportedEvent& imported = counter.second;
      if (!imported.is_raw_code) return WritePair(counter.first, imported.text);
      out_ << YAML::Key << counter.first << YAML::Value << YAML::Flow << YAML::BeginMap;
      WritePair("event", imported.text);
      WritePair("name", imported.vendors_name);
      out_ << YAML::EndMap;
    });
    WriteFormulas(variant.terms);
    out_ << YAML::EndMap;
  }

  Draft draft_;
  std::vector<DraftVariant>& variants_;
  std::vector<DraftMetric> metrics_;
  std::set<std::string> partial_;  // The terms of the metrics that some variant lacks.
  YAML::Emitter out_;
};

}  // namespace

std::string WriteBundle(const Draft& draft) { return BundleWriter(draft).Write(); }

}  // namespace exporter
