#include "exporter/cli/instance_names.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "exporter/config/target_kind.h"
#include "pmu/base/text.h"

namespace exporter {
namespace {

std::string NameInInfo(const Json& info) {
  if (info.contains("vm")) return info["vm"];
  if (!info.contains("pod")) return TextIn(info, "unit");
  return absl::StrCat(TextIn(info, "namespace"), "/", TextIn(info, "pod"),
                      info.contains("container") ? "/" : "", TextIn(info, "container"));
}

}  // namespace

InstanceNames::InstanceNames(const Json& target) : scope_(target["scope"]) {
  if (scope_ != "cgroup") return;
  std::map<std::string, int> uses;
  for (const Json& info : target["infos"]) ++uses[NameInInfo(info)];
  for (const Json& info : target["infos"]) {
    const std::string name = NameInInfo(info);
    const std::string path = TextIn(info, "cgroup");
    if (name.empty()) continue;
    // A container that has restarted has two cgroups, and so may a unit.
    by_path_[path] =
        uses[name] == 1 ? name : absl::StrCat(name, " (", path.substr(path.rfind('/') + 1), ")");
  }
}

std::string InstanceNames::OfCgroup(const std::string& path) const {
  const auto named = by_path_.find(path);
  return named == by_path_.end() ? path : named->second;
}

std::string InstanceNames::Of(const Json& labels) const {
  if (labels.empty()) return "(whole target)";
  if (scope_ == "uncore" && !labels.contains("unit")) return "socket " + TextIn(labels, "socket");
  if (scope_ == "uncore")
    return absl::StrCat(TextIn(labels, "unit"), " on CPU ", TextIn(labels, "cpu"));
  if (scope_ == "cpu") return TextIn(labels, "cpu");
  if (scope_ == "cgroup") return OfCgroup(TextIn(labels, "cgroup"));
  std::string name = absl::StrCat(TextIn(labels, "process"), labels.contains("thread") ? "/" : "",
                                  TextIn(labels, "thread"), labels.contains("tid") ? " " : "",
                                  TextIn(labels, "tid"));
  for (const auto& label : labels.items()) {
    if (pmu::Contains(LabelsOfScope(Scope::kRegion), label.key())) continue;
    absl::StrAppend(&name, " ", label.key(), "=", TextIn(labels, label.key().c_str()));
  }
  return name;
}

std::string InstanceNames::OfCulprits(const Json& culprits) const {
  constexpr std::size_t kMostNamed = 3;
  std::vector<std::string> named;
  for (const Json& culprit : culprits) {
    if (named.size() == kMostNamed || culprit["share"].is_null() || culprit["share"] < 0.01) break;
    named.push_back(absl::StrFormat("%s %.0f%%", OfCgroup(culprit["name"]),
                                    100 * culprit["share"].get<double>()));
  }
  return named.empty() ? "none" : absl::StrJoin(named, ", ");
}

}  // namespace exporter
