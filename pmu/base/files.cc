#include "pmu/base/files.h"

#include <fcntl.h>
#include <poll.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <memory>
#include <system_error>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "pmu/base/unique_fd.h"

namespace pmu {

std::string ErrorText(int error) { return std::generic_category().message(error); }

absl::Status SystemError(int error) { return {absl::ErrnoToStatusCode(error), ErrorText(error)}; }

absl::StatusOr<std::string> ReadFile(const std::string& path, std::size_t limit) {
  const UniqueFd file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) return SystemError(errno);
  return ReadToEnd(file.get(), limit);
}

absl::StatusOr<std::string> ReadToEnd(int fd, std::size_t limit, std::chrono::seconds max_silence) {
  std::string content;
  std::array<char, 4096> chunk;
  while (true) {
    pollfd input{.fd = fd, .events = POLLIN};
    if (max_silence.count() > 0 && ::poll(&input, 1, max_silence.count() * 1000) == 0) {
      return absl::DeadlineExceededError(absl::StrCat(
          "it is not a regular file, and gave no data for ", max_silence.count(), " s"));
    }
    const ssize_t size = ::read(fd, chunk.data(), chunk.size());
    if (size < 0) return SystemError(errno);
    if (size == 0) return content;
    content.append(chunk.data(), size);
    if (content.size() > limit)
      return absl::OutOfRangeError(absl::StrCat("larger than the limit of ", limit / 1024, " KiB"));
  }
}

std::string ReadValue(const std::string& path) {
  std::string value = ReadFile(path).value_or("");
  absl::StripAsciiWhitespace(&value);
  return value;
}

int ReadNumber(const std::string& path, int otherwise) {
  int number = 0;
  return absl::SimpleAtoi(ReadValue(path), &number) ? number : otherwise;
}

std::string FieldOf(absl::string_view text, absl::string_view key) {
  for (const absl::string_view line : absl::StrSplit(text, '\n')) {
    const std::size_t colon = line.find(':');
    if (colon != absl::string_view::npos &&
        absl::StripAsciiWhitespace(line.substr(0, colon)) == key) {
      return std::string(absl::StripAsciiWhitespace(line.substr(colon + 1)));
    }
  }
  return "";
}

bool VisitDirectory(const std::string& path, absl::FunctionRef<void(const dirent&)> visit,
                    long start) {
  const std::unique_ptr<DIR, int (*)(DIR*)> directory(::opendir(path.c_str()), ::closedir);
  if (directory && start != 0) ::seekdir(directory.get(), start);
  while (const dirent* entry = directory ? ::readdir(directory.get()) : nullptr) {
    if (const absl::string_view name = entry->d_name; name != "." && name != "..") visit(*entry);
  }
  return directory != nullptr;
}

std::vector<std::string> ListDirectory(const std::string& path) {
  std::vector<std::string> names;
  VisitDirectory(path, [&](const dirent& entry) { names.emplace_back(entry.d_name); });
  std::ranges::sort(names);
  return names;
}

}  // namespace pmu
