#pragma once

#include <cstdint>

namespace exporter {

// Why a figure has no value. serve/absent_figures.cc has a name and an explanation for each.
enum class Absence : std::uint8_t {
  kNone,
  kEnded,
  kJustStarted,
  kGap,
  kNotScheduled,
  kTooShort,
  kIdle,
  kNoCalls,
  kNoPacketSource,
  kPacketSourceDown,
  kPacketsOnlyInTotal,
  kPacketsUnknown,
  kPacketsRestarted,
  kOneCoreType,
  kInstancesMissing,
  kNoPackets,
  kNoDropCount,
  kNoDataplaneCount,
  kAwaitsDataplane,
  kUnknownInput,
  kZeroDivisor,
};

}  // namespace exporter
