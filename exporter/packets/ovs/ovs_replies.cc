#include "exporter/packets/ovs/ovs_replies.h"

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "pmu/base/status.h"
#include "re2/re2.h"

namespace exporter {
namespace {

// The numbers under one thread's heading, by their captions.
using PmdNumbers = std::map<std::string, std::uint64_t>;

std::map<int, PmdNumbers> NumbersByCore(const std::string& text) {
  static const RE2 kHeading(R"(pmd thread.* core_id (\d{1,6}):)");
  static const RE2 kNumber(R"( +(?:- )?([^:]{1,64}): +(\d+)(?: .*)?)");
  std::map<int, PmdNumbers> by_core;
  PmdNumbers* numbers = nullptr;
  for (const absl::string_view view : absl::StrSplit(text, '\n', absl::SkipEmpty())) {
    const std::string line(view);
    std::string caption;
    std::uint64_t number = 0;
    if (int core = 0; RE2::FullMatch(line, kHeading, &core)) {
      numbers = &by_core[core];
    } else if (line[0] != ' ') {
      numbers = nullptr;  // The main thread polls nothing, and has no core.
    } else if (numbers != nullptr && RE2::FullMatch(line, kNumber, &caption, &number)) {
      numbers->emplace(caption, number);
    }
  }
  return by_core;
}

}  // namespace

std::string CoreOfPmdThread(const std::string& name) {
  static const RE2 kName(R"(pmd-c(\d{1,6})/.*)");
  int core = 0;
  return RE2::FullMatch(name, kName, &core) ? absl::StrCat(core) : name;
}

std::optional<std::size_t> LengthOfOvsReply(absl::string_view text) {
  constexpr int kMostOutsideStrings = 256;
  int depth = 0;
  int outside_strings = 0;
  bool is_in_string = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char next = text[i];
    if (is_in_string) {
      is_in_string = next != '"';
      if (next == '\\') ++i;
      continue;
    }
    const bool is_stray = depth == 0 && next != '{' && !absl::ascii_isspace(next);
    if (is_stray || ++outside_strings > kMostOutsideStrings) return std::nullopt;
    is_in_string = next == '"';
    if (next == '{') ++depth;
    if (next == '}' && --depth == 0) return i + 1;
  }
  return 0;
}

Report ParsePmdStats(const std::string& text, WorkerKey worker_key, RestartDetector::Parts& parts) {
  Report report{.keys_are_single_threads = true};
  if (worker_key == WorkerKey::kThread) report.key_of_thread = CoreOfPmdThread;
  report.why_absent[kPolls] = {Cause::kNoDataplaneCount,
                               "Open vSwitch has not answered dpif-netdev/pmd-perf-show"};
  std::uint64_t total = 0;
  for (auto& [core, numbers] : NumbersByCore(text)) {
    const std::string key = absl::StrCat(core);
    Report::Counts& counts = report.events.by_key[key].counts;
    if (numbers.contains("packets received")) {
      // A thread that has not polled yet has no lines for its cycles.
      parts[key] = numbers["packets received"];
      counts[kWorkTicks] = numbers["processing cycles"];
      counts[kLoopTicks] = numbers["processing cycles"] + numbers["idle cycles"];
    } else if (numbers.contains("Rx packets") && numbers.contains("Used TSC cycles")) {
      // From 4.0 the command is another name for pmd-perf-show.
      parts[key] = numbers["Rx packets"];
      counts[kLoopTicks] = numbers["Used TSC cycles"];
      report.why_absent[kWorkTicks] = report.why_absent[kWaitTicks] = {
          Cause::kNoDataplaneCount,
          "from release 4.0, Open vSwitch reports its busy cycles only as a rounded share of the "
          "time since it started, which gives no current load. For the load, see: ovs-appctl "
          "dpif-netdev/pmd-rxq-show"};
    } else {
      report.incomplete =
          pmu::Unavailable("Open vSwitch gives no count of packets for core ", core);
      continue;
    }
    if (numbers.contains("busy iterations")) {
      counts[kPolls] = numbers["busy iterations"];
      counts[kPacketCount] = numbers["Rx packets"];  // Of the same moment as the polls.
    }
    total += parts[key];
    report.packets.Set(key, kPacketCount, parts[key]);
    parts[key + " ticks"] = counts[kLoopTicks];
  }
  if (report.events.by_key.empty()) {
    report.incomplete = pmu::Unavailable(
        "Open vSwitch has no polling threads. Add a DPDK or AF_XDP port, and check pmd-cpu-mask");
  }
  if (worker_key == WorkerKey::kNone) {
    report.packets.by_key.clear();
    if (report.incomplete.ok()) report.packets.total[kPacketCount] = total;
  }
  return report;
}

void OvsPolls::KeepFromFalling(Report& report) {
  if (generation_ != report.events.generation) most_.clear();
  generation_ = report.events.generation;
  for (auto& [core, row] : report.events.by_key) {
    if (const auto polls = row.counts.find(kPolls); polls != row.counts.end())
      polls->second = most_[core] = std::max(most_[core], polls->second);
  }
}

}  // namespace exporter
