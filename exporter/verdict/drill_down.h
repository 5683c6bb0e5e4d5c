#pragma once

#include <memory>
#include <set>
#include <string>
#include <vector>

#include "exporter/config/bundle_library.h"
#include "exporter/verdict/findings.h"

namespace exporter {

// Says which bundles `explain` is to count on one target, on its way down the tree.
class DrillDown {
 public:
  DrillDown(const BundleLibrary& library, const Host& host, const TargetConfig& target);

  // The top of the tree, what is told before it, and what gives the load and the cost of a packet.
  const BundleList& first() const { return first_; }
  // All others that could be wanted.
  BundleList Deeper() const;
  // Those of them that have the children of what stands out in these findings.
  BundleList Below(const std::vector<Finding>& findings) const;

 private:
  struct Member {
    std::shared_ptr<const Bundle> bundle;
    std::vector<const Category*> categories;  // Those that it gives on this host.
  };

  // Adds each bundle with a child of `parent` that none of `chosen` has.
  void AddChildrenOf(const std::string& parent, BundleList& chosen) const;

  std::vector<Member> members_;  // In the order of choice.
  BundleList first_;
};

}  // namespace exporter
