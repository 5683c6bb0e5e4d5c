#pragma once

#include <string>

#include "pmu/base/unique_fd.h"

namespace exporter {

// A temporary folder that any user may enter, but only one who has been told its path can find. So
// a command still reaches a socket in it after changing its user, and strangers do not. If it
// cannot be made, nothing can be made under either of its paths.
class UnlistedFolder {
 public:
  UnlistedFolder();
  UnlistedFolder(const UnlistedFolder&) = delete;
  UnlistedFolder& operator=(const UnlistedFolder&) = delete;
  ~UnlistedFolder();

  const std::string& path() const { return path_; }

  // A path for this process alone. /proc/net/unix shows everyone the path that a socket is bound
  // by.
  std::string alias() const;

 private:
  std::string parent_;
  std::string path_ = "/dev/null";
  pmu::UniqueFd folder_;
};

}  // namespace exporter
