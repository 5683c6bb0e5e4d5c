#include "exporter/import/draft.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "exporter/import/counter_need.h"

namespace exporter {
namespace {

class Drafter {
 public:
  Drafter(const std::vector<const Translation*>& chosen, Translator& translator)
      : chosen_(chosen), translator_(translator) {}

  DraftVariant Make() {
    std::vector<const Expression*> roots;
    std::vector<std::string> counters;
    for (const Translation* translation : chosen_) {
      roots.push_back(translation->value);
      for (const std::string& counter : translation->counters) {
        if (!taken_.insert(counter).second) continue;
        counters.push_back(counter);
        variant_.events.emplace_back(counter, translator_.EventOf(counter));
      }
    }
    variant_.fits = NeedOf(counters, translator_).fits;
    VisitParts(roots, [&](const Expression* part) {
      for (const Expression* operand : part->operands) ++uses_[operand];
    });
    for (const Translation* translation : chosen_) OfferNames(*translation);
    for (const VendorMetric& metric : translator_.cpu().table.metrics)
      OfferNames(translator_.Translate(metric));
    for (const Translation* translation : chosen_) AddMetric(*translation);
    return std::move(variant_);
  }

 private:
  // Intel's files have every metric written out within the others, so a part is known by its shape.
  void OfferNames(const Translation& translation) {
    const bool is_rescaled = translation.value != translation.vendors_value;
    const std::string& name = translation.term_name;
    vendors_names_.try_emplace(translation.value, name);
    if (is_rescaled) vendors_names_.try_emplace(translation.vendors_value, name + "_unscaled");
  }

  std::string Unique(const std::string& wanted) {
    std::string name = wanted;
    for (int number = 2; !taken_.insert(name).second; ++number)
      name = absl::StrCat(wanted, "_", number);
    return name;
  }

  std::string TextOf(const Expression* part) const {
    return FormulaText(*part, [&](const Expression* operand) {
      return terms_.contains(operand) ? terms_.at(operand) : "";
    });
  }

  void AddMetric(const Translation& translation) {
    constexpr std::size_t kWorthSharing = 48;
    constexpr std::size_t kLongest = 400;
    const std::string& own_name = translation.term_name;
    VisitParts({translation.value}, [&](const Expression* part) {
      if (part->operands.empty() || uses_[part] == 0 || terms_.contains(part)) return;
      const std::string text = TextOf(part);
      const bool is_named = vendors_names_.contains(part);
      if (!is_named && text.size() < (uses_[part] > 1 ? kWorthSharing : kLongest)) return;
      terms_[part] = Unique(is_named ? vendors_names_.at(part) : own_name.substr(0, 80) + "_part");
      variant_.terms.emplace_back(terms_[part], text);
    });
    DraftMetric metric{.name = NameWithUnit(*translation.metric, translation.unit),
                       .translation = translation};
    if (std::ranges::any_of(variant_.events,
                            [&](const auto& event) { return event.first == metric.name; }))
      metric.name += "_value";
    while (!metric_names_.insert(metric.name).second) metric.name += "_other";
    metric.formula = terms_.contains(translation.value) ? terms_.at(translation.value)
                                                        : TextOf(translation.value);
    metric.term = metric.formula == own_name ? own_name : Unique(own_name);
    for (const VendorMetric* child : translator_.cpu().table.ChildrenOf(*translation.metric))
      metric.children.push_back(child->name);
    for (const VendorMetric& other : translator_.cpu().table.metrics) {
      metric.raises_parent |= other.name == translation.metric->parent &&
                              other.tree.IsRaisedBy(translation.metric->tree);
    }
    variant_.metrics.push_back(std::move(metric));
  }

  const std::vector<const Translation*>& chosen_;
  Translator& translator_;
  DraftVariant variant_;
  std::map<const Expression*, int> uses_;  // As an operand.
  std::map<const Expression*, std::string> vendors_names_;
  std::map<const Expression*, std::string> terms_;
  std::set<std::string> taken_;  // The names of counters and terms.
  std::set<std::string> metric_names_;
};

}  // namespace

bool DraftVariant::CountsTheSameAs(const DraftVariant& other) const {
  const auto is_same = [](const DraftMetric& a, const DraftMetric& b) {
    return a.name == b.name && a.formula == b.formula;
  };
  return terms == other.terms && std::equal(metrics.begin(), metrics.end(), other.metrics.begin(),
                                            other.metrics.end(), is_same);
}

DraftVariant DraftVariantOf(const std::vector<const Translation*>& chosen, Translator& translator) {
  return Drafter(chosen, translator).Make();
}

}  // namespace exporter
