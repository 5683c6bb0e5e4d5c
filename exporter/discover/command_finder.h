#pragma once

#include "exporter/discover/finder.h"

namespace exporter {

// For `stat`: a process that has yet to exec, with all that it starts, as one instance.
class CommandFinder final : public Finder {
 public:
  explicit CommandFinder(const TargetConfig& target)
      : name_(target.name), pid_(target.threads.pid) {}

  FoundInstances Find(const Host& /*host*/, const GroupLayout& layout) override {
    Instance instance{.id = {pid_, 0}, .labels = MakeLabels({{"process", name_}})};
    for (std::size_t domain = 0; domain < layout.domains.size(); ++domain) {
      instance.placements.push_back({domain, {.pid = pid_, .is_command = true}});
    }
    return {.instances = {instance}};
  }

 private:
  const std::string name_;
  const int pid_;
};

}  // namespace exporter
