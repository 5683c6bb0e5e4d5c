#include "exporter/packets/dpdk/dpdk_socket.h"

#include <poll.h>

#include <optional>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "exporter/base/unix_socket.h"
#include "exporter/discover/tasks/processes.h"
#include "pmu/base/text.h"
#include "pmu/base/user_paths.h"
#include "re2/re2.h"

namespace exporter {
namespace {

using Found = DpdkSocketFinder::Found;

constexpr std::size_t kMostDpdkProcesses = 16;

// The telemetry sockets that listen in a network namespace, by their inodes.
std::map<std::uint64_t, std::string> ListTelemetrySockets(const std::string& proc_folder) {
  // The flag 00010000 marks a socket that listens.
  static const RE2 kLine(
      R"(\S+ \S+ \S+ 00010000 \S+ \S+ +(\d+) (/.*/dpdk_telemetry\.v2(?::\d+)?))");
  const std::string text = pmu::ReadFile(proc_folder + "/net/unix", 64 << 20).value_or("");
  std::map<std::uint64_t, std::string> sockets;
  for (const absl::string_view line : absl::StrSplit(text, '\n')) {
    std::uint64_t inode = 0;
    std::string path;
    if (absl::StrContains(line, "dpdk_telemetry") &&
        RE2::FullMatch(std::string(line), kLine, &inode, &path))
      sockets[inode] = path;
  }
  return sockets;
}

// `path` is the one that a program gave. If it has a root or a /tmp of its own, as in a container,
// ours has nothing there, or another program's socket.
std::vector<std::string> WaysTo(const std::string& path, const std::string& proc_folder) {
  std::vector<std::string> ways = {path, absl::StrCat(proc_folder, "/root", path)};
  // /var/run is often an absolute link, which would lead back into our root.
  if (path.starts_with("/var/run/"))
    ways.push_back(absl::StrCat(proc_folder, "/root", path.substr(4)));
  return ways;
}

std::vector<std::string> DefaultPlaces() {
  const std::string below = "/dpdk/rte/dpdk_telemetry.v2";
  std::vector<std::string> places = {"/var/run" + below};
  if (const char* folder = ::secure_getenv("XDG_RUNTIME_DIR")) places.push_back(folder + below);
  for (std::string& place :
       pmu::ExpandUserGlob("/run/user/*" + below).value_or(std::vector<std::string>{})) {
    if (!pmu::Contains(places, place)) places.push_back(std::move(place));
  }
  places.push_back("/tmp" + below);
  return places;
}

// The places that did not answer, as one error.
class Attempts {
 public:
  std::optional<Found> Connect(const std::string& path) {
    absl::StatusOr<pmu::UniqueFd> socket = ConnectTo(path, SOCK_SEQPACKET);
    if (socket.ok()) return Found{path, *std::move(socket)};
    Add(absl::Status(socket.status().code(),
                     absl::StrCat(pmu::Quoted(path), " (", socket.status().message(), ")")));
    return std::nullopt;
  }

  void Add(const absl::Status& failure) {
    const bool is_known = std::ranges::any_of(failures_, [&](const std::string& earlier) {
      return absl::StrContains(earlier, failure.message());
    });
    if (!failure.message().empty() && !is_known) failures_.emplace_back(failure.message());
    is_denied_ |= absl::IsPermissionDenied(failure);
  }

  absl::Status Failure() const {
    return {is_denied_ ? absl::StatusCode::kPermissionDenied : absl::StatusCode::kNotFound,
            absl::StrJoin(failures_, ", ")};
  }

 private:
  std::vector<std::string> failures_;
  bool is_denied_ = false;
};

}  // namespace

absl::StatusOr<Found> DpdkSocketFinder::OfProcesses(const std::set<pid_t>& processes) {
  Attempts attempts;
  std::map<std::uint64_t, pid_t> known = std::exchange(owners_, {});
  std::size_t asked = 0;
  for (const pid_t pid : processes) {
    if (++asked > kMostDpdkProcesses) break;
    const std::string folder = FolderOfLiveThread(absl::StrCat(roots_.proc, "/", pid));
    for (const auto& [inode, path] : ListTelemetrySockets(folder)) {
      owners_.insert(known.extract(inode));
      if (owners_.contains(inode) && !processes.contains(owners_[inode])) continue;
      for (const std::string& place : WaysTo(path, folder)) {
        std::optional<Found> found = attempts.Connect(place);
        if (!found) continue;
        const pid_t owner = owners_[inode] = PeerOf(found->socket.get()).pid;
        if (processes.contains(owner)) return *std::move(found);
        // DPDK 22.11.0 loses one of its ten places if a client leaves before the greeting.
        AwaitSocket(found->socket.get(), POLLIN, In(std::chrono::milliseconds(100)));
      }
    }
  }
  return attempts.Failure();
}

absl::StatusOr<Found> DpdkSocketFinder::Anywhere(const std::set<pid_t>& processes) {
  absl::StatusOr<Found> own = OfProcesses(processes);
  if (own.ok()) return own;
  Attempts attempts;
  attempts.Add(own.status());
  // If the program has a socket that is closed to us, another program's would give wrong counts.
  if (absl::IsPermissionDenied(own.status()))
    return absl::PermissionDeniedError(absl::StrCat("tried ", own.status().message()));
  for (const std::string& place : DefaultPlaces()) {
    if (std::optional<Found> found = attempts.Connect(place)) return *std::move(found);
  }
  std::vector others = pmu::Mapped(ListTelemetrySockets(roots_.proc),
                                   [](const auto& entry) { return entry.second; });
  if (processes.empty() && others.size() == 1) {
    if (std::optional<Found> found = attempts.Connect(others[0])) return *std::move(found);
    others.clear();
  }
  for (std::string& other : others) other = pmu::Quoted(other);
  return absl::Status(attempts.Failure().code(),
                      absl::StrCat("tried ", attempts.Failure().message(),
                                   others.empty() ? "" : ". Programs on this host listen at ",
                                   pmu::JoinWords(others)));
}

// A secondary process binds a socket in its primary's folder, and names it after its own id. In a
// container that is the last of its ids.
bool DpdkSocketFinder::HasSecondary(const std::string& path,
                                    const std::set<pid_t>& processes) const {
  std::size_t asked = 0;
  for (const pid_t pid : processes) {
    if (++asked > kMostDpdkProcesses) break;
    const std::string folder = FolderOfLiveThread(absl::StrCat(roots_.proc, "/", pid));
    const std::string ids =
        absl::StrCat(pid, " ", pmu::FieldOf(pmu::ReadValue(folder + "/status"), "NSpid"));
    const std::vector<std::string> words =
        absl::StrSplit(ids, absl::ByAnyChar(" \t"), absl::SkipEmpty());
    const std::string name =
        absl::StrCat(path.substr(0, path.rfind('/')), "/mp_socket_", words.back(), "_");
    if (absl::StrContains(pmu::ReadFile(folder + "/net/unix", 64 << 20).value_or(""), name))
      return true;
  }
  return false;
}

absl::string_view AdviceForDpdk(const absl::Status& failure) {
  return absl::IsPermissionDenied(failure)
             ? ". Run the exporter as DPDK's user, or grant CAP_DAC_OVERRIDE"
             : ". Start the program, or check that the setting \"socket\" matches the program's "
               "--file-prefix";
}

}  // namespace exporter
