#include "exporter/regions/probe_client.h"

#include <linux/sockios.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include <atomic>
#include <cstring>

#include "absl/strings/str_cat.h"
#include "exporter/base/short_waits.h"
#include "exporter/discover/tasks/processes.h"

namespace exporter {
namespace {

// Maps a thread's id in its container to its id here. Zero if the process has no such thread.
int FindOwnThread(const pmu::Roots& roots, int pid, std::uint32_t inner_id) {
  const std::string tasks = absl::StrCat(roots.proc, "/", pid, "/task/");
  const auto is_it = [&](std::int64_t tid) {
    const std::string status = pmu::ReadValue(absl::StrCat(tasks, tid, "/status"));
    const std::string ids = "\t" + pmu::FieldOf(status, "NSpid");
    return ids.ends_with(absl::StrCat("\t", inner_id));
  };
  if (is_it(inner_id)) return static_cast<int>(inner_id);
  const std::string own_ids =
      pmu::FieldOf(pmu::ReadValue(absl::StrCat(tasks, pid, "/status")), "NSpid");
  if (own_ids.find('\t') == std::string::npos) return 0;
  // The thread that has just begun a region is most likely among the newest.
  const std::vector<TaskEntry> all = ListTasks(tasks);
  const auto found =
      std::find_if(all.rbegin(), all.rend(), [&](const TaskEntry& task) { return is_it(task.id); });
  return found != all.rend() ? found->id : 0;
}

}  // namespace

ProbeClient::~ProbeClient() {
  const ShortWaits short_waits;  // Unread messages may hold descriptors.
  socket_ = pmu::UniqueFd();
}

absl::Status ProbeClient::HandleMessage(const ProbeMessage& message, const pmu::Roots& roots) {
  if (message.kind == kProbeThread) return AddThread(message, roots);
  if (message.kind == kProbeHello) return TakeHello(message, roots);
  const absl::MutexLock lock(&mutex_);
  if (message.kind == kProbeOmission) {
    told_.ended_early += message.number == kProbeThreadEndedEarly ? 1 : 0;
    told_.over_thread_limit += message.number == kProbeTooManyThreads ? 1 : 0;
    told_.has_too_many_regions |= message.number == kProbeTooManyRegions;
  } else if (message.kind == kProbeGoodbye) {
    origin_.reset();
  } else if (message.kind == kProbeThreadEnd) {
    threads_.erase(message.thread);
  } else if (message.kind == kProbeRegion && message.number == names_.size() + 1 &&
             message.number < kProbeMaxRegions) {
    names_.emplace_back(message.name, ::strnlen(message.name, kProbeNameSize - 1));
  } else {
    return pmu::Invalid("it sent a message that no probe sends, or too many regions");
  }
  return absl::OkStatus();
}

absl::Status ProbeClient::AddThread(const ProbeMessage& message, const pmu::Roots& roots) {
  const int tid = FindOwnThread(roots, peer_.pid, message.number);
  const std::optional<ThreadState> state = ReadThread(roots, peer_.pid, tid);
  const absl::MutexLock lock(&mutex_);
  ++told_.announced;
  if (!state) return absl::OkStatus();  // The thread may just have ended.
  static std::atomic<std::uint64_t> serial = 0;
  std::erase_if(threads_, [tid](const auto& known) { return known.second.tid == tid; });
  if (threads_.size() == kProbeMaxThreads)
    return absl::ResourceExhaustedError("it has too many threads");
  threads_[message.thread] = {message.thread, tid, state->start_time, ++serial, told_.announced};
  return absl::OkStatus();
}

absl::Status ProbeClient::TakeHello(const ProbeMessage& message, const pmu::Roots& roots) {
  const std::optional<ThreadState> main = ReadThread(roots, peer_.pid, peer_.pid);
  const int probe_tid = FindOwnThread(roots, peer_.pid, message.number);
  const absl::MutexLock lock(&mutex_);
  if (main) origin_ = {main->name, main->start_time, probe_tid};
  told_.process.assign(message.name, ::strnlen(message.name, kProbeNameSize - 1));
  return absl::OkStatus();
}

std::optional<ProbeClient::Origin> ProbeClient::origin() const {
  const absl::MutexLock lock(&mutex_);
  return origin_;
}

bool ProbeClient::HasTakenAllMessages() const {
  int unread = 0;
  return ::ioctl(socket_.get(), SIOCOUTQ, &unread) == 0 && unread == 0;
}

bool ProbeClient::Send(const ProbeMessage& message, std::span<const int> descriptors) const {
  alignas(cmsghdr) std::array<char, CMSG_SPACE((1 + kProbeMaxEvents) * sizeof(int))> control{};
  iovec body{const_cast<ProbeMessage*>(&message), sizeof message};
  msghdr envelope{.msg_iov = &body, .msg_iovlen = 1};
  if (!descriptors.empty()) {
    envelope.msg_control = control.data();
    envelope.msg_controllen = CMSG_SPACE(descriptors.size_bytes());
    cmsghdr* header = CMSG_FIRSTHDR(&envelope);
    header->cmsg_len = CMSG_LEN(descriptors.size_bytes());
    header->cmsg_level = SOL_SOCKET;
    header->cmsg_type = SCM_RIGHTS;
    std::memcpy(CMSG_DATA(header), descriptors.data(), descriptors.size_bytes());
  }
  return ::sendmsg(socket_.get(), &envelope, MSG_NOSIGNAL) == sizeof message;
}

bool ProbeClient::HasSameUser(const pmu::Roots& roots) const {
  struct stat status {};
  return ::stat(absl::StrCat(roots.proc, "/", peer_.pid).c_str(), &status) == 0 &&
         (peer_.uid == 0 || status.st_uid == peer_.uid);
}

bool ProbeClient::HasHungUp() const {
  pollfd state{.fd = socket_.get()};
  return ::poll(&state, 1, 0) > 0 && (state.revents & POLLHUP) != 0;
}

ProbeClient::Report ProbeClient::MakeReport() const {
  const absl::MutexLock lock(&mutex_);
  Report report = told_;
  report.threads.reserve(threads_.size());
  for (const auto& [token, thread] : threads_) report.threads.push_back(thread);
  return report;
}

std::string ProbeClient::RegionName(std::uint64_t region) const {
  const absl::MutexLock lock(&mutex_);
  return region - 1 < names_.size() ? names_[region - 1] : "";
}

std::size_t ProbeClient::region_and_thread_count() const {
  const absl::MutexLock lock(&mutex_);
  return names_.size() + threads_.size();
}

}  // namespace exporter
