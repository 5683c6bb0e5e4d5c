#include "exporter/config/bundle_library.h"

#include <filesystem>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "exporter/config/builtin.h"
#include "exporter/config/yaml_reader.h"
#include "pmu/base/status.h"
#include "pmu/base/text.h"
#include "pmu/base/user_paths.h"

namespace exporter {
namespace {

constexpr absl::string_view kBuiltinDirectory = "config/bundles/";
constexpr std::size_t kMaxBundleFiles = 1000;

}  // namespace

bool IsYamlName(absl::string_view name) {
  return absl::EndsWithIgnoreCase(name, ".yaml") || absl::EndsWithIgnoreCase(name, ".yml");
}

void BundleLibrary::AddDirectory(const std::string& directory, std::size_t most_faults,
                                 std::vector<std::string>& faults) {
  const auto add_fault = [&](const std::string& path, const std::string& message) {
    faults.push_back(absl::StrCat(pmu::Printable(path), ":1:1: ", message));
  };
  const absl::StatusOr<std::vector<std::string>> entries = pmu::ListUserFiles(directory);
  if (!entries.ok())
    return add_fault(directory,
                     absl::StrCat("cannot read the folder: ", entries.status().message()));
  std::map<std::string, std::string> entry_by_name;
  for (const std::string& entry : *entries) {
    if (faults.size() >= most_faults) return;
    // This skips a ConfigMap's "..data" link, and editors' lock and backup files.
    if (!IsYamlName(entry) || entry[0] == '.' || entry[0] == '#' || entry[0] == '~') continue;
    const std::string path = (std::filesystem::path(directory) / entry).string();
    if (user_bundles_.size() == kMaxBundleFiles)
      return add_fault(path,
                       absl::StrCat("more than ", kMaxBundleFiles, " bundle files; remove some"));
    const absl::StatusOr<std::string> text = ReadYamlFile(path);
    ParsedBundle parsed = text.ok()
                              ? ParseBundle(path, *text, *catalog_, most_faults - faults.size())
                              : ParsedBundle{.faults = {std::string(text.status().message())}};
    faults.insert(faults.end(), parsed.faults.begin(), parsed.faults.end());
    const std::string name = BundleNameOf(path);
    if (!parsed.bundle) spoilt_.insert(name);
    if (parsed.bundle)
      user_bundles_[name] = std::make_shared<const Bundle>(*std::move(parsed.bundle));
    if (const auto [other, is_new] = entry_by_name.emplace(name, entry); !is_new)
      add_fault(path, pmu::Quoted(other->second) + " defines the same bundle; remove one");
  }
}

absl::StatusOr<std::shared_ptr<const Bundle>> BundleLibrary::AddFile(const std::string& path) {
  PMU_ASSIGN_OR_RETURN(const std::string text, ReadYamlFile(path));
  PMU_ASSIGN_OR_RETURN(Bundle bundle, ParseBundle(path, text, *catalog_));
  const auto added = std::make_shared<const Bundle>(std::move(bundle));
  return user_bundles_[added->name] = added;
}

absl::StatusOr<std::shared_ptr<const Bundle>> BundleLibrary::Find(const std::string& name) const {
  if (const auto found = user_bundles_.find(name); found != user_bundles_.end())
    return found->second;
  const std::string path = absl::StrCat(kBuiltinDirectory, name, ".yaml");
  const absl::string_view text = BuiltinText(path);
  if (text.empty()) {
    return pmu::NotFound(
        "unknown bundle ", pmu::Quoted(name),
        absl::StrContains(name, ',')
            ? "; write a list in brackets, like [scheduler, page-faults]"
            : pmu::DidYouMean(IsYamlName(name) ? name.substr(0, name.rfind('.')) : name, Names(),
                              "; put its file in a folder that is listed in bundle_dirs"));
  }
  PMU_ASSIGN_OR_RETURN(Bundle bundle, ParseBundle(path, std::string(text), *catalog_));
  bundle.is_builtin = true;
  return std::make_shared<const Bundle>(std::move(bundle));
}

std::vector<std::string> BundleLibrary::Names() const {
  std::set<std::string> names;
  for (const auto& [name, bundle] : user_bundles_) names.insert(name);
  for (const BuiltinFile& file : BuiltinFiles()) {
    absl::string_view name = file.path;
    if (absl::ConsumePrefix(&name, kBuiltinDirectory) && absl::ConsumeSuffix(&name, ".yaml"))
      names.emplace(name);
  }
  return {names.begin(), names.end()};
}

std::vector<std::string> BundleLibrary::OrphanedCategories() const {
  std::vector<const Category*> children;
  for (const auto& [name, bundle] : user_bundles_) {
    for (const Category& category : bundle->categories) {
      if (!category.parent.empty()) children.push_back(&category);
    }
  }
  if (children.empty()) return {};
  std::multimap<std::string, std::string> by_parent;
  std::set<std::string> known;
  for (const std::string& name : Names()) {
    const auto bundle = Find(name);
    if (!bundle.ok()) continue;
    for (const Category& category : (*bundle)->categories)
      by_parent.emplace(category.parent, *known.insert(category.name).first);
  }
  // Only the top of a branch that hangs on nothing gets a warning. What remains hangs on a loop.
  std::set<std::string> reached;
  const auto reach = [&](const std::string& top) {
    for (std::vector pending = {top}; !pending.empty();) {
      const auto [first, end] = by_parent.equal_range(pending.back());
      const bool is_new = reached.insert(pending.back()).second;
      pending.pop_back();
      for (auto child = first; is_new && child != end; ++child) pending.push_back(child->second);
    }
  };
  reach("");
  std::stable_partition(children.begin(), children.end(),
                        [&](const Category* one) { return !known.contains(one->parent); });
  std::vector<std::string> warnings;
  for (const Category* child : children) {
    if (reached.contains(child->parent)) continue;
    warnings.push_back(
        absl::StrCat(child->position, ": explain cannot reach ", child->name,
                     known.contains(child->parent) ? ", as a loop lies above its parent "
                                                   : ", as no bundle has its parent ",
                     pmu::Quoted(child->parent), "; correct the name, or add that category"));
    reach(child->parent);
  }
  return warnings;
}

}  // namespace exporter
