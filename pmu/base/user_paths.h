#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "pmu/base/status.h"

// A path that a user names may be a pipe, or lie on a mount that has stopped answering. No system
// call on such a path takes a timeout, so these functions make the calls on a helper thread.
namespace pmu {

// For files that are read at a start or reload, and for paths that each discovery visits.
inline constexpr std::chrono::seconds kLoadTimeout(5);
inline constexpr std::chrono::seconds kDiscoveryTimeout(1);

// Runs `call`, which uses `path`, and fails if it does not return in time. The call then stays
// blocked on its thread, so it must own all that it uses. Until it returns, further calls for that
// path fail at once.
absl::Status RunWithTimeout(const std::string& path, std::chrono::milliseconds timeout,
                            std::function<void()> call);

// As RunWithTimeout, for a call that returns an absl::StatusOr.
template <typename Call>
auto CallWithTimeout(const std::string& path, std::chrono::milliseconds timeout, Call call)
    -> decltype(call()) {
  const auto result = std::make_shared<decltype(call())>();
  PMU_RETURN_IF_ERROR(RunWithTimeout(path, timeout, [result, call] { *result = call(); }));
  return std::move(*result);
}

// Whether the error is that of a path that did not answer.
inline bool IsUnanswered(const absl::Status& status) { return absl::IsAborted(status); }

enum class Pipes { kRefuse, kRead };

// As ReadFile. With Pipes::kRead, pipes and devices are read too. One that the process inherited,
// as by /dev/stdin or the shell's <(command), has no timeout, because that command may be slow.
absl::StatusOr<std::string> ReadUserFile(const std::string& path, std::size_t limit,
                                         std::chrono::seconds timeout = kLoadTimeout,
                                         Pipes pipes = Pipes::kRefuse);

// The sorted names of a folder's regular files, and of its dangling links, which callers report.
absl::StatusOr<std::vector<std::string>> ListUserFiles(const std::string& folder);

// The paths that match a shell's pattern, in sorted order.
absl::StatusOr<std::vector<std::string>> ExpandUserGlob(const std::string& pattern);

}  // namespace pmu
