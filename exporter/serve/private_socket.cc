#include "exporter/serve/private_socket.h"

#include <sys/stat.h>
#include <unistd.h>

#include <random>

#include "absl/strings/str_cat.h"
#include "exporter/base/unix_socket.h"
#include "pmu/base/user_paths.h"

namespace exporter {
namespace {

std::string PrivateSocketPath(const absl::AlphaNum& middle) {
  return absl::StrCat("/tmp/pmu_exporter-", ::geteuid(), "-", middle, ".sock");
}

}  // namespace

std::string NewPrivateSocketPath() {
  std::random_device random;
  return PrivateSocketPath(absl::Hex(std::uniform_int_distribution<std::uint64_t>()(random)));
}

std::vector<std::string> ListPrivateSockets() {
  std::vector paths =
      pmu::ExpandUserGlob(PrivateSocketPath("*")).value_or(std::vector<std::string>());
  std::erase_if(paths, [](const std::string& path) {
    struct stat status {};
    return ::lstat(path.c_str(), &status) != 0 || !S_ISSOCK(status.st_mode) ||
           status.st_uid != ::geteuid();
  });
  return paths;
}

absl::Status RemoveStalePrivateSockets() {
  for (const std::string& path : ListPrivateSockets()) {
    if (!absl::IsNotFound(ConnectTo(path, SOCK_STREAM).status()))
      return absl::AlreadyExistsError("another daemon of this user listens on " + path);
    ::unlink(path.c_str());
  }
  return absl::OkStatus();
}

}  // namespace exporter
