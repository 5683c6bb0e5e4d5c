#pragma once

#include <string>
#include <utility>
#include <vector>

#include "exporter/import/formulas/translator.h"

// An imported bundle before it is written as YAML.
namespace exporter {

using NamedFormulas = std::vector<std::pair<std::string, std::string>>;

struct DraftMetric {
  std::string name;
  std::string term;  // The name of the term that holds its formula where variants differ.
  std::string formula;
  Translation translation;
  std::vector<std::string> children;  // In the top-down tree.
  bool raises_parent = false;
};

// The metrics of one kind of core, for hosts on which they take the same formulas.
struct DraftVariant {
  std::string cpu;
  std::optional<bool> smt;
  std::string steppings;
  std::vector<std::pair<std::string, ImportedEvent>> events;  // By counter.
  NamedFormulas terms;  // Each comes after those that it uses.
  std::vector<DraftMetric> metrics;
  bool fits = true;  // In one group.

  bool CountsTheSameAs(const DraftVariant& other) const;
};

// Gives a name to each part of the formulas that is a metric of the vendor's, or is repeated.
DraftVariant DraftVariantOf(const std::vector<const Translation*>& chosen, Translator& translator);

struct Draft {
  std::vector<std::string> comments;
  std::string description;
  std::string footer;
  std::vector<DraftVariant> variants;
};

std::string WriteBundle(const Draft& draft);

}  // namespace exporter
