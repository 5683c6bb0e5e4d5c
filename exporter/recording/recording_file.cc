#include "exporter/recording/recording_file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "absl/time/clock.h"
#include "pmu/base/files.h"
#include "pmu/base/text.h"
#include "pmu/base/unique_fd.h"
#include "pmu/base/user_paths.h"

namespace exporter {
namespace {

absl::Status CannotWrite(const std::string& path, int error) {
  return pmu::Unavailable("cannot write ", pmu::Quoted(path), ": ", pmu::ErrorText(error));
}

// A device or a pipe, such as /dev/stdout, must be written to and not replaced.
bool IsStream(const std::string& path) {
  std::error_code error;
  return std::filesystem::is_other(path, error);
}

// Follows links also to a file that does not exist yet, as open does.
std::filesystem::path EndOfLinks(std::filesystem::path path, std::error_code& error) {
  constexpr int kMostLinks = 40;  // As in Linux.
  for (int links = 0; links < kMostLinks; ++links) {
    std::error_code no_link;
    const std::filesystem::path next = std::filesystem::read_symlink(path, no_link);
    if (no_link) return path;
    path = path.parent_path() / next;
  }
  error = std::make_error_code(std::errc::too_many_symbolic_link_levels);
  return path;
}

// A new file beside the one that `path` leads to. It is removed unless it has replaced that one.
class DraftFile {
 public:
  explicit DraftFile(const std::string& path) {
    std::error_code error;
    path_ = EndOfLinks(path, error);
    draft_ = path_.parent_path() /
             absl::StrCat(".pmu_exporter.", ::getpid(), ".", absl::ToUnixNanos(absl::Now()));
    file_ = pmu::UniqueFd(::open(draft_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
    error_ = error ? error.value() : file_ ? 0 : errno;
    if (std::filesystem::is_directory(path_, error)) error_ = EISDIR;
    if (struct stat old{}; ::stat(path_.c_str(), &old) == 0)
      ::fchmod(file_.get(), old.st_mode & 0777);
  }
  DraftFile(const DraftFile&) = delete;
  DraftFile& operator=(const DraftFile&) = delete;
  ~DraftFile() {
    if (file_) ::unlink(draft_.c_str());
  }

  void Replace(absl::string_view text) {
    while (error_ == 0 && !text.empty()) {
      const ssize_t size = ::write(file_.get(), text.data(), text.size());
      if (size < 0) error_ = errno;
      text.remove_prefix(std::max<ssize_t>(size, 0));
    }
    if (error_ == 0 && ::fsync(file_.get()) != 0) error_ = errno;
    if (error_ == 0 && ::rename(draft_.c_str(), path_.c_str()) != 0) error_ = errno;
  }

  int error() const { return error_; }

 private:
  std::filesystem::path path_;
  std::filesystem::path draft_;
  pmu::UniqueFd file_;
  int error_ = 0;
};

}  // namespace

absl::StatusOr<Recording> ReadRecording(const std::string& path) {
  const absl::StatusOr<std::string> text =
      pmu::ReadUserFile(path, kMaxRecordingBytes, pmu::kLoadTimeout, pmu::Pipes::kRead);
  if (absl::IsOutOfRange(text.status())) {
    return pmu::Invalid(pmu::Printable(path), ": the file has over ", kMaxRecordingBytes >> 20,
                        " MiB, which no recording has");
  }
  absl::StatusOr<Recording> recording = text.ok() ? ParseRecording(*text) : text.status();
  if (recording.ok()) return recording;
  return pmu::Invalid(pmu::Printable(path), ": ", recording.status().message());
}

absl::Status CheckWritable(const std::string& path) {
  const int error = IsStream(path) ? 0 : DraftFile(path).error();
  return error == 0 ? absl::OkStatus() : CannotWrite(path, error);
}

absl::Status WriteRecording(const Recording& recording, const std::string& path) {
  const std::string text = RecordingText(recording);
  if (text.size() > kMaxRecordingBytes) {
    return pmu::Invalid("the recording would have over ", kMaxRecordingBytes >> 20,
                        " MiB; record fewer targets, bundles or repeats");
  }
  if (IsStream(path)) {
    std::ofstream stream(path);
    return stream << text << std::flush ? absl::OkStatus() : CannotWrite(path, errno);
  }
  DraftFile draft(path);
  draft.Replace(text);
  return draft.error() == 0 ? absl::OkStatus() : CannotWrite(path, draft.error());
}

absl::Status ExtendRecording(const Recording& recording, std::size_t earlier_samples,
                             const std::string& path) {
  // The file itself is about to be replaced, so the lock is on its folder.
  std::error_code error;
  const std::filesystem::path folder = std::filesystem::absolute(path, error).parent_path();
  const pmu::UniqueFd lock(::open(folder.c_str(), O_RDONLY | O_CLOEXEC));
  ::flock(lock.get(), LOCK_EX);
  if (IsStream(path) || ReadRecording(path).value_or(Recording()).samples == earlier_samples)
    return WriteRecording(recording, path);
  return pmu::Unavailable(pmu::Quoted(path), " has changed meanwhile; append one run at a time");
}

}  // namespace exporter
