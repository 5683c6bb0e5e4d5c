#pragma once

#include <memory>
#include <vector>

#include "exporter/collect/derivation.h"
#include "exporter/collect/layout.h"
#include "exporter/collect/ledger.h"
#include "exporter/collect/snapshot.h"

namespace exporter {

// Works out the figures of a Snapshot from a target's tallies.
class TableMaker {
 public:
  TableMaker(std::shared_ptr<const Layout> layout, bool raw_counts);

  // `report` must have its bundles and their statuses.
  void Fill(const Ledger& ledger, Span span, TargetReport& report);

 private:
  void AddLine(const Row& row, const Row::Cell& cell, Span span, bool is_whole, Table& table);

  const std::shared_ptr<const Layout> layout_;
  const bool raw_counts_;
  std::vector<std::unique_ptr<Derivation>> derivations_;  // By entry, made when first needed.
  std::vector<std::uint64_t> increases_;
};

}  // namespace exporter
