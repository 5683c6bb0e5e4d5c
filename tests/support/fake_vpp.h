#pragma once

#include <fcntl.h>
#include <sys/mman.h>

#include <cstring>

#include "tests/support/socket_server.h"

namespace testing_support {

// A statistics segment with interface names and received packets, laid out as VPP does it.
class SegmentBuilder {
 public:
  static constexpr std::uint64_t kBase = 0x7f0000000000;

  SegmentBuilder(const std::vector<std::string>& names,
                 const std::vector<std::vector<std::uint64_t>>& by_thread,
                 std::uint32_t names_type = 4) {
    std::string name_pointers;
    for (const std::string& name : names)
      name_pointers += Word(Vector(name + '\0', name.size() + 1));
    std::string row_pointers;
    for (const std::vector<std::uint64_t>& row : by_thread) {
      std::string counts;
      for (const std::uint64_t packets : row) counts += Word(packets) + Word(packets * 64);
      row_pointers += Word(Vector(counts, row.size()));
    }
    std::string directory = Entry(1, 7, "/sys/heartbeat") + Entry(2, 1, "/if/rx-miss");
    directory += Entry(3, Vector(row_pointers, by_thread.size()), "/if/rx");
    directory += Entry(names_type, Vector(name_pointers, names.size()), "/if/names");
    bytes.replace(0, 40, Word(2) + Word(kBase) + Word(1) + Word(0) + Word(Vector(directory, 4)));
  }

  static std::string Word(std::uint64_t value) {
    return {reinterpret_cast<const char*>(&value), 8};
  }

  std::string bytes = std::string(64, '\0');

 private:
  // The padding after a type or a length is not zero in a real segment either.
  static std::string Padded(std::uint32_t value) { return Word(0xdeadULL << 32 | value); }

  static std::string Entry(std::uint32_t type, std::uint64_t value, std::string name) {
    name.push_back('\0');
    name.resize(128, 'x');
    return Padded(type) + Word(value) + name;
  }

  std::uint64_t Vector(const std::string& content, std::size_t size) {
    bytes.resize((bytes.size() + 7) / 8 * 8);
    bytes += Padded(size);
    const std::uint64_t pointer = kBase + bytes.size();
    bytes += content;
    return pointer;
  }
};

// Serves a segment as VPP's statistics socket does.
class FakeVpp {
 public:
  FakeVpp(const std::string& path, const std::string& segment)
      : file_(::memfd_create("stats", MFD_ALLOW_SEALING | MFD_CLOEXEC)) {
    Overwrite(segment);
    ::fcntl(file_.get(), F_ADD_SEALS, F_SEAL_SHRINK);
    server_.emplace(path, [this](int client, const SocketServer&) { Send(client); });
  }

  void Overwrite(const std::string& segment) const {
    if (::pwrite(file_.get(), segment.data(), segment.size(), 0) < 0)
      throw std::runtime_error("pwrite");
  }

 private:
  void Send(int client) const {
    alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
    msghdr message{.msg_control = control.data(), .msg_controllen = control.size()};
    cmsghdr* header = CMSG_FIRSTHDR(&message);
    header->cmsg_len = CMSG_LEN(sizeof(int));
    header->cmsg_level = SOL_SOCKET;
    header->cmsg_type = SCM_RIGHTS;
    const int fd = file_.get();
    std::memcpy(CMSG_DATA(header), &fd, sizeof fd);
    ::sendmsg(client, &message, MSG_NOSIGNAL);
  }

  const pmu::UniqueFd file_;
  std::optional<SocketServer> server_;
};

}  // namespace testing_support
