#include "pmu/machine/source.h"

#include <unistd.h>

#include <algorithm>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"

namespace pmu {
namespace {

std::string SourcesDirectory(const Roots& roots) { return roots.sys + "/bus/event_source/devices"; }

bool Exists(const std::string& path) { return ::access(path.c_str(), F_OK) == 0; }

std::vector<Alias> ReadAliases(const std::string& directory) {
  std::vector<Alias> aliases;
  for (const std::string& name : ListDirectory(directory)) {
    if (absl::StrContains(name, '.')) continue;  // NAME.scale, NAME.unit and the like.
    const std::string path = absl::StrCat(directory, "/", name);
    Alias alias{
        .name = name, .terms = ReadValue(path), .is_level = ReadValue(path + ".snapshot") == "1"};
    if (!absl::SimpleAtod(ReadValue(path + ".scale"), &alias.scale)) alias.scale = 1;
    aliases.push_back(std::move(alias));
  }
  return aliases;
}

}  // namespace

absl::string_view Source::Family() const {
  const std::size_t last = name.rfind('_');
  if (last == std::string::npos) return name;
  const absl::string_view family = absl::string_view(name).substr(0, last);
  const absl::string_view suffix = absl::string_view(name).substr(last + 1);
  // The end of amd_df or uncore_d2d is a word.
  const bool is_number = std::ranges::all_of(suffix, absl::ascii_isxdigit) && family != "uncore" &&
                         (suffix.size() > 2 || std::ranges::any_of(suffix, absl::ascii_isdigit));
  return is_number ? family : name;
}

bool Source::AnswersTo(absl::string_view written) const {
  return written == name || written == Family() || written == usual_name ||
         written == absl::StripPrefix(Family(), "uncore_") ||
         written == absl::StripPrefix(name, "uncore_");
}

const Alias* Source::FindAlias(absl::string_view alias) const {
  for (const Alias& candidate : aliases) {
    if (absl::EqualsIgnoreCase(candidate.name, alias)) return &candidate;
  }
  return nullptr;
}

std::vector<std::string> ListSourceNames(const Roots& roots) {
  return ListDirectory(SourcesDirectory(roots));
}

std::vector<Source> ReadSources(const Roots& roots) {
  std::vector<Source> sources;
  for (const std::string& name : ListSourceNames(roots)) {
    const std::string path = absl::StrCat(SourcesDirectory(roots), "/", name);
    Source source{.name = name, .aliases = ReadAliases(path + "/events")};
    if (!absl::SimpleAtoi(ReadValue(path + "/type"), &source.type)) continue;
    if (name == "cpu" || Exists(path + "/cpus")) {
      source.kind = Source::Kind::kCore;
    } else if (Exists(path + "/cpumask")) {
      source.kind = Source::Kind::kUncore;
    }
    if (source.kind == Source::Kind::kCore) {
      source.is_generic_driver = ReadValue(path + "/caps/pmu_name").starts_with("generic_arch");
      if (!absl::SimpleHexAtoi(ReadValue(path + "/caps/slots"), &source.slots)) source.slots = 0;
      source.rotation =
          std::chrono::milliseconds(ReadNumber(path + "/perf_event_mux_interval_ms", 0));
    }
    for (const std::string& term : ListDirectory(path + "/format")) {
      const auto field = ParseFormatField(ReadValue(absl::StrCat(path, "/format/", term)));
      if (field.ok()) source.format[term] = *field;
    }
    sources.push_back(std::move(source));
  }
  return sources;
}

CpuList ReadSourceCpus(const Roots& roots, const Source& source) {
  CpuList cpus =
      ReadCpuList(absl::StrCat(SourcesDirectory(roots), "/", source.name,
                               source.kind == Source::Kind::kUncore ? "/cpumask" : "/cpus"));
  if (!source.is_per_package) return cpus;
  std::set<int> packages;
  std::erase_if(cpus, [&](int cpu) { return !packages.insert(ReadPackageOf(roots, cpu)).second; });
  return cpus;
}

int ReadPackageOf(const Roots& roots, int cpu) {
  return ReadNumber(
      absl::StrCat(roots.sys, "/devices/system/cpu/cpu", cpu, "/topology/physical_package_id"), 0);
}

}  // namespace pmu
