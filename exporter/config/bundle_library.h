#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "exporter/config/bundle.h"

namespace exporter {

// The bundles that a configuration can name: the built-in ones, and users' files over them.
class BundleLibrary {
 public:
  explicit BundleLibrary(const pmu::Catalog& catalog) : catalog_(&catalog) {}

  // Parses each bundle file in the folder. A later folder's file replaces an earlier one's.
  absl::Status AddDirectory(const std::string& directory);

  // Returns the bundle's name.
  absl::StatusOr<std::string> AddFile(const std::string& path);

  // Fails with a suggestion. A built-in bundle is parsed only now, so unused ones cost nothing.
  absl::StatusOr<std::shared_ptr<const Bundle>> Find(const std::string& name) const;

  std::vector<std::string> Names() const;

  const std::map<std::string, std::shared_ptr<const Bundle>>& user_bundles() const {
    return user_bundles_;
  }

 private:
  const pmu::Catalog* catalog_;
  std::map<std::string, std::shared_ptr<const Bundle>> user_bundles_;
};

// Whether the name ends in .yaml or .yml.
bool IsYamlName(absl::string_view name);

}  // namespace exporter
