#pragma once

#include <dirent.h>

#include <chrono>
#include <cstddef>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace pmu {

// Where the kernel's file systems are mounted.
struct Roots {
  std::string proc = "/proc";
  std::string sys = "/sys";
  std::string root = "/";  // The host's root file system.
};

// Fails with the system's reason, or with kOutOfRange past `limit` bytes.
absl::StatusOr<std::string> ReadFile(const std::string& path, std::size_t limit = 1 << 20);

// The same for an open file. With `max_silence`, it waits that long for each part of a pipe's data.
absl::StatusOr<std::string> ReadToEnd(int fd, std::size_t limit,
                                      std::chrono::seconds max_silence = {});

// A one-line kernel file without its line end. Empty if it cannot be read.
std::string ReadValue(const std::string& path);

// The integer in a one-line kernel file, or `otherwise`.
int ReadNumber(const std::string& path, int otherwise);

// The value of the first "key: value" line with this key, as in /proc/cpuinfo. Empty if none.
std::string FieldOf(absl::string_view text, absl::string_view key);

// Visits each entry but "." and "..". False, with errno set, if the directory cannot be opened.
// `start` is a position as seekdir takes it.
bool VisitDirectory(const std::string& path, absl::FunctionRef<void(const dirent&)> visit,
                    long start = 0);

// Names in sorted order. Empty if the directory cannot be read.
std::vector<std::string> ListDirectory(const std::string& path);

std::string ErrorText(int error);
absl::Status SystemError(int error);

}  // namespace pmu
