#pragma once

#include "exporter/packets/packet_source.h"

namespace testing_support {

inline std::optional<std::uint64_t> CountIn(const exporter::Report::Counts& counts,
                                            const char* event) {
  return counts.contains(event) ? std::optional(counts.at(event)) : std::nullopt;
}

inline std::optional<std::uint64_t> TotalPackets(const exporter::Report& report) {
  return CountIn(report.packets.total, exporter::kPacketCount);
}

inline std::map<std::string, std::uint64_t> PacketsByKey(const exporter::Report& report) {
  std::map<std::string, std::uint64_t> packets;
  for (const auto& [key, row] : report.packets.by_key)
    packets[key] = row.counts.at(exporter::kPacketCount);
  return packets;
}

}  // namespace testing_support
