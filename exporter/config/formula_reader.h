#pragma once

#include <set>
#include <string>
#include <vector>

#include "exporter/config/bundle.h"
#include "exporter/config/formula.h"
#include "exporter/config/yaml_reader.h"

namespace exporter {

inline constexpr std::size_t kMaxFormulas = 512;

// Reads the formulas of one bundle file, and checks that each name in them has been declared.
class FormulaReader {
 public:
  explicit FormulaReader(YamlReader& reader);

  void Declare(const std::string& name) { inputs_.insert(name); }
  Formula Read(const Node& node);

 private:
  YamlReader& reader_;
  std::set<std::string> inputs_ = {"seconds", "packets", "calls"};
  std::size_t count_ = 0;
};

// The index of the metric that these two keys name. None after a fault.
std::optional<std::size_t> FindMetric(YamlReader& reader, const Node& name, const Node* label_value,
                                      const std::vector<Metric>& metrics);

// Read a bundle's `categories` and its `checks`, once its metrics have been read.
std::vector<Category> ReadCategories(YamlReader& reader, const Node* node,
                                     const std::vector<Metric>& metrics,
                                     const pmu::Catalog& catalog);
std::vector<Check> ReadChecks(YamlReader& reader, FormulaReader& formulas, const Node* node,
                              const std::vector<Metric>& metrics, const pmu::Catalog& catalog);

}  // namespace exporter
