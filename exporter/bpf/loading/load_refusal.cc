#include <bpf/libbpf.h>
#include <unistd.h>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "exporter/base/log.h"
#include "exporter/bpf/loading/bpf_object.h"
#include "pmu/base/text.h"
#include "pmu/perf/privileges.h"

namespace exporter {
namespace {

thread_local LoadComplaints* current_complaints = nullptr;

int TakeLibbpfMessage(libbpf_print_level level, const char* format, va_list arguments) {
  if (level == LIBBPF_DEBUG) return 0;
  char* text = nullptr;
  if (::vasprintf(&text, format, arguments) < 0) return 0;
  const absl::string_view all = absl::StripTrailingAsciiWhitespace(text);
  Log(Level::kDebug, all.substr(all.size() - std::min<std::size_t>(all.size(), 2000)));
  if (level == LIBBPF_WARN && current_complaints != nullptr) current_complaints->Add(all);
  std::free(text);
  return 0;
}

// The verifier lists the instructions that it has passed, gives its reason, and ends with a
// summary.
std::string VerifiersReason(absl::string_view log) {
  absl::string_view reason;
  for (const absl::string_view line : absl::StrSplit(log, '\n', absl::SkipWhitespace())) {
    if (absl::StartsWith(line, "processed ") || absl::StartsWith(line, "-- END")) break;
    reason = line;
  }
  return std::string(reason);
}

}  // namespace

LoadComplaints::LoadComplaints() {
  libbpf_set_print(TakeLibbpfMessage);
  current_complaints = this;
}

LoadComplaints::~LoadComplaints() { current_complaints = nullptr; }

void LoadComplaints::Add(absl::string_view warning) {
  absl::ConsumePrefix(&warning, "libbpf: ");
  if (absl::StrContains(warning, "-- BEGIN PROG LOAD LOG --")) {
    of_verifier_ = VerifiersReason(warning);
  } else if (!absl::StartsWith(warning, "failed to load object")) {  // That one ends every failure.
    last_warning_ = std::string(warning);
  }
}

Reason LoadComplaints::Explain(int error, const pmu::Roots& roots) const {
  if (error == EMFILE || error == ENFILE) {
    return {Cause::kDescriptors,
            "no file descriptors are left for BPF. Raise the limit (LimitNOFILE, ulimit -n)"};
  }
  // Lockdown takes this helper away. Every kernel with BTF has it otherwise.
  const bool lacks_reads = absl::StrContains(of_verifier_, " bpf_probe_read");
  const bool is_locked_down = absl::StrContains(
      pmu::ReadValue(roots.sys + "/kernel/security/lockdown"), "[confidentiality]");
  if (error != EPERM && (lacks_reads || is_locked_down)) {
    return {Cause::kPrivilege,
            "the kernel does not let BPF read its memory, as under lockdown=confidentiality",
            of_verifier_.empty() ? "" : ". The verifier says: ", pmu::Printable(of_verifier_),
            ". Boot with lockdown=integrity, or count threads, or cgroups with method: "
            "events"};
  }
  if (error == EPERM) return {Cause::kPrivilege, pmu::ExplainBpfDenial(pmu::ReadPrivileges(roots))};
  std::string cause;
  if (::access("/sys/kernel/btf/vmlinux", R_OK) != 0) {
    cause = "/sys/kernel/btf/vmlinux is missing. The program needs Linux 5.10 or later, with BTF";
  } else if (!of_verifier_.empty()) {
    cause = absl::StrCat("its verifier says: ", of_verifier_);
  } else {
    cause = absl::StrCat(pmu::ErrorText(error),
                         last_warning_.empty() ? "" : ". libbpf says: ", last_warning_);
  }
  return {Cause::kNoBpf, "the kernel refuses the BPF program: ", pmu::Printable(cause),
          ". For details, run with --log.level debug"};
}

}  // namespace exporter
