#include "exporter/import/formulas/translator.h"

#include <climits>
#include <cmath>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "exporter/import/formulas/vendor_grammar.h"
#include "pmu/base/text.h"
#include "re2/re2.h"

namespace exporter {
namespace {

using PartKind = Expression::Kind;

// These two are inputs only until a metric's level is known.
constexpr const char* kTscTicks = "tsc ticks";
constexpr const char* kChasInSocket = "chas in a socket";

// The first revision of this Arm core that a MIDR covers. None if it is another core's.
std::optional<unsigned> SteppingOfMidr(const std::string& text, const pmu::CpuId& id) {
  std::uint64_t midr = 0;
  if (!absl::SimpleHexAtoi(text, &midr) || pmu::FromMidr(midr).ToString() != id.ToString())
    return std::nullopt;
  return pmu::FromMidr(midr).stepping;
}

// None unless the name is the retire latency of an event, as in NAME:retire_latency or NAME:R.
std::optional<std::string> EventOfLatency(const std::string& name) {
  static const RE2 kLatency(R"((?:cpu\w*@)?([\w.]+)(?::retire_latency|[:@]R))");
  std::string event;
  return RE2::FullMatch(name, kLatency, &event) ? std::optional(event) : std::nullopt;
}

}  // namespace

std::string Translation::Refusal() const {
  if (IsRefused()) return value->text;
  if (!counters.empty()) return "";
  return absl::StrCat("it counts no event on this CPU", caveats.empty() ? "" : ". ",
                      caveats.empty() ? "" : absl::StripSuffix(*caveats.begin(), "."));
}

Translator::Translator(const ImportCpu& cpu, bool has_smt, unsigned stepping)
    : cpu_(cpu), has_smt_(has_smt), stepping_(stepping), events_(*cpu.machine, cpu.core_kind) {
  for (const VendorMetric& metric : cpu.table.metrics) {
    if (metric.aliases.empty())
      by_name_.try_emplace({metric.folder, absl::AsciiStrToLower(metric.name)}, &metric);
  }
}

const Translator::Parsed& Translator::Parse(const VendorMetric& metric) {
  constexpr int kLongestChain = 24;
  const auto [known, is_new] = parsed_.try_emplace(&metric);
  if (!is_new) return known->second;
  known->second.value = pool_.Refusal("it refers to itself, or to too long a chain of metrics");
  if (references_ == kLongestChain) return known->second;
  ++references_;
  Parsed parsed;
  parsed.value = ParseVendorFormula(
      metric.formula,
      [&](const std::string& function, const std::string& name) {
        return function.empty() ? ValueOfName(metric, name, parsed) : ValueOfQuery(function, name);
      },
      pool_);
  --references_;
  return known->second = std::move(parsed);
}

const Expression* Translator::ValueOfName(const VendorMetric& metric, const std::string& written,
                                          Parsed& parsed) {
  absl::string_view alias = written;
  const bool is_one_unit = absl::ConsumeSuffix(&alias, "[0]");
  const auto aliased = metric.aliases.find(std::string(alias));
  const std::string name = aliased != metric.aliases.end() ? aliased->second : std::string(alias);
  if (const Expression* constant = ValueOfConstant(metric, name, parsed)) return constant;
  // A metric may have the name of an event that it counts.
  const auto other = by_name_.find(
      {metric.folder, absl::AsciiStrToLower(absl::StrReplaceAll(name, {{"\\", ""}}))});
  if (aliased == metric.aliases.end() && other != by_name_.end() && other->second != &metric) {
    const Parsed& referred = Parse(*other->second);
    parsed.caveats.insert(referred.caveats.begin(), referred.caveats.end());
    return referred.value;
  }
  const std::optional<std::string> event = EventOfLatency(name);
  if (!event) return CounterFor(name + (is_one_unit ? ":one_unit" : ""));
  const auto mean = cpu_.table.retire_latencies.find(absl::AsciiStrToUpper(*event));
  if (mean == cpu_.table.retire_latencies.end()) {
    return pool_.Refusal(
        absl::StrCat("it needs the retire latency of ", *event,
                     ", which only sampling gives, and the tables have no mean for it"));
  }
  parsed.caveats.insert(
      "It uses Intel's published mean retire latencies, which are not measured on this host.");
  return pool_.Number(mean->second);
}

// Null if the name is no constant.
const Expression* Translator::ValueOfConstant(const VendorMetric& metric, const std::string& name,
                                              Parsed& parsed) {
  static const std::map<std::string, std::string> kInputs = {
      {"duration_time", "seconds"},
      {"durationtimeinseconds", "seconds"},
      {"tsc", kTscTicks},
      {"msr@tsc@", kTscTicks},
      {"system_tsc_freq", "host.tsc_hertz"},
      {"#system_tsc_freq", "host.tsc_hertz"},
      {"socket_count", "host.sockets"},
      {"#num_packages", "host.sockets"},
      {"cores_per_socket", "host.cores_per_socket"},
      {"chas_per_socket", kChasInSocket},
      {"#num_cores", "host.cores"},
      {"#num_cpus", "host.cpus"},
      {"#num_cpus_online", "host.cpus"},
      {"system.sockets[0].cpus.count * system.socket_count", "host.cpus"}};
  const std::string key = absl::AsciiStrToLower(name);
  const auto input = [&](const std::string& text) { return pool_.Leaf(PartKind::kInput, text); };
  if (key == "system_tsc_freq" && metric.takes_tsc_as_ticks) return input(kTscTicks);
  if (kInputs.contains(key)) return input(kInputs.at(key));
  if (key == "durationtimeinmilliseconds")
    return pool_.Infix("*", input("seconds"), pool_.Number(1000));
  if (key == "hyperthreading_on" || key == "#smt_on") return pool_.Number(has_smt_ ? 1 : 0);
  if (key == "threads_per_core") return pool_.Number(has_smt_ ? 2 : 1);
  // A series is that of one logical CPU or thread, and never of both siblings.
  if (key == "#core_wide") return pool_.Number(has_smt_ ? 0 : 1);
  if (key == "#slots") {
    const int slots = cpu_.core().source.slots;
    return slots > 0 ? pool_.Number(slots) : input("host.slots");
  }
  if (key == "#num_dies") {
    parsed.caveats.insert("It assumes that each socket has one die.");
    return input("host.sockets");
  }
  if (key == "#has_pmem") {
    parsed.caveats.insert("It assumes that the host has no persistent memory.");
    return pool_.Number(0);
  }
  if (double number = 0; absl::SimpleAtod(name, &number)) return pool_.Number(number);
  return name.starts_with("#") ? pool_.Refusal("it needs the constant " + pmu::Quoted(name))
                               : nullptr;
}

const Expression* Translator::ValueOfQuery(const std::string& function, const std::string& name) {
  if (function == "source_count") return pool_.UnitsOf(CounterFor(name));
  // Where the kernel then lacks the event, the bundle's status says so.
  if (function == "has_event")
    return pool_.Number(CounterFor(name)->kind == PartKind::kCounter ? 1 : 0);
  const pmu::CpuId& id = cpu_.core().id;
  const bool matches = id.IsArm() ? SteppingOfMidr(name, id).value_or(UINT_MAX) <= stepping_
                                  : id.Matches(absl::StrReplaceAll(name, {{"\\", ""}}));
  return pool_.Number(matches ? 1 : 0);
}

const Expression* Translator::CounterFor(const std::string& event) {
  const auto [known, is_new] = counters_by_event_.try_emplace(event);
  if (!is_new) return known->second;
  const absl::StatusOr<ImportedEvent> imported = events_.Import(event);
  if (!imported.ok())
    return known->second = pool_.Refusal(std::string(imported.status().message()));
  static const RE2 kNeedless(R"(^(?:cpu|cha)/|\b0x0?)");
  std::string words = imported->vendors_name;
  RE2::GlobalReplace(&words, kNeedless, "");
  absl::StrReplaceAll({{"UNC_M_", "UNC_IMC_"}}, &words);  // promtool takes the M for a unit.
  const std::string plain = AcceptedName(words, NameKind::kCounter);
  std::string name = plain;
  for (int number = 2;
       events_by_counter_.try_emplace(name, *imported).first->second.text != imported->text;
       ++number)
    name = absl::StrCat(plain, "_", number);
  return known->second = pool_.Leaf(PartKind::kCounter, name);
}

void Translator::ListCounters(Translation& translation) {
  bool has_core = false;
  bool has_uncore = false;
  bool has_tsc = false;
  bool has_cpus = false;
  VisitParts({translation.value}, [&](const Expression* part) {
    has_tsc |= part->text == kTscTicks;
    has_cpus |= part->text == "host.cpus";
    if (part->kind != PartKind::kCounter) return;
    const ImportedEvent& imported = EventOf(part->text);
    translation.counters.push_back(part->text);
    if (!imported.caveat.empty()) translation.caveats.insert(imported.caveat);
    has_core |= imported.event.kind == pmu::Source::Kind::kCore;
    has_uncore |= imported.event.kind == pmu::Source::Kind::kUncore;
    // Half of the core's cycles are a thread's only while its sibling is just as busy.
    translation.needs_whole_cpus |=
        imported.event.is_core_wide && (imported.event.code[0] & 0xff) == 0x3c;
  });
  if (has_cpus && !has_uncore) {
    translation.caveats.insert(
        "It is divided by the number of the host's CPUs, so the host's figure is the sum of all "
        "series.");
  }
  // A residency is set against the ticks of one core or package, and not of their sum.
  if (has_uncore)
    translation.level = has_tsc ? Translation::Level::kUnit : Translation::Level::kSocket;
  if (has_core && has_uncore) {
    translation.value = pool_.Refusal(
        "it mixes events of cores and of uncore units, which no single target can count together. "
        "Count each kind in a bundle of its own, and divide in PromQL");
  } else if (has_smt_ && has_core &&
             (translation.needs_whole_cpus || translation.metric->is_for_whole_cores)) {
    translation.caveats.insert(
        "The vendor defines it for a whole core, so with SMT on, read the values of both siblings "
        "together.");
  }
}

// The vendors sum uncore events over the host. Here they are summed over one socket.
const Expression* Translator::ForOneSocket(const Translation& translation) {
  const auto input = [&](const std::string& text) { return pool_.Leaf(PartKind::kInput, text); };
  const bool is_uncore = translation.level != Translation::Level::kCore;
  return pool_.WithLeaves(translation.value, [&](const Expression* leaf) {
    if (leaf->text == kTscTicks) return pool_.Infix("*", input("host.tsc_hertz"), input("seconds"));
    if (is_uncore && leaf->text == "host.sockets") return pool_.Number(1);
    if (is_uncore && leaf->text == "host.cores") return input("host.cores_per_socket");
    if (is_uncore && leaf->text == "host.cpus")
      return pool_.Infix("/", leaf, input("host.sockets"));
    const bool is_summed = translation.level == Translation::Level::kSocket;
    if (leaf->kind == PartKind::kUnits && !is_summed) return pool_.Number(1);
    if (leaf->text != kChasInSocket) return leaf;
    for (const std::string& counter : translation.counters) {
      const std::string& text = EventOf(counter).text;
      if (is_summed && (text.starts_with("uncore_cha/") || text.starts_with("uncore_cbox/")))
        return pool_.UnitsOf(pool_.Leaf(PartKind::kCounter, counter));
    }
    return pool_.Refusal(
        "it needs the number of CHAs (Intel's caching and home agents), but counts no event on "
        "them");
  });
}

void Translator::ConvertToBaseUnit(Translation& translation) {
  translation.vendors_value = translation.value;
  translation.unit = BaseUnitOf(*translation.metric, *translation.value);
  translation.value = pool_.Times(translation.value, translation.unit.factor);
  const int power = translation.value->power_of_time;
  if (power == 0 || translation.counters.empty()) return;
  if (translation.unit.IsSteady() && std::abs(power) == 1) {
    translation.value = pool_.Infix(power > 0 ? "/" : "*", translation.value,
                                    pool_.Leaf(PartKind::kInput, "seconds"));
    translation.caveats.insert(
        "The vendor's formula assumes an interval of one second, so it is corrected here for the "
        "length of the window.");
  } else if (power > 0) {
    translation.caveats.insert(
        "It is an amount over the window, and grows with the window's length.");
  } else {
    translation.caveats.insert(
        "As the vendor defines it, the value falls as the window grows longer.");
  }
}

const Translation& Translator::Translate(const VendorMetric& metric) {
  const auto [known, is_new] = translations_.try_emplace(&metric);
  Translation& translation = known->second;
  if (!is_new) return translation;
  const Parsed& parsed = Parse(metric);
  translation = {.metric = &metric, .value = parsed.value, .caveats = parsed.caveats};
  translation.term_name = AcceptedName(metric.perf_name, NameKind::kTerm);
  ListCounters(translation);
  translation.value = ForOneSocket(translation);
  ConvertToBaseUnit(translation);
  return translation;
}

std::vector<unsigned> SteppingsThatDiffer(const ImportCpu& cpu) {
  static const RE2 kComparison(R"(strcmp_cpuid_str\s*\(\s*(0x[0-9a-fA-F]+))");
  std::set<unsigned> steppings = {0};
  for (const VendorMetric& metric : cpu.table.metrics) {
    re2::StringPiece rest(metric.formula);
    for (std::string midr; RE2::FindAndConsume(&rest, kComparison, &midr);)
      steppings.insert(SteppingOfMidr(midr, cpu.core().id).value_or(0));
  }
  return {steppings.begin(), steppings.end()};
}

}  // namespace exporter
