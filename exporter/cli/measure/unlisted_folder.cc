#include "exporter/cli/measure/unlisted_folder.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "absl/strings/str_cat.h"

namespace exporter {
namespace {

bool MakeUnreadableFolder(std::string& pattern) {
  return ::mkdtemp(pattern.data()) != nullptr && ::chmod(pattern.c_str(), 0711) == 0;
}

}  // namespace

UnlistedFolder::UnlistedFolder() {
  std::error_code error;
  std::string path = std::filesystem::temp_directory_path(error) / "pmu-stat-XXXXXX";
  if (!MakeUnreadableFolder(path)) return;
  parent_ = path;
  if (!MakeUnreadableFolder(path += "/XXXXXX")) return;
  path_ = path;
  folder_ = pmu::UniqueFd(::open(path.c_str(), O_PATH | O_CLOEXEC));
}

UnlistedFolder::~UnlistedFolder() {
  if (folder_) ::rmdir(path_.c_str());
  if (!parent_.empty()) ::rmdir(parent_.c_str());
}

std::string UnlistedFolder::alias() const {
  return folder_ ? absl::StrCat("/proc/self/fd/", folder_.get()) : path_;
}

}  // namespace exporter
