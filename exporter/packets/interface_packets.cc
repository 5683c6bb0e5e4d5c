#include "exporter/packets/interface_packets.h"

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "pmu/base/status.h"
#include "pmu/base/text.h"

namespace exporter {

absl::StatusOr<std::vector<bool>> SelectInterfaces(const std::vector<pmu::Pattern>& patterns,
                                                   const std::vector<std::string>& names) {
  std::vector<bool> selected(names.size(), patterns.empty());
  for (const pmu::Pattern& pattern : patterns) {
    bool is_used = false;
    for (std::size_t i = 0; i < names.size(); ++i) {
      if (!names[i].empty() && pattern.Matches(names[i])) selected[i] = is_used = true;
    }
    if (is_used) continue;
    return absl::NotFoundError(
        absl::StrCat("no interface matches ", pmu::Quoted(pattern.text()),
                     pmu::DidYouMean(pattern.text(), names, "; check interfaces")));
  }
  return selected;
}

absl::StatusOr<PacketReading> InterfacePackets::Read(Deadline /*deadline*/) {
  const std::string path = roots_.proc + "/net/dev";
  const absl::StatusOr<std::string> text = pmu::ReadFile(path, 16 << 20);
  if (!text.ok()) {
    return absl::UnavailableError(
        absl::StrCat("cannot read ", path, ": ", text.status().message(), "; check --path.procfs"));
  }
  std::vector<std::string> names;
  std::vector<std::uint64_t> counts;
  for (const absl::string_view line : absl::StrSplit(*text, '\n')) {
    // A line has a name, and then the bytes and packets received. A heading has no number there.
    const std::vector<absl::string_view> words =
        absl::StrSplit(line, absl::ByAnyChar(": "), absl::SkipEmpty());
    if (std::uint64_t count = 0; words.size() > 2 && absl::SimpleAtoi(words[2], &count)) {
      names.emplace_back(words[0]);
      counts.push_back(count);
    }
  }
  const absl::StatusOr<std::vector<bool>> selected = SelectInterfaces(config_.interfaces, names);
  PMU_RETURN_IF_ERROR(selected.status());
  RestartDetector::Parts parts;
  std::uint64_t total = 0;
  for (std::size_t i = 0; i < names.size(); ++i) {
    if ((*selected)[i]) total += parts[names[i]] = counts[i];
  }
  return PacketReading{.generation = restarts_.Update(std::move(parts)), .total = total};
}

}  // namespace exporter
