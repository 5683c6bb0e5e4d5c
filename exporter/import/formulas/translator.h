#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "exporter/import/formulas/expression.h"
#include "exporter/import/formulas/units.h"
#include "exporter/import/formulas/vendor_events.h"
#include "exporter/import/tables/import_cpu.h"

namespace exporter {

// A vendor's metric in a bundle's terms.
struct Translation {
  // Metrics of different levels cannot share a bundle.
  enum class Level { kCore, kSocket, kUnit };

  const VendorMetric* metric = nullptr;
  const Expression* vendors_value = nullptr;
  const Expression* value = nullptr;  // In the base unit.
  BaseUnit unit;
  std::string term_name;  // For its formula where it is a part of others.
  Level level = Level::kCore;
  std::vector<std::string> counters;
  std::set<std::string>
      caveats;  // Sentences for its help, on where it is not just as the vendor's.
  bool needs_whole_cpus = false;  // It would be wrong for a thread.

  bool IsRefused() const { return value->kind == Expression::Kind::kRefusal; }
  // Why it cannot be imported by itself. Empty if it can.
  std::string Refusal() const;
};

// Translates one CPU's metrics for hosts with SMT on or off, and of one stepping.
class Translator {
 public:
  // `cpu` must outlive it.
  Translator(const ImportCpu& cpu, bool has_smt, unsigned stepping);

  const Translation& Translate(const VendorMetric& metric);
  const ImportedEvent& EventOf(const std::string& counter) const {
    return events_by_counter_.at(counter);
  }
  const ImportCpu& cpu() const { return cpu_; }

 private:
  // A formula as it is parsed, which other formulas may refer to.
  struct Parsed {
    const Expression* value = nullptr;
    std::set<std::string> caveats;
  };

  const Parsed& Parse(const VendorMetric& metric);
  const Expression* ValueOfName(const VendorMetric& metric, const std::string& written,
                                Parsed& parsed);
  const Expression* ValueOfConstant(const VendorMetric& metric, const std::string& name,
                                    Parsed& parsed);
  const Expression* ValueOfQuery(const std::string& function, const std::string& name);
  const Expression* CounterFor(const std::string& event);
  const Expression* ForOneSocket(const Translation& translation);
  void ListCounters(Translation& translation);
  void ConvertToBaseUnit(Translation& translation);

  const ImportCpu& cpu_;
  const bool has_smt_;
  const unsigned stepping_;
  const VendorEvents events_;
  ExpressionPool pool_;
  std::map<std::string, const Expression*> counters_by_event_;
  std::map<std::string, ImportedEvent> events_by_counter_;
  std::map<std::pair<std::size_t, std::string>, const VendorMetric*> by_name_;  // And by folder.
  std::map<const VendorMetric*, Parsed> parsed_;
  std::map<const VendorMetric*, Translation> translations_;
  int references_ = 0;  // How many metrics are being parsed, each for the one before it.
};

// The steppings at which the CPU's formulas change, with 0 first.
std::vector<unsigned> SteppingsThatDiffer(const ImportCpu& cpu);

}  // namespace exporter
