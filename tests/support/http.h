#pragma once

#include <string>

#include "pmu/base/unique_fd.h"

// A client for servers on loopback.
namespace testing_support {

struct Reply {
  int status = 0;  // Zero if there was no answer.
  std::string head;
  std::string body;
};

pmu::UniqueFd Connect(int port, const char* from = "127.0.0.1");
Reply Request(int port, const std::string& method, const std::string& path,
              const std::string& headers = "");
inline Reply Get(int port, const std::string& path) { return Request(port, "GET", path); }

// For a server that cannot choose its own.
int FreePort();

}  // namespace testing_support
