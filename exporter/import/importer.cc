#include "exporter/import/importer.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "exporter/config/bundle.h"
#include "exporter/import/draft.h"
#include "exporter/import/tables/metric_search.h"
#include "pmu/base/status.h"
#include "pmu/base/text.h"

namespace exporter {
namespace {

using HostKind = Importer::HostKind;

std::vector<const VendorMetric*> MetricsNamed(const ImportCpu& cpu, const std::string& name) {
  const VendorMetric* metric = FindMetric(cpu.table, name);
  return metric != nullptr ? std::vector{metric} : MembersOfGroup(cpu.table, name);
}

const char* LevelText(Translation::Level level) {
  if (level == Translation::Level::kCore) return "cores";
  return level == Translation::Level::kSocket ? "sums over a socket's units"
                                              : "single uncore units";
}

void AddOnce(std::vector<std::string>& list, const std::string& item) {
  if (!pmu::Contains(list, item)) list.push_back(item);
}

// One call of Importer::Import.
class ImportRun {
 public:
  ImportRun(const std::vector<std::string>& names, const std::vector<std::vector<HostKind>>& hosts,
            bool allows_smt)
      : names_(names), hosts_(hosts), allows_smt_(allows_smt) {}

  absl::StatusOr<ImportedBundle> Run() {
    PMU_RETURN_IF_ERROR(CheckNames());
    ChooseLevel();
    std::vector<std::string> empty_cpus;
    for (const std::vector<HostKind>& of_cpu : hosts_) {
      if (!AddVariants(of_cpu)) empty_cpus.push_back(CpuOf(of_cpu).Name());
    }
    // One kind of a hybrid CPU's cores may go without.
    std::erase_if(empty_cpus, [&](const std::string& cpu) {
      return std::ranges::any_of(draft_.variants, [&](const DraftVariant& variant) {
        return variant.cpu.substr(0, variant.cpu.find('/')) == cpu.substr(0, cpu.find('/'));
      });
    });
    if (imported_names_.size() < std::set(names_.begin(), names_.end()).size() ||
        !empty_cpus.empty())
      return absl::FailedPreconditionError(absl::StrJoin(left_out_, "\n"));
    Describe();
    const std::string text = WriteBundle(draft_);
    const absl::Status status =
        ParseBundle("the bundle", text, *CpuOf(hosts_[0]).machine->catalog).status();
    if (status.ok()) return ImportedBundle{text, left_out_};
    return absl::OutOfRangeError(
        absl::StrCat(status.message(), "\nImport fewer metrics or CPUs at a time."));
  }

 private:
  static const ImportCpu& CpuOf(const std::vector<HostKind>& hosts) {
    return hosts[0].translator->cpu();
  }

  absl::Status CheckNames() const {
    for (const std::string& name : names_) {
      const auto has_it = [&](const auto& hosts) {
        return !MetricsNamed(CpuOf(hosts), name).empty();
      };
      if (std::ranges::any_of(hosts_, has_it)) continue;
      const ImportCpu& cpu = CpuOf(hosts_[0]);
      return pmu::NotFound("the tables have no metric or group ", pmu::Quoted(name), " for ",
                           cpu.Name(),
                           pmu::DidYouMean(name, MetricNames(cpu.table),
                                           "; search them with: pmu_exporter show metric"));
    }
    return absl::OkStatus();
  }

  // The level of the first metric that is named by itself, or else that of the most.
  void ChooseLevel() {
    std::map<Translation::Level, int> votes;
    for (const std::string& name : names_) {
      for (const std::vector<HostKind>& hosts : hosts_) {
        for (const VendorMetric* metric : MetricsNamed(CpuOf(hosts), name)) {
          const Translation& translation = hosts[0].translator->Translate(*metric);
          if (!translation.Refusal().empty()) continue;
          if (metric == FindMetric(CpuOf(hosts).table, name)) {
            level_ = translation.level;
            return;
          }
          if (++votes[translation.level] > votes[level_]) level_ = translation.level;
        }
      }
    }
  }

  // Notes why the others are left out.
  std::vector<const Translation*> Choose(const HostKind& host,
                                         std::map<std::string, std::set<std::string>>& reasons) {
    Translator& translator = *host.translator;
    std::vector<const Translation*> chosen;
    std::vector<std::pair<const std::string*, const Translation*>> asked;
    for (const std::string& name : names_) {
      const std::vector<const VendorMetric*> metrics = MetricsNamed(translator.cpu(), name);
      if (metrics.empty()) reasons[name].insert("the tables have no such metric or group");
      for (const VendorMetric* metric : metrics)
        asked.emplace_back(&name, &translator.Translate(*metric));
    }
    for (const auto& [name, translation] : asked) {
      std::string reason = translation->Refusal();
      if (reason.empty() && translation->level != level_) {
        reason =
            absl::StrCat("it is for ", LevelText(translation->level), ", and this bundle is for ",
                         LevelText(level_), ". Import it into a separate bundle");
      }
      if (!reason.empty()) {
        reasons[translation->metric->name].insert(reason);
        continue;
      }
      imported_names_.insert(*name);
      if (!pmu::Contains(chosen, translation)) chosen.push_back(translation);
    }
    return chosen;
  }

  // Returns whether there is any.
  bool AddVariants(const std::vector<HostKind>& hosts) {
    const ImportCpu& cpu = CpuOf(hosts);
    std::vector<DraftVariant> variants;
    std::map<std::string, std::set<std::string>> reasons;  // By metric.
    for (const HostKind& host : hosts) {
      variants.push_back(DraftVariantOf(Choose(host, reasons), *host.translator));
      variants.back().cpu = cpu.Name();
      variants.back().steppings = host.steppings;
      if (cpu.MayHaveSmt()) variants.back().smt = host.has_smt;
    }
    NoteLeftOut(reasons, variants);
    const auto is_like_first = [&](const DraftVariant& other) {
      return variants[0].CountsTheSameAs(other);
    };
    if (std::ranges::all_of(variants, is_like_first)) {
      variants.erase(variants.begin() + 1, variants.end());
      variants[0].steppings.clear();
      if (allows_smt_) variants[0].smt.reset();
    }
    std::erase_if(variants, [](const DraftVariant& variant) { return variant.metrics.empty(); });
    draft_.variants.insert(draft_.variants.end(), variants.begin(), variants.end());
    return !variants.empty();
  }

  void NoteLeftOut(const std::map<std::string, std::set<std::string>>& reasons,
                   const std::vector<DraftVariant>& variants) {
    for (const auto& of_metric : reasons) {
      const std::string& name = of_metric.first;
      std::string where;
      for (const DraftVariant& variant : variants) {
        const auto is_it = [&](const DraftMetric& metric) {
          return metric.translation.metric->name == name;
        };
        if (std::ranges::none_of(variant.metrics, is_it)) continue;
        where = !variant.smt   ? " in some steppings"
                : *variant.smt ? " with SMT off"
                               : " with SMT on";
      }
      for (const std::string& reason : of_metric.second) {
        AddOnce(left_out_, pmu::Printable(absl::StrCat(name, " cannot be imported for ",
                                                       variants[0].cpu, where, ": ", reason, ".")));
      }
    }
  }

  void Describe() {
    std::vector<std::string> files;
    std::vector<std::string> imported;
    std::vector<std::string> children;
    for (const DraftVariant& variant : draft_.variants) {
      for (const DraftMetric& drafted : variant.metrics) {
        AddOnce(files, drafted.translation.metric->file);
        AddOnce(imported, drafted.translation.metric->name);
        children.insert(children.end(), drafted.children.begin(), drafted.children.end());
      }
    }
    draft_.comments = {
        absl::StrCat("Made by: pmu_exporter import ", absl::StrJoin(names_, " ")),
        "The formulas and descriptions are the vendor's, under the licence of these files:"};
    for (const std::string& file : files) draft_.comments.push_back("  " + file);
    draft_.comments.insert(draft_.comments.end(), left_out_.begin(), left_out_.end());
    constexpr std::size_t kMostListed = 4;
    draft_.description = pmu::Printable(
        absl::StrCat("The vendor's ",
                     names_.size() <= kMostListed ? pmu::JoinWords(names_)
                                                  : absl::StrCat(imported.size(), " metrics"),
                     "."));
    std::vector<std::string> deeper;
    for (const std::string& child : children) {
      if (!pmu::Contains(imported, child)) AddOnce(deeper, child);
    }
    if (!deeper.empty())
      draft_.footer = pmu::Printable("For the next level, import: " + absl::StrJoin(deeper, " "));
  }

  const std::vector<std::string>& names_;
  const std::vector<std::vector<HostKind>>& hosts_;
  const bool allows_smt_;
  Translation::Level level_ = Translation::Level::kCore;
  Draft draft_;
  std::set<std::string> imported_names_;  // Those of names_ that gave a metric.
  std::vector<std::string> left_out_;
};

}  // namespace

Importer::Importer(std::vector<ImportCpu> cpus, bool allows_smt)
    : cpus_(std::move(cpus)), allows_smt_(allows_smt) {
  constexpr unsigned kLastStepping = 255;
  for (const ImportCpu& cpu : cpus_) {
    std::vector<HostKind>& hosts = hosts_.emplace_back();
    const std::vector<unsigned> steppings = SteppingsThatDiffer(cpu);
    for (const bool has_smt : {true, false}) {
      if (has_smt && !(allows_smt && cpu.MayHaveSmt())) continue;
      for (std::size_t i = 0; i < steppings.size(); ++i) {
        const unsigned last = i + 1 < steppings.size() ? steppings[i + 1] - 1 : kLastStepping;
        hosts.push_back({std::make_unique<Translator>(cpu, has_smt, steppings[i]), has_smt,
                         steppings.size() > 1 ? absl::StrCat(steppings[i], "-", last) : ""});
      }
    }
  }
}

absl::StatusOr<ImportedBundle> Importer::Import(const std::vector<std::string>& names) {
  return ImportRun(names, hosts_, allows_smt_).Run();
}

}  // namespace exporter
