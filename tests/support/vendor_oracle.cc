#include "tests/support/vendor_oracle.h"

#include <cmath>
#include <filesystem>
#include <fstream>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "re2/re2.h"
#include "tests/support/vendor_formula.h"

namespace testing_support {
namespace {

using Fields = std::map<std::string, std::uint64_t>;

// The events that the kernel defines, with their codes in arch/x86/events.
const std::map<std::string, OracleEvent>& KernelsEvents() {
  static const std::map<std::string, OracleEvent> kEvents = {
      {"cycles", {"generic", 0}},
      {"instructions", {"generic", 1}},
      {"inst_retired.any", {"cpu", 0xc0}},
      {"cpu_clk_unhalted.thread", {"cpu", 0x3c}},
      {"cpu_clk_unhalted.thread_any", {"cpu", 0x20003c}},
      {"cpu_clk_unhalted.ref_tsc", {"cpu", 0x300}},
      {"topdown.slots", {"cpu", 0x400}},
      {"perf_metrics.retiring", {"cpu", 0x8000}},
      {"topdown-retiring", {"cpu", 0x8000}},
      {"perf_metrics.bad_speculation", {"cpu", 0x8100}},
      {"topdown-bad-spec", {"cpu", 0x8100}},
      {"perf_metrics.frontend_bound", {"cpu", 0x8200}},
      {"topdown-fe-bound", {"cpu", 0x8200}},
      {"perf_metrics.backend_bound", {"cpu", 0x8300}},
      {"topdown-be-bound", {"cpu", 0x8300}},
      {"perf_metrics.heavy_operations", {"cpu", 0x8400}},
      {"topdown-heavy-ops", {"cpu", 0x8400}},
      {"perf_metrics.branch_mispredicts", {"cpu", 0x8500}},
      {"topdown-br-mispredict", {"cpu", 0x8500}},
      {"perf_metrics.fetch_latency", {"cpu", 0x8600}},
      {"topdown-fetch-lat", {"cpu", 0x8600}},
      {"perf_metrics.memory_bound", {"cpu", 0x8700}},
      {"topdown-mem-bound", {"cpu", 0x8700}},
      {"cycles-t", {"cpu", 0x10000003c}},
      {"cycles-ct", {"cpu", 0x30000003c}},
      {"tx-start", {"cpu", 0x1c9}},
      {"el-start", {"cpu", 0x1c8}},
      {"msr@aperf@", {"msr", 1}},
      {"msr@smi@", {"msr", 4}},
      {"cstate_core@c1-residency@", {"cstate_core", 0}},
      {"cstate_core@c3-residency@", {"cstate_core", 1}},
      {"cstate_core@c6-residency@", {"cstate_core", 2}},
      {"cstate_core@c7-residency@", {"cstate_core", 3}},
      {"cstate_pkg@c2-residency@", {"cstate_pkg", 0}},
      {"cstate_pkg@c3-residency@", {"cstate_pkg", 1}},
      {"cstate_pkg@c6-residency@", {"cstate_pkg", 2}},
      {"cstate_pkg@c7-residency@", {"cstate_pkg", 3}}};
  return kEvents;
}

std::string SourceOfUnit(std::string unit) {
  absl::AsciiStrToLower(&unit);
  if (unit.empty()) return "cpu";
  if (unit.ends_with("pmc")) return "amd_" + unit.substr(0, unit.size() - 3);
  return "uncore_" + unit.substr(0, unit.find(' '));
}

Fields FieldsOf(const nlohmann::json& event) {
  Fields fields;
  for (const auto& [key, value] : event.items()) {
    const std::string text = value.is_string() ? value.get<std::string>() : "";
    if (!text.empty() && absl::ascii_isdigit(text[0]) && !absl::StrContains(key, "Description"))
      fields[key] = std::stoull(text, nullptr, absl::StartsWithIgnoreCase(text, "0x") ? 16 : 10);
  }
  fields["config1"] = fields["MSRValue"] | fields["FILTER_VALUE"] << 32;
  RE2::FullMatch(event.value("Filter", ""), "config1=(.*)", RE2::CRadix(&fields["config1"]));
  return fields;
}

void Adjust(const std::string& modifier, Fields& fields, OracleEvent& event) {
  static const std::map<std::string, std::string> kFields = {
      {"c", "CounterMask"},   {"cmask", "CounterMask"}, {"thresh", "CounterMask"},
      {"e", "EdgeDetect"},    {"edge", "EdgeDetect"},   {"u", "UMask"},
      {"umask", "UMask"},     {"event", "EventCode"},   {"ocr_msr_val", "config1"},
      {"config1", "config1"}, {"filter1", "config1"}};
  std::string name;
  std::string number;
  if (modifier == "u" || modifier == "user") {
    event.mode = 'u';
  } else if (modifier == "k" || modifier == "sup") {
    event.mode = 'k';
  } else if (modifier == "one_unit") {
    event.source += "_0";
  } else if (RE2::FullMatch(modifier, R"((\w+)=(\w+))", &name, &number) ||
             RE2::FullMatch(modifier, R"((edge|[ceu])(\w*))", &name, &number)) {
    const bool is_cha_filter = name == "filter1" || name == "config1";
    fields[kFields.at(name)] = (number.empty() ? 1 : std::stoull(number, nullptr, 0))
                               << (is_cha_filter ? 32 : 0);
  } else if (modifier != "perf_metrics") {
    throw std::out_of_range(modifier);
  }
}

// The places of the fields are those of Intel's and AMD's manuals.
std::uint64_t ConfigOf(Fields& f, const std::string& source, bool is_skylake) {
  const std::uint64_t code = f["EventCode"];
  if (source == "amd_df")
    return (code & 0xff) | code >> 8 << 32 | (f["UMask"] & 0xff) << 8 | f["UMask"] >> 8 << 24;
  const std::uint64_t upper = source == "uncore_iio" ? 0 : f["UMaskExt"] | f["UMask"] >> 8;
  return (code & 0xff) | code >> 8 << 32 | (f["UMask"] & 0xff) << 8 | upper << 32 |
         f["RdWrMask"] << 8 | f["EdgeDetect"] << 18 | f["AnyThread"] << 21 | f["Invert"] << 23 |
         f["CounterMask"] << 24 | f["PortMask"] << 36 | f["FCMask"] << (is_skylake ? 44 : 48) |
         f["EnAllSlices"] << 46 | f["EnAllCores"] << 47 | f["SliceId"] << 48 |
         f["ThreadMask"] << 56;
}

}  // namespace

VendorOracle::VendorOracle(const std::string& folder)
    : is_skylake_(folder.ends_with("SKX") || folder.ends_with("skylakex")) {
  namespace fs = std::filesystem;
  std::map<std::string, nlohmann::json> standard;
  const bool is_arm = absl::StrContains(folder, "arm64");
  for (const fs::path& path : fs::directory_iterator(is_arm ? folder + "/../.." : folder)) {
    if (!is_arm || path.extension() != ".json") continue;
    for (const nlohmann::json& entry : nlohmann::json::parse(std::ifstream(path)))
      standard[entry.value("EventName", entry.value("MetricName", ""))] = entry;
  }
  std::set<fs::path> paths;
  for (const fs::path& path : fs::recursive_directory_iterator(folder)) {
    if (path.extension() == ".json" &&
        !RE2::PartialMatch(path.string(), "_perf\\.|fp_arith|metricgroups"))
      paths.insert(path);
  }
  for (const fs::path& path : paths) {
    nlohmann::json file = nlohmann::json::parse(std::ifstream(path));
    if (file.contains("Data")) latencies_ = file["Data"];
    for (nlohmann::json& listed :
         file.is_array() ? file : file[file.contains("Events") ? "Events" : "Metrics"]) {
      nlohmann::json entry = listed.contains("ArchStdEvent") ? standard.at(listed["ArchStdEvent"])
                                                             : nlohmann::json::object();
      entry.update(listed);
      if (entry.contains("MetricName")) metrics_.try_emplace(entry["MetricName"], entry);
      if (entry.contains("EventName"))
        events_.try_emplace(absl::AsciiStrToLower(entry.value("EventName", "")), std::move(entry));
    }
  }
}

OracleEvent VendorOracle::Encode(const std::string& written) {
  const std::string text = absl::AsciiStrToLower(written);
  if (KernelsEvents().contains(text)) return KernelsEvents().at(text);
  std::vector<std::string> words = absl::StrSplit(text, absl::ByAnyChar(":@,"), absl::SkipEmpty());
  if (words[0] == "cpu" || words[0] == "cha") words.erase(words.begin());
  OracleEvent event;
  Fields fields;
  if (KernelsEvents().contains(words[0])) {
    event = KernelsEvents().at(words[0]);
  } else if (words[0].ends_with("_0") && !events_.contains(words[0])) {
    event.source = "uncore_" + std::string(absl::StripPrefix(words[0], "uncore_"));
  } else {
    event.source = SourceOfUnit(events_.at(words[0]).value("Unit", ""));
    fields = FieldsOf(events_.at(words[0]));
  }
  for (std::size_t i = 1; i < words.size(); ++i) Adjust(words[i], fields, event);
  event.config |= ConfigOf(fields, event.source, is_skylake_);
  event.config1 = fields["config1"];
  return event;
}

double VendorOracle::ValueOfName(const std::string& name, const OracleHost& host) {
  const double threads = host.has_smt ? 2 : 1;
  static const std::map<std::string, double> kConstants = {
      {"SYSTEM_TSC_FREQ", OracleHost::kTscHertz},
      {"#SYSTEM_TSC_FREQ", OracleHost::kTscHertz},
      {"TSC", OracleHost::kTscHertz},
      {"duration_time", 1},
      {"DURATIONTIMEINSECONDS", 1},
      {"DURATIONTIMEINMILLISECONDS", 1000},
      {"SOCKET_COUNT", 1},
      {"#num_packages", 1},
      {"#num_dies", 1},
      {"CORES_PER_SOCKET", OracleHost::kCores},
      {"#num_cores", OracleHost::kCores},
      {"CHAS_PER_SOCKET", OracleHost::kUnits},
      {"#has_pmem", 0},
      {"20", 20}};
  if (kConstants.contains(name)) return kConstants.at(name);
  if (name == "HYPERTHREADING_ON" || name == "#SMT_on") return threads - 1;
  if (name == "THREADS_PER_CORE") return threads;
  if (name == "#core_wide") return 2 - threads;
  if (name == "#slots") return host.slots;
  if (name == "#num_cpus_online" || name.starts_with("system.sockets"))
    return threads * OracleHost::kCores;
  if (name.starts_with("source_count(")) return OracleHost::kUnits;
  if (name.starts_with("has_event(")) return 1;
  if (name.starts_with("strcmp_cpuid_str(")) {
    const std::uint64_t midr = std::stoull(name.substr(name.find('(') + 1), nullptr, 16);
    return static_cast<double>((midr & ~0xf0000f) == (host.midr & ~0xf0000f) && host.midr >= midr);
  }
  if (name.ends_with(":retire_latency"))
    return latencies_.at(name.substr(0, name.find(':'))).at("MEAN");
  try {
    if (!encoded_.contains(name)) encoded_.emplace(name, Encode(name));
    return host.count(encoded_.at(name));
  } catch (const std::out_of_range&) {
    return NAN;
  }
}

double VendorOracle::Value(const std::string& metric, const OracleHost& host) {
  if (values_.contains(metric)) return values_.at(metric);
  const nlohmann::json& entry = metrics_.at(metric);
  const bool is_linuxs = entry.contains("MetricExpr");
  std::map<std::string, std::string> aliases;
  for (const char* key : {"Events", "Constants"}) {
    for (const nlohmann::json& one : entry.value(key, nlohmann::json::array())) {
      aliases[one["Alias"]] = one["Name"];
      aliases[one.value("Alias", "") + "[0]"] = one.value("Name", "") + ":one_unit";
    }
  }
  const double value = EvaluateVendorFormula(
      entry[is_linuxs ? "MetricExpr" : "Formula"], [&](const std::string& name) {
        if (is_linuxs && name != metric && metrics_.contains(name)) return Value(name, host);
        return ValueOfName(aliases.contains(name) ? aliases.at(name) : name, host);
      });
  return values_[metric] = value;
}

}  // namespace testing_support
