#include "exporter/config/bundle.h"

#include <filesystem>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "exporter/config/formula_reader.h"
#include "exporter/config/names.h"
#include "exporter/config/yaml_reader.h"
#include "pmu/base/status.h"
#include "pmu/base/text.h"

namespace exporter {
namespace {

using pmu::Quoted;

class BundleParser {
 public:
  BundleParser(YamlReader& reader, const pmu::Catalog& catalog)
      : reader_(reader), catalog_(catalog), formulas_(reader) {}

  Bundle Parse() {
    const Node& root = reader_.root();
    reader_.ExpectKeys(
        root, {"description", "requires", "scopes", "modes", "counters", "terms", "metrics",
               "variants", "footer", "split", "sum", "checks", "bounds", "categories"});
    if (root.kind != Node::Kind::kMap && !reader_.status().ok()) return {};
    bundle_.description = Part().Text(root.Find("description"));
    bundle_.footer = Part().Text(root.Find("footer"));
    Part();
    bundle_.condition = ReadRequires(reader_, root.Find("requires"), catalog_);
    has_sound_condition_ = reader_.status().ok();
    Part();
    bundle_.scopes = ReadScopes(root.Find("scopes"));
    Part();
    ReadModes(root.Find("modes"));
    bundle_.may_split = Part().Boolean(root.Find("split"), false);
    Part();
    ReadSum(root.Find("sum"));
    const Node& counters = Part().Required(root, "counters", "{faults: page-faults}");
    for (const auto& [key, value] : reader_.Entries(&counters)) ReadCounter(*key, *value);
    // Without all of the counters, every formula would have a fault.
    if (counters.entries.empty() || bundle_.counters.size() < counters.entries.size()) return {};
    has_sound_counters_ = reader_.faults().empty();
    const std::vector<const Node*> variants = Part().Items(root.Find("variants"));
    DeclareTerms(root.Find("terms"));
    for (const Node* variant : variants) DeclareTerms(variant->Find("terms"));
    bundle_.terms = ReadTerms(root.Find("terms"), {});
    const std::size_t faults_before_variants = reader_.faults().size();
    for (const Node* variant : variants) ReadVariant(*variant);
    has_sound_counters_ &= reader_.faults().size() == faults_before_variants;
    for (const auto& [key, value] : Part().Entries(root.Find("metrics"))) ReadMetric(*key, *value);
    for (const auto& [key, value] : Part().Entries(root.Find("bounds"))) ReadBound(*key, *value);
    // A faulty metric would make a fault of each category and check that names it.
    if (reader_.faults().empty()) {
      bundle_.categories =
          ReadCategories(reader_, root.Find("categories"), bundle_.metrics, catalog_);
      bundle_.checks =
          ReadChecks(reader_, formulas_, root.Find("checks"), bundle_.metrics, catalog_);
    }
    if (has_sound_counters_ && reader_.NextPart()) CheckCounters(counters);
    has_sound_counters_ &= reader_.status().ok();
    return std::move(bundle_);
  }

  // After Parse: whether all faults, if any, lie in formulas.
  bool has_sound_counters() const { return has_sound_counters_; }

 private:
  YamlReader& Part() {
    reader_.NextPart();
    return reader_;
  }

  std::vector<Scope> ReadScopes(const Node* node) {
    std::vector<Scope> scopes;
    for (const Node* item : reader_.Items(node))
      scopes.push_back(static_cast<Scope>(reader_.Choice(*item, "scope", ScopeNames())));
    return scopes;
  }

  void ReadModes(const Node* node) {
    std::set<std::size_t> modes;
    for (const Node* item : reader_.Items(node))
      modes.insert(reader_.Choice(*item, "mode", {"user", "kernel"}));
    if (node != nullptr && modes.empty())
      reader_.Fail(*node, "modes is empty; write [user], [kernel] or [user, kernel]");
    if (modes.size() == 1)
      bundle_.modes = modes.contains(0) ? pmu::Modes::kUser : pmu::Modes::kKernel;
  }

  void ReadSum(const Node* node) {
    if (node == nullptr) return;
    reader_.Choice(*node, "sum", {"socket"});
    bundle_.sums_sockets = true;
    if (bundle_.scopes.empty()) bundle_.scopes = {Scope::kUncore};
    if (bundle_.scopes != std::vector{Scope::kUncore})
      reader_.Fail(*node, "sum applies only to uncore units; write scopes: [uncore]");
  }

  std::optional<WrittenEvent> ReadEvent(const Node* node, const Requires& variant) {
    if (node == nullptr || node->kind == Node::Kind::kNull) return std::nullopt;
    absl::StatusOr<pmu::EventSpec> spec = pmu::ParseEventSpec(reader_.Text(node));
    if (!spec.ok()) {
      reader_.Fail(*node, spec.status().message());
      return std::nullopt;
    }
    if (spec->IsRawCoreCode() && has_sound_condition_ && bundle_.condition.IsEmpty() &&
        variant.IsEmpty()) {
      reader_.Fail(*node, "the raw code ", Quoted(spec->text),
                   " means a different event on each CPU model; say which "
                   "model it is for, like requires: {cpus: [skylake-sp]}");
    }
    return WrittenEvent{*std::move(spec), reader_.Position(*node)};
  }

  void ReadCounter(const Node& key, const Node& value) {
    if (bundle_.counters.size() == kMaxCounters)
      return reader_.Fail(key, "more than ", kMaxCounters, " counters; split the bundle");
    Counter counter{.name = ReadName(Part(), key, NameKind::kCounter)};
    if (value.kind == Node::Kind::kMap) {
      reader_.ExpectKeys(value, {"event", "help", "title", "optional", "scopes", "scale"});
      counter.event = ReadEvent(value.Find("event"), {});
      counter.help = reader_.Text(value.Find("help"));
      counter.title = reader_.Text(value.Find("title"));
      counter.optional = reader_.Boolean(value.Find("optional"), false);
      counter.scopes = ReadScopes(value.Find("scopes"));
      counter.scale = reader_.PositiveNumber(value.Find("scale"), 1);
    } else {
      counter.event = ReadEvent(&value, {});
    }
    counter_names_.push_back(counter.name);
    formulas_.Declare(counter.name);
    if (bundle_.sums_sockets) formulas_.Declare(UnitsInputOf(counter.name));
    bundle_.counters.push_back(std::move(counter));
  }

  void CheckCounters(const Node& counters) {
    for (std::size_t i = 0; i < bundle_.counters.size() && reader_.status().ok(); ++i) {
      const std::string& name = bundle_.counters[i].name;
      const Node& key = *counters.entries[i].key;
      const auto gives_event = [&](const Variant& variant) {
        return variant.events.contains(name);
      };
      if (!bundle_.counters[i].event && std::ranges::none_of(bundle_.variants, gives_event)) {
        reader_.Fail(key, "counter ", Quoted(name), " has no event; write it like ", name,
                     ": page-faults");
      }
      if (absl::EndsWith(name, "_raw") &&
          pmu::Contains(counter_names_, name.substr(0, name.size() - 4))) {
        reader_.Fail(
            key, Quoted(name),
            " collides with the name of the unscaled count that raw_counts adds; rename it");
      }
    }
  }

  void DeclareTerms(const Node* node) {
    for (const auto& [key, value] : reader_.Entries(node)) {
      formulas_.Declare(ReadName(Part(), *key, NameKind::kTerm));
      RefuseCounterName(*key);
    }
  }

  void RefuseCounterName(const Node& key) {
    if (!pmu::Contains(counter_names_, key.text)) return;
    reader_.Fail(key, Quoted(key.text), " collides with the counter of that name; rename one");
  }

  static bool Reaches(const Terms& terms, const std::string& from, const std::string& goal,
                      std::set<std::string>& seen) {
    const auto term = terms.find(from);
    if (term == terms.end() || !seen.insert(from).second) return false;
    return std::ranges::any_of(term->second.names, [&](const auto& name) {
      return name.text == goal || Reaches(terms, name.text, goal, seen);
    });
  }

  // Returns `terms` with the node's terms added. Where a name is in both, the node's term wins.
  Terms ReadTerms(const Node* node, Terms terms) {
    for (const auto& [key, value] : reader_.Entries(node)) {
      Part();
      terms[key->text] = formulas_.Read(*value);
    }
    for (const auto& [key, value] : reader_.Entries(node)) {
      std::set<std::string> seen;
      if (reader_.status().ok() && Reaches(terms, key->text, key->text, seen))
        reader_.Fail(*key, "term ", Quoted(key->text), " depends on itself; break the loop");
    }
    return terms;
  }

  std::optional<WrittenEvent> ReadVariantEvent(const Node& node, const Requires& condition) {
    if (node.kind != Node::Kind::kMap) return ReadEvent(&node, condition);
    reader_.ExpectKeys(node, {"event", "scale", "name"});
    std::optional<WrittenEvent> event =
        ReadEvent(&reader_.Required(node, "event", "cycles"), condition);
    if (event) event->spec.vendors_name = reader_.Text(node.Find("name"));
    if (event && node.Find("scale") != nullptr)
      event->scale = reader_.PositiveNumber(node.Find("scale"), 1);
    return event;
  }

  void ReadVariant(const Node& node) {
    constexpr std::size_t kMaxVariants = 64;
    if (bundle_.variants.size() == kMaxVariants)
      return reader_.Fail(node, "more than ", kMaxVariants, " variants; split the bundle");
    Part().ExpectKeys(node, {"requires", "events", "terms"});
    Variant variant{.condition = ReadRequires(reader_, node.Find("requires"), catalog_)};
    for (const auto& [key, value] : reader_.Entries(node.Find("events"))) {
      if (reader_.status().ok() && !pmu::Contains(counter_names_, key->text)) {
        reader_.Fail(*key, "unknown counter ", Quoted(key->text),
                     pmu::DidYouMean(key->text, counter_names_, "; add it under counters"));
      }
      variant.events[key->text] = ReadVariantEvent(*value, variant.condition);
    }
    variant.terms = ReadTerms(node.Find("terms"), bundle_.terms);
    bundle_.variants.push_back(std::move(variant));
  }

  void ReadMetric(const Node& key, const Node& value) {
    Metric metric{.name = ReadName(Part(), key, NameKind::kMetric)};
    RefuseCounterName(key);
    const Node* formula = &value;
    if (value.kind == Node::Kind::kMap) {
      reader_.ExpectKeys(value, {"help", "title", "percent", "formula", "label", "formulas"});
      metric.help = reader_.Text(value.Find("help"));
      metric.title = reader_.Text(value.Find("title"));
      metric.is_percent = reader_.Boolean(value.Find("percent"), false);
      if (value.Find("label") != nullptr || value.Find("formulas") != nullptr)
        return ReadLabelledMetric(value, std::move(metric));
      formula = &reader_.Required(value, "formula", "instructions / cycles");
    }
    metric.formula = formulas_.Read(*formula);
    bundle_.metrics.push_back(std::move(metric));
  }

  void ReadLabelledMetric(const Node& node, Metric metric) {
    if (const Node* extra = node.Find("formula")) {
      reader_.Fail(*extra,
                   "a metric with a label takes the key formulas, with one formula for each label "
                   "value; remove the key formula");
    }
    metric.label = ReadName(reader_, reader_.Required(node, "label", "level"), NameKind::kLabel);
    std::set<std::string> values;
    for (const auto& [key, value] :
         reader_.Entries(&reader_.Required(node, "formulas", "{low: a / c, high: b / c}"))) {
      metric.label_value = pmu::ValidUtf8(key->text);
      if (key->text.empty() || !values.insert(metric.label_value).second)
        reader_.Fail(*key, "this label value is empty or repeats another; rename it");
      metric.formula = formulas_.Read(*value);
      if (reader_.status().ok()) bundle_.metrics.push_back(metric);
    }
  }

  void ReadBound(const Node& key, const Node& value) {
    Part();
    bundle_.bounds.emplace_back(pmu::ValidUtf8(key.text), formulas_.Read(value));
    if (reader_.status().ok() && value.text.find_first_of("<>") == std::string::npos)
      reader_.Fail(value, "this bound compares nothing; write it like misses <= 1.05 * loads");
  }

  YamlReader& reader_;
  const pmu::Catalog& catalog_;
  FormulaReader formulas_;
  Bundle bundle_;
  std::vector<std::string> counter_names_;
  bool has_sound_condition_ = false;
  bool has_sound_counters_ = false;
};

}  // namespace

std::string HelpOf(const Metric& metric) {
  if (!absl::StripAsciiWhitespace(metric.help).empty()) return metric.help;
  return metric.label.empty()
             ? absl::StrCat(metric.formula.text, ", over the window.")
             : absl::StrCat("A formula for each ", metric.label, ", over the window.");
}

std::string FullName(const Metric& metric) {
  if (metric.label.empty()) return metric.name;
  return absl::StrCat(metric.name, "{", metric.label, "=\"", metric.label_value, "\"}");
}

const std::optional<WrittenEvent>& Counter::EventIn(const Variant* variant) const {
  return variant != nullptr && variant->events.contains(name) ? variant->events.at(name) : event;
}

const Variant* Bundle::VariantFor(const pmu::CoreName& core) const {
  for (const Variant& variant : variants) {
    if (variant.condition.HoldsFor(core)) return &variant;
  }
  return nullptr;
}

bool Bundle::IsInTree() const { return !std::ranges::all_of(categories, &Category::is_first); }

bool Bundle::HasChildrenOf(const std::string& parent) const {
  return std::ranges::any_of(
      categories, [&](const Category& one) { return !one.is_first && one.parent == parent; });
}

ParsedBundle ParseBundle(const std::string& path, const std::string& text,
                         const pmu::Catalog& catalog, std::size_t most_faults) {
  YamlReader reader(path, text, most_faults);
  BundleParser parser(reader, catalog);
  Bundle bundle = parser.Parse();
  if (!reader.faults().empty()) {
    if (!parser.has_sound_counters()) return {.faults = reader.faults()};
    bundle.metrics.clear();
    bundle.terms.clear();
    bundle.bounds.clear();
    bundle.categories.clear();
    bundle.checks.clear();
    for (Variant& variant : bundle.variants) variant.terms.clear();
  }
  bundle.name = BundleNameOf(path);
  bundle.path = path;
  bundle.warnings = reader.warnings();
  return {std::move(bundle), reader.faults()};
}

absl::StatusOr<Bundle> ParseBundle(const std::string& path, const std::string& text,
                                   const pmu::Catalog& catalog) {
  ParsedBundle parsed = ParseBundle(path, text, catalog, 1);
  if (parsed.bundle && parsed.faults.empty()) return *std::move(parsed.bundle);
  return pmu::Invalid(parsed.faults.at(0));
}

std::string BundleNameOf(const std::string& path) {
  return pmu::ValidUtf8(std::filesystem::path(path).stem().string());
}

}  // namespace exporter
