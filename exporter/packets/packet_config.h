#pragma once

namespace exporter {

// A target's `packets`.
struct PacketConfig {
  enum class Kind { kNone, kKernel };

  Kind kind = Kind::kNone;

  bool operator==(const PacketConfig&) const = default;
};

}  // namespace exporter
