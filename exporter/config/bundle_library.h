#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "exporter/config/bundle.h"

namespace exporter {

// The bundles that a configuration can name. A user's file replaces a built-in bundle of its name.
class BundleLibrary {
 public:
  explicit BundleLibrary(const pmu::Catalog& catalog) : catalog_(&catalog) {}

  // Parses each bundle file in the folder. A later folder's file replaces an earlier one's.
  // It goes on until `faults` has `most_faults`.
  void AddDirectory(const std::string& directory, std::size_t most_faults,
                    std::vector<std::string>& faults);
  // Whether a file of that name was too faulty to be added.
  bool IsSpoilt(const std::string& name) const { return spoilt_.contains(name); }

  absl::StatusOr<std::shared_ptr<const Bundle>> AddFile(const std::string& path);

  // Suggests a near name if it fails. Built-in bundles are parsed only here, when they are used.
  absl::StatusOr<std::shared_ptr<const Bundle>> Find(const std::string& name) const;

  std::vector<std::string> Names() const;

  // A warning for each category of a user's bundle that no path from level 1 leads to.
  std::vector<std::string> OrphanedCategories() const;

  const std::map<std::string, std::shared_ptr<const Bundle>>& user_bundles() const {
    return user_bundles_;
  }

 private:
  const pmu::Catalog* catalog_;
  std::map<std::string, std::shared_ptr<const Bundle>> user_bundles_;
  std::set<std::string> spoilt_;
};

// Whether the name ends in .yaml or .yml.
bool IsYamlName(absl::string_view name);

}  // namespace exporter
