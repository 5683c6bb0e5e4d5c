#pragma once

#include <set>
#include <string>
#include <vector>

#include "exporter/packets/vpp/vpp_overcount.h"

namespace exporter {

// Tells VPP's input nodes from its internal ones. The segment does not hold a node's type, and the
// end of its name does not tell: ip4-input is internal.
class NodeKinds {
 public:
  void SetNames(const std::vector<std::string>& names);

  // An internal node is called only with packets, so one that has more calls is an input.
  void Observe(std::size_t row, const std::string& name, const NodeGain& gain);

  // Whether it is the input node of one of VPP's drivers.
  bool IsDriver(const std::string& name) const { return drivers_.contains(name); }
  bool IsInput(const std::string& name) const { return IsDriver(name) || pollers_.contains(name); }

 private:
  std::set<std::string> drivers_;
  std::set<std::string> pollers_;
  std::set<std::pair<std::size_t, std::string>> suspects_;  // By row. They had a few calls more.
};

}  // namespace exporter
