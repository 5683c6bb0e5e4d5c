#pragma once

#include <map>
#include <string>

#include "exporter/packets/packet_source.h"

namespace exporter {

// Adds up the drops of the ports that polling threads receive from. Ports come, go and move between
// cores, so each increase goes to the core that has the port now.
class OvsDrops {
 public:
  // Takes the texts of `dpif-netdev/pmd-rxq-show` and `dpctl/show -s`. It accepts any text.
  void Add(const std::string& queues, const std::string& ports, Report& report);

 private:
  std::map<std::string, std::uint64_t> by_port_;  // As Open vSwitch last gave them.
  std::map<std::string, std::uint64_t> by_core_;
  std::uint64_t total_ = 0;
};

}  // namespace exporter
