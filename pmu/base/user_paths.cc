#include "pmu/base/user_paths.h"

#include <fcntl.h>
#include <glob.h>
#include <sys/stat.h>

#include <future>
#include <map>

#include "absl/strings/str_cat.h"
#include "pmu/base/files.h"
#include "pmu/base/thread.h"
#include "pmu/base/unique_fd.h"
#include "pmu/base/watchdog.h"

namespace pmu {
namespace {

absl::Mutex blocked_calls_mutex(absl::kConstInit);
std::map<std::string, std::future<void>> blocked_calls ABSL_GUARDED_BY(blocked_calls_mutex);

bool HasBlockedCall(const std::string& path) {
  const absl::MutexLock lock(&blocked_calls_mutex);
  std::erase_if(blocked_calls, [](const auto& call) {
    return call.second.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
  });
  return blocked_calls.contains(path);
}

absl::StatusOr<std::string> ReadByKind(const std::string& path, std::size_t limit, Pipes pipes) {
  struct stat status {};
  if (::stat(path.c_str(), &status) != 0) return SystemError(errno);
  if (S_ISREG(status.st_mode) || S_ISDIR(status.st_mode)) return ReadFile(path, limit);
  if (pipes == Pipes::kRefuse) return Invalid("it is not a regular file");
  // A plain open of a pipe waits for a writer, even after the user has put a file in its place.
  const UniqueFd pipe(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK));
  return pipe ? ReadToEnd(pipe.get(), limit, std::chrono::seconds(2)) : SystemError(errno);
}

}  // namespace

absl::Status RunWithTimeout(const std::string& path, std::chrono::milliseconds timeout,
                            std::function<void()> call) {
  absl::Status unanswered = absl::AbortedError(absl::StrCat(
      "its file system did not answer within ", static_cast<double>(timeout.count()) / 1000, " s"));
  if (HasBlockedCall(path)) return unanswered;
  const auto finished = std::make_shared<std::promise<void>>();
  std::future<void> done = finished->get_future();
  absl::StatusOr<std::thread> helper =
      TryStartThread("pmu-file", [call = std::move(call), finished]() mutable {
        std::exchange(call, nullptr)();  // A result that comes too late is destroyed here as well.
        finished->set_value();
      });
  if (!helper.ok()) return helper.status();
  // The wait is cut into steps, so that a pause of the whole process uses up only one of them.
  constexpr std::chrono::milliseconds kStep(100);
  for (auto steps = timeout / kStep; steps > 0; --steps) {
    NoteProgress();
    if (done.wait_for(kStep) != std::future_status::ready) continue;
    helper->join();
    return absl::OkStatus();
  }
  helper->detach();
  const absl::MutexLock lock(&blocked_calls_mutex);
  blocked_calls[path] = std::move(done);
  return unanswered;
}

absl::StatusOr<std::string> ReadUserFile(const std::string& path, std::size_t limit,
                                         std::chrono::seconds timeout, Pipes pipes) {
  const bool is_inherited =
      path == "/dev/stdin" || path.starts_with("/dev/fd/") || path.starts_with("/proc/self/fd/");
  if (is_inherited && pipes == Pipes::kRead) return ReadFile(path, limit);
  return CallWithTimeout(path, timeout, [=] { return ReadByKind(path, limit, pipes); });
}

absl::StatusOr<std::vector<std::string>> ListUserFiles(const std::string& folder) {
  return CallWithTimeout(folder, kLoadTimeout, [=]() -> absl::StatusOr<std::vector<std::string>> {
    std::vector<std::string> names;
    const bool is_open = VisitDirectory(folder, [&](const dirent& entry) {
      struct stat status {};
      if (::stat((folder + "/" + entry.d_name).c_str(), &status) != 0 || S_ISREG(status.st_mode))
        names.emplace_back(entry.d_name);
    });
    if (!is_open) return SystemError(errno);
    std::ranges::sort(names);
    return names;
  });
}

absl::StatusOr<std::vector<std::string>> ExpandUserGlob(const std::string& pattern) {
  return CallWithTimeout(
      pattern, kDiscoveryTimeout, [=]() -> absl::StatusOr<std::vector<std::string>> {
        glob_t found{};
        // NOLINTNEXTLINE(concurrency-mt-unsafe): only the expansion of ~ is unsafe, and it is off.
        const int result = ::glob(pattern.c_str(), GLOB_ERR, nullptr, &found);
        const int error = errno;
        std::vector<std::string> paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
        ::globfree(&found);
        if (result == GLOB_ABORTED) return SystemError(error);
        return paths;
      });
}

}  // namespace pmu
