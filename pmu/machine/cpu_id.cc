#include "pmu/machine/cpu_id.h"

#include <fstream>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "re2/re2.h"

namespace pmu {
namespace {

// One record is enough, and the whole file is large on a large machine.
std::string FirstCpuinfoRecord(const Roots& roots) {
  std::ifstream file(roots.proc + "/cpuinfo");
  std::string record;
  for (std::string line; std::getline(file, line) && !line.empty();) record += line + "\n";
  return record;
}

unsigned NumberField(const std::string& record, absl::string_view key) {
  unsigned number = 0;
  return RE2::FullMatch(FieldOf(record, key), "(\\w+)", RE2::CRadix(&number)) ? number : 0;
}

}  // namespace

CpuId FromMidr(std::uint64_t midr) {
  const auto field = [midr](int shift, unsigned mask) {
    return static_cast<unsigned>(midr >> shift) & mask;
  };
  return {.vendor = absl::StrFormat("0x%02x", field(24, 0xff)),
          .family = 8,
          .model = field(4, 0xfff),
          .stepping = field(20, 0xf) * 16 + field(0, 0xf)};
}

std::string CpuId::ToString() const {
  return IsArm() ? WithoutStepping() : absl::StrFormat("%s-%X", WithoutStepping(), stepping);
}

std::string CpuId::WithoutStepping() const {
  if (IsArm()) return absl::StrFormat("%s-0x%03x", vendor, model);
  return absl::StrFormat("%s-%u-%X", vendor, family, model);
}

bool CpuId::Matches(const std::string& pattern) const {
  const RE2 expression(absl::StrCat("(?i)(?:", pattern, ")", IsArm() ? "" : "(?:-[0-9A-F]+)?"),
                       RE2::Quiet);
  return RE2::FullMatch(ToString(), expression);
}

std::optional<CpuId> ParseCpuId(absl::string_view text) {
  const std::string input(text);
  CpuId id;
  unsigned implementer = 0;
  if (RE2::FullMatch(input, "(?i)0x([0-9a-f]{1,2})-0x([0-9a-f]{1,3})", RE2::Hex(&implementer),
                     RE2::Hex(&id.model))) {
    return FromMidr(implementer << 24 | id.model << 4);
  }
  std::string stepping;
  if (!RE2::FullMatch(input, "(?i)([a-z]{12})-([0-9]{1,3})-([0-9a-f]{1,2})(?:-([0-9a-f]))?",
                      &id.vendor, &id.family, RE2::Hex(&id.model), &stepping)) {
    return std::nullopt;
  }
  if (!absl::SimpleHexAtoi(stepping, &id.stepping)) id.stepping = 0;
  for (const char* spelling : {"GenuineIntel", "AuthenticAMD"}) {
    if (absl::EqualsIgnoreCase(id.vendor, spelling)) id.vendor = spelling;
  }
  return id;
}

// CPUID and MIDR are read from procfs and sysfs. So --path.procfs and --path.sysfs decide which
// machine is described, and no thread has to move to the CPU in question.
CpuId ReadCpuId(const Roots& roots, int cpu) {
  std::uint64_t midr = 0;
  if (absl::SimpleHexAtoi(ReadValue(absl::StrCat(roots.sys, "/devices/system/cpu/cpu", cpu,
                                                 "/regs/identification/midr_el1")),
                          &midr)) {
    return FromMidr(midr);
  }
  const std::string record = FirstCpuinfoRecord(roots);
  if (const unsigned implementer = NumberField(record, "CPU implementer"); implementer != 0) {
    return FromMidr(implementer << 24 | NumberField(record, "CPU variant") << 20 |
                    NumberField(record, "CPU part") << 4 | NumberField(record, "CPU revision"));
  }
  const std::string vendor = FieldOf(record, "vendor_id");
  return {.vendor = vendor.empty() ? "unknown" : vendor,
          .family = NumberField(record, "cpu family"),
          .model = NumberField(record, "model"),
          .stepping = NumberField(record, "stepping")};
}

// The kernel's delay loop runs on that clock, and a BogoMIPS is half a million of its ticks a
// second.
double ReadTscHertz(const Roots& roots) {
  double bogomips = 0;
  RE2::PartialMatch(FirstCpuinfoRecord(roots), R"((?i)bogomips\s*: ([\d.]+))", &bogomips);
  return bogomips * 500'000;
}

}  // namespace pmu
