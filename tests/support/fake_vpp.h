#pragma once

#include <fcntl.h>
#include <sys/mman.h>

#include <cstring>

#include "tests/support/process.h"
#include "tests/support/shipped.h"
#include "tests/support/socket_server.h"

namespace testing_support {

using SegmentTable = std::vector<std::vector<std::uint64_t>>;  // A row for each thread.

// What a segment has with per-node-counters on, and its drops.
struct SegmentGraph {
  struct Node {
    std::string name;
    std::uint64_t calls = 0;
    std::uint64_t vectors = 0;
    std::uint64_t clocks = 0;
  };

  std::uint64_t heartbeat = 7;
  std::uint64_t last_update = 60;
  std::uint64_t last_clear = 0;
  std::vector<Node> nodes;  // Their counts on each of the first `busy_workers`.
  std::size_t busy_workers = 1;
  SegmentTable missed;
  SegmentTable without_buffer;

  // The next refresh, in which each node gains so much.
  void Refresh(const std::vector<Node>& gains, std::uint64_t seconds = 10) {
    ++heartbeat;
    last_update += seconds;
    for (const Node& gain : gains) {
      auto node = std::find_if(nodes.begin(), nodes.end(),
                               [&](const Node& n) { return n.name == gain.name; });
      if (node == nodes.end()) node = nodes.insert(node, {gain.name});
      *node = {gain.name, node->calls + gain.calls, node->vectors + gain.vectors,
               node->clocks + gain.clocks};
    }
  }
};

// A statistics segment with interface names and received packets, laid out as VPP does it.
class SegmentBuilder {
 public:
  static constexpr std::uint64_t kBase = 0x7f0000000000;

  SegmentBuilder(const std::vector<std::string>& names, const SegmentTable& by_thread,
                 std::uint32_t names_type = 4, const SegmentGraph& graph = {}) {
    std::string directory = Entry(1, graph.heartbeat, "/sys/heartbeat");
    directory += Entry(1, graph.last_update, "/sys/last_update");
    directory += Entry(1, graph.last_clear, "/sys/last_stats_clear");
    directory += Entry(names_type, Names(names), "/if/names");
    directory += Entry(3, Table(by_thread, /*with_bytes=*/true), "/if/rx");
    directory += Entry(2, Table(graph.missed), "/if/rx-miss");
    directory += Entry(2, Table(graph.without_buffer), "/if/rx-no-buf");
    if (!graph.nodes.empty()) directory += NodeEntries(graph, by_thread.size());
    bytes.replace(0, 40,
                  Word(2) + Word(kBase) + Word(1) + Word(0) +
                      Word(Vector(directory, directory.size() / 144)));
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

  std::uint64_t Names(const std::vector<std::string>& names) {
    std::string pointers;
    for (const std::string& name : names) pointers += Word(Vector(name + '\0', name.size() + 1));
    return Vector(pointers, names.size());
  }

  std::uint64_t Table(const SegmentTable& rows, bool with_bytes = false) {
    std::string pointers;
    for (const std::vector<std::uint64_t>& row : rows) {
      std::string counts;
      for (const std::uint64_t count : row)
        counts += Word(count) + (with_bytes ? Word(count * 64) : "");
      pointers += Word(Vector(counts, row.size()));
    }
    return Vector(pointers, rows.size());
  }

  std::string NodeEntries(const SegmentGraph& graph, std::size_t threads) {
    using Node = SegmentGraph::Node;
    std::vector<std::string> names;
    names.reserve(graph.nodes.size());
    for (const Node& node : graph.nodes) names.push_back(node.name);
    std::string entries = Entry(4, Names(names), "/sys/node/names");
    for (const auto& [name, count] : {std::pair{"/sys/node/calls", &Node::calls},
                                      {"/sys/node/vectors", &Node::vectors},
                                      {"/sys/node/clocks", &Node::clocks}}) {
      SegmentTable rows(threads + 1);  // VPP has one row too many.
      for (const Node& node : graph.nodes) rows.at(1).push_back(node.*count);
      std::fill_n(rows.begin() + 2, graph.busy_workers - 1, rows[1]);
      entries += Entry(2, Table(rows), name);
    }
    return entries;
  }

  std::uint64_t Vector(const std::string& content, std::size_t size) {
    bytes.resize((bytes.size() + 7) / 8 * 8);
    bytes += Padded(size);
    const std::uint64_t pointer = kBase + bytes.size();
    bytes += content;
    return pointer;
  }
};

// One of the segments in the test data, such as "segment_a".
inline std::string CapturedSegment(const std::string& name) {
  const TempDir dir;
  RunToEnd(
      {"sh", "-c", "xz -dc " + TestData("vpp/" + name + ".bin.xz") + " >" + dir.path() + "/bin"});
  return pmu::ReadFile(dir / "bin", 8 << 20).value();
}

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
