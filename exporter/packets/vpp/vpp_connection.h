#pragma once

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "exporter/base/mapping.h"
#include "exporter/packets/vpp/vpp_segment.h"
#include "pmu/base/files.h"

namespace exporter {

// The statistics segment of one run of VPP.
struct VppAttachment {
  VppAttachment(int fd, std::size_t size) : mapping(fd, size) {}

  // As the kernel has it. Row 0 of the segment is the main thread, and row k + 1 is worker k.
  std::string ThreadName(std::size_t row) const;

  Mapping mapping;
  VppSegment segment{mapping.bytes()};
  ino_t inode = 0;
  pid_t pid = 0;
  std::string thread_prefix = "vpp";
};

// Follows the VPP that listens on one statistics socket, through its restarts.
class VppConnection {
 public:
  VppConnection(std::string socket, pmu::Roots roots)
      : socket_(std::move(socket)), roots_(std::move(roots)) {}

  // A dead VPP's segment stays readable, so the socket is asked each time whose segment it is. It
  // gives the same object for as long as the same VPP runs.
  absl::StatusOr<std::shared_ptr<VppAttachment>> Refresh();

  // An error that names this VPP. Any thread may call it.
  absl::Status Down(absl::string_view reason) const;

 private:
  absl::StatusOr<std::shared_ptr<VppAttachment>> Attach() const;

  const std::string socket_;
  const pmu::Roots roots_;
  std::shared_ptr<VppAttachment> current_;
  int timeouts_in_a_row_ = 0;
};

}  // namespace exporter
