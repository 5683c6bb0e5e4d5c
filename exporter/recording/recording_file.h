#pragma once

#include <string>

#include "exporter/recording/recording.h"

// Errors name the file.
namespace exporter {

inline constexpr std::size_t kMaxRecordingBytes = std::size_t{32} << 20;

absl::StatusOr<Recording> ReadRecording(const std::string& path);

// Fails unless a file can be made there.
absl::Status CheckWritable(const std::string& path);

// The file is replaced whole, or not at all.
absl::Status WriteRecording(const Recording& recording, const std::string& path);
// The same for a recording that began as the file's. Fails unless that still has as many samples.
absl::Status ExtendRecording(const Recording& recording, std::size_t earlier_samples,
                             const std::string& path);

}  // namespace exporter
