#include "exporter/series/series_store.h"

namespace exporter {

void PacketTotal::Take(std::uint64_t count, std::uint64_t generation) {
  // After a break the count may hold anything from before it, so that interval is given up.
  const bool follows = last_ && count >= *last_ && generation == generation_;
  if (epoch_ == 0 || follows) AddTo(total_, count - last_.value_or(0));
  if (!follows) ++epoch_;
  last_ = count;
  generation_ = generation;
  is_known_ = true;
}

void PacketTotal::Add(std::uint64_t packets, std::uint64_t calls) {
  AddTo(total_, packets);
  AddTo(calls_, calls);
  epoch_ = 1;
  is_known_ = true;
}

void PacketTotal::Break() {
  last_.reset();
  is_known_ = false;
}

BundleTotals& Series::TallyFor(std::size_t entry, const std::shared_ptr<const BundlePlan>& plan) {
  for (Cell& cell : cells) {
    const BundlePlan& old = cell.tally.plan();
    if (old.bundle->name != plan->bundle->name || old.core_type != plan->core_type ||
        old.extent != plan->extent) {
      continue;
    }
    cell.entry = entry;
    cell.tally.Adopt(plan);
    return cell.tally;
  }
  return cells.emplace_back(Cell{entry, BundleTotals(plan)}).tally;
}

Series& SeriesStore::RowFor(const std::shared_ptr<const Labels>& labels,
                            const std::string& packet_key) {
  Series& row = rows_[labels->text];
  if (row.labels == nullptr) row = {.labels = labels, .packet_key = packet_key};
  return row;
}

void SeriesStore::TakePackets(const PacketReading* reading, const PacketKeys& keys) {
  if (reading == nullptr) return ForEachRow([](Series& row) { row.packets.Miss(); });
  const bool is_alone = reading->total && reading->total_belongs_to_lone_instance &&
                        keys.size() == 1 && keys.begin()->second.instances == 1;
  for (auto& [text, row] : rows_) {
    const auto count = reading->by_instance.find(row.packet_key);
    const auto bearers = keys.find(row.packet_key);
    if (count != reading->by_instance.end() && bearers != keys.end() &&
        bearers->second.AreOne(*reading)) {
      row.packets.Take(count->second, reading->generation);
    } else if (is_alone && row.instances == 1) {
      row.packets.Take(*reading->total, reading->generation);
    } else {
      row.packets.Break();
    }
  }
  if (reading->total) {
    whole_.packets.Take(*reading->total, reading->generation);
  } else {
    whole_.packets.Break();
  }
}

PacketKeys SeriesStore::Keys() const {
  PacketKeys keys;
  for (const auto& [text, row] : rows_) {
    if (row.instances == 0) continue;
    Bearers& bearers = keys[row.packet_key];
    ++bearers.rows;
    bearers.instances += row.instances;
  }
  return keys;
}

void SeriesStore::BreakPackets() {
  ForEachRow([](Series& row) { row.packets.Break(); });
}

void SeriesStore::EndChange(pmu::Nanos now, bool keeps_rows) {
  std::erase_if(region_threads, [](const auto& entry) { return entry.second == 0; });
  std::erase_if(rows_, [&](const auto& entry) {
    return !keeps_rows && entry.second.instances == 0 &&
           !region_threads.contains(entry.second.thread);
  });
  ForEachRow([&](Series& row) {
    for (Series::Cell& cell : row.cells) cell.tally.TakeBaseline(now, row.packets.traffic());
  });
}

void SeriesStore::EndReading(pmu::Nanos now, pmu::Nanos window) {
  ForEachRow([&](Series& row) {
    for (Series::Cell& cell : row.cells) cell.tally.EndReading(now, row.packets.traffic(), window);
  });
}

void SeriesStore::Reset(const std::set<std::string>& bundles) {
  ForEachRow([&](Series& row) {
    for (Series::Cell& cell : row.cells) {
      if (bundles.contains(cell.tally.plan().bundle->name)) cell.tally.Reset();
    }
  });
}

void SeriesStore::KeepOnly(const std::set<std::string>& bundles) {
  ForEachRow([&](Series& row) {
    row.cells.remove_if([&](const Series::Cell& cell) {
      return !bundles.contains(cell.tally.plan().bundle->name);
    });
  });
}

}  // namespace exporter
