#pragma once

#include <sys/socket.h>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "pmu/base/files.h"
#include "pmu/perf/descriptor_budget.h"
#include "tests/support/daemon.h"
#include "tests/support/http.h"
#include "tests/support/process.h"

namespace testing_support {

// `field` is VmRSS or VmHWM.
inline double Megabytes(const Process& process, const char* field = "VmRSS") {
  return std::stod(pmu::FieldOf(pmu::ReadValue(absl::StrCat("/proc/", process.pid(), "/status")),
                                field)) /
         1024;
}

inline double Median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return values[values.size() / 2];
}

// The server's CPU seconds for each scrape, over a connection that is kept, as Prometheus keeps it.
inline double ScrapeCost(const Process& server, int port, int scrapes, bool gzip = false) {
  const pmu::UniqueFd socket = Connect(port);
  const std::string request = absl::StrCat("GET /metrics HTTP/1.1\r\nHost: x\r\n",
                                           gzip ? "Accept-Encoding: gzip\r\n" : "", "\r\n");
  std::string reply;
  std::vector<char> chunk(1 << 20);
  const double before = CpuSeconds(server);
  for (int i = 0; i < scrapes; ++i) {
    ::send(socket.get(), request.data(), request.size(), MSG_NOSIGNAL);
    reply.clear();
    for (std::size_t length = SIZE_MAX;
         reply.size() < length && !reply.ends_with("\r\n0\r\n\r\n");) {
      const ssize_t size = ::recv(socket.get(), chunk.data(), chunk.size(), 0);
      if (size <= 0) throw std::runtime_error("the server hung up");
      reply.append(chunk.data(), size);
      const std::size_t head = reply.find("\r\n\r\n");
      const std::size_t field = reply.substr(0, head).find("Content-Length: ");
      if (head != std::string::npos && field != std::string::npos)
        length = head + 4 + std::stoul(reply.substr(field + 16, 20));
    }
  }
  return (CpuSeconds(server) - before) / scrapes;
}

inline double IdlePercent(const Daemon& daemon) {
  ::sleep(12);  // Until retries have slowed down.
  const double before = CpuSeconds(*daemon.process);
  ::sleep(30);
  return (CpuSeconds(*daemon.process) - before) / 30 * 100;
}

// Runs those that the arguments name, or without any all.
inline void RunBenchmarks(int argc, char** argv,
                          const std::vector<std::pair<std::string, void (*)()>>& all) {
  pmu::RaiseDescriptorLimit();
  ::setlinebuf(stdout);
  for (const auto& [name, run] : all) {
    if (argc == 1 || std::find(argv + 1, argv + argc, name) != argv + argc) run();
  }
}

}  // namespace testing_support
