#pragma once

#include <algorithm>
#include <vector>

#include "exporter/plan/group_layout.h"

namespace exporter {

// Some of a target's bundles, by their places in TargetConfig::bundles.
class BundleChoice {
 public:
  BundleChoice() = default;  // All of them.
  explicit BundleChoice(std::vector<bool> is_chosen) : is_chosen_(std::move(is_chosen)) {}

  bool Has(std::size_t bundle) const { return is_chosen_.empty() || is_chosen_[bundle]; }

  // Whether the group counts for one of them.
  bool Needs(const GroupSpec& group, const GroupLayout& layout) const {
    return is_chosen_.empty() || std::ranges::any_of(group.members, [&](const GroupMember& member) {
             return Has(layout.entries[member.entry].bundle);
           });
  }

  // Adds each bundle that must be read with these. A group gives its delta only once, so all that
  // it counts for must take it then.
  void AddSharers(const GroupLayout& layout) {
    for (bool has_grown = !is_chosen_.empty(); std::exchange(has_grown, false);) {
      const auto add = [&](const GroupLayout::Entry& entry) {
        has_grown |= !is_chosen_[entry.bundle];
        is_chosen_[entry.bundle] = true;
      };
      for (const GroupSpec& group : layout.groups) {
        if (!Needs(group, layout)) continue;
        for (const GroupMember& member : group.members) add(layout.entries[member.entry]);
      }
    }
  }

 private:
  std::vector<bool> is_chosen_;
};

}  // namespace exporter
