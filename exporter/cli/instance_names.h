#pragma once

#include <map>
#include <string>

#include "exporter/base/json.h"

namespace exporter {

// What the instances of one target of the status JSON are called in the terminal.
class InstanceNames {
 public:
  explicit InstanceNames(const Json& target);

  std::string Of(const Json& labels) const;
  // The main ones of a row's counter, with their shares.
  std::string OfCulprits(const Json& culprits) const;

 private:
  std::string OfCgroup(const std::string& path) const;

  const std::string scope_;
  std::map<std::string, std::string> by_path_;
};

}  // namespace exporter
