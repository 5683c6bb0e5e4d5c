#include "pmu/perf/group.h"

#include <linux/perf_event.h>

#include <algorithm>
#include <cerrno>
#include <utility>

namespace pmu {
namespace {

// A record starts with the number of events, the time enabled and the time running.
constexpr std::size_t kHeaderWords = 3;

perf_event_attr AttributesOf(const Event& event, const Site& site, bool is_leader) {
  perf_event_attr attributes{};
  attributes.size = sizeof attributes;
  attributes.type = site.unit != 0 && event.NeedsPmuCounter() ? site.unit : event.type;
  attributes.config = event.code[0];
  attributes.config1 = event.code[1];
  attributes.config2 = event.code[2];
  attributes.read_format =
      PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
  attributes.exclude_user = event.modes == Modes::kKernel;
  attributes.exclude_kernel = event.modes == Modes::kUser;
  attributes.exclude_hv = event.modes != Modes::kBoth;
  attributes.exclude_host = event.side == Side::kGuests;
  attributes.exclude_guest = event.side == Side::kHost;
  attributes.inherit = site.inherits;
  attributes.pinned = is_leader && site.is_pinned;
  // A sibling that joins an enabled leader of another PMU reads 0 for ever.
  attributes.disabled = is_leader;
  // Without this Arm's driver overlooks a disabled leader when it checks that the group fits.
  attributes.enable_on_exec = is_leader && site.start != Site::Start::kHeld;
  return attributes;
}

}  // namespace

std::variant<Group, OpenFailure> Group::Open(Kernel& kernel, std::span<const Event> events,
                                             const Site& site) {
  Group group(kernel);
  group.fds_.reserve(events.size());
  const unsigned long flags = PERF_FLAG_FD_CLOEXEC | (site.is_cgroup ? PERF_FLAG_PID_CGROUP : 0);
  for (const Event& event : events) {
    const bool is_leader = group.fds_.empty();
    perf_event_attr attributes = AttributesOf(event, site, is_leader);
    const auto open = [&] {
      return kernel.Open(attributes, site.pid, site.cpu, is_leader ? -1 : group.fds_[0], flags);
    };
    int fd = open();
    // While a guest with a mediated PMU exists, the kernel refuses to count in guests.
    if (fd == -EOPNOTSUPP && event.kind == Source::Kind::kCore && event.side == Side::kBoth) {
      attributes.exclude_guest = 1;
      group.lacks_guests_ = true;
      fd = open();
    }
    if (fd < 0) return OpenFailure{-fd, group.fds_.size()};
    group.fds_.push_back(fd);
  }
  group.records_.resize(2 * (kHeaderWords + events.size()));
  return group;
}

Group& Group::operator=(Group&& other) noexcept {
  std::swap(kernel_, other.kernel_);
  fds_.swap(other.fds_);
  records_.swap(other.records_);
  lacks_guests_ = other.lacks_guests_;
  return *this;
}

Group::~Group() {
  // The leader goes last, or its siblings would carry on as groups of their own.
  std::for_each(fds_.rbegin(), fds_.rend(), [this](int fd) { kernel_->Close(fd); });
}

bool Group::Enable() { return kernel_->Ioctl(fds_[0], PERF_EVENT_IOC_ENABLE) == 0; }

bool Group::Disable() { return kernel_->Ioctl(fds_[0], PERF_EVENT_IOC_DISABLE) == 0; }

bool Group::Read() {
  const std::size_t words = records_.size() / 2;
  const std::span<std::uint64_t> last = std::span(records_).first(words);
  const std::span<std::uint64_t> fresh = std::span(records_).last(words);
  ssize_t size = -ECHILD;  // The kernel says so while it copies the group for a new child.
  for (int tries = 0; size == -ECHILD && tries < 100; ++tries) size = kernel_->Read(fds_[0], fresh);
  if (size != static_cast<ssize_t>(fresh.size_bytes())) return false;
  for (std::size_t i = 1; i < words; ++i) {
    // A count that stepped back would wrap around to a huge increase.
    const std::uint64_t value = std::max(fresh[i], last[i]);
    fresh[i] = value - last[i];
    last[i] = value;
  }
  return true;
}

GroupDelta Group::delta() const {
  const std::span<const std::uint64_t> record = std::span(records_).last(records_.size() / 2);
  return {.enabled = record[1], .running = record[2], .counts = record.subspan(kHeaderWords)};
}

}  // namespace pmu
