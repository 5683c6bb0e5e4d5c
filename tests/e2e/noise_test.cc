#include <gmock/gmock.h>
#include <linux/bpf.h>
#include <net/if.h>
#include <sys/mount.h>
#include <sys/syscall.h>

#include <span>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "pmu/base/files.h"
#include "tests/support/daemon.h"
#include "tests/support/workload.h"

// What the kernel does on a CPU beside its tasks.
namespace testing_support {
namespace {

// One CPU's column of /proc/interrupts or /proc/softirqs, summed over the rows that start so.
double KernelsCount(const std::string& file, const std::string& row, int cpu) {
  const std::string text = pmu::ReadFile(file).value();
  const std::vector<std::string> lines = absl::StrSplit(text, '\n');
  const std::vector<std::string> heads = absl::StrSplit(lines[0], ' ', absl::SkipEmpty());
  const std::size_t column = 1 + std::ranges::find(heads, absl::StrCat("CPU", cpu)) - heads.begin();
  double sum = 0;
  for (const std::string& line : std::span(lines).subspan(1)) {
    const std::vector<std::string> words = absl::StrSplit(line, ' ', absl::SkipEmpty());
    if (words.size() > column && words[0].starts_with(row)) sum += std::stod(words[column]);
  }
  return sum;
}

TEST(CoreNoise, AgreesWithTheKernelsOwnAccount) {
  SKIP_UNLESS_ROOT();
  const int cpu = LastCpu();
  Worker busy("busy", cpu);
  Daemon daemon;
  daemon.Start(absl::StrCat(kEager, "targets: {t: {cpus: ", cpu, ", bundles: core-noise}}"),
               MountTracefs);
  ASSERT_EQ(daemon.Metrics().Status("t", "core-noise"), "ok");
  for (const auto& [counter, file, row] :
       {std::tuple{"pmu_cpu_softirqs_total", "/proc/softirqs", ""},
#ifdef __x86_64__
        {"pmu_cpu_timer_interrupts_total", "/proc/interrupts", "LOC:"}
#endif
       }) {
    const auto bracket = [&, counter = counter, file = file, row = row] {
      return std::array{KernelsCount(file, row, cpu), daemon.Metrics().Value(counter),
                        KernelsCount(file, row, cpu)};
    };
    const std::array first = bracket();
    busy.Do([] {
      SendDatagrams(2000);
      Spin(500'000'000);
    });
    const std::array last = bracket();
    EXPECT_GT(last[1], first[1] + 10) << counter;
    // An interrupt that strikes during the reading may be on either side of it.
    EXPECT_THAT(last[1] - first[1], testing::AllOf(testing::Ge(last[0] - first[2] - 2),
                                                   testing::Le(last[2] - first[0] + 2)))
        << counter;
  }
}

// Gives the caller a network of its own, whose loopback has an XDP program that passes everything.
// The link lasts while its descriptor does, which the caller's next program inherits.
void EnterANetworkWithXdp() {
  ::unshare(CLONE_NEWNET);
  const std::array<bpf_insn, 2> code = {
      {{.code = BPF_ALU64 | BPF_MOV | BPF_K, .imm = XDP_PASS}, {.code = BPF_JMP | BPF_EXIT}}};
  bpf_attr load;
  std::memset(&load, 0, sizeof load);
  load.prog_type = BPF_PROG_TYPE_XDP;
  load.insn_cnt = code.size();
  load.insns = reinterpret_cast<std::uintptr_t>(code.data());
  load.license = reinterpret_cast<std::uintptr_t>("");
  bpf_attr link;
  std::memset(&link, 0, sizeof link);
  link.link_create.prog_fd = ::syscall(SYS_bpf, BPF_PROG_LOAD, &load, sizeof load);
  link.link_create.target_ifindex = ::if_nametoindex("lo");
  link.link_create.attach_type = BPF_XDP;
  ::dup(static_cast<int>(::syscall(SYS_bpf, BPF_LINK_CREATE, &link, sizeof link)));
}

TEST(KernelPackets, NameAnInterfaceThatHasAnXdpProgram) {
  SKIP_UNLESS_ROOT();
  Daemon daemon;
  const Arguments doctor = {
      "doctor", "--config.file",
      daemon.WriteConfig("targets: {t: {cpus: 0, bundles: packet-cost, packets: kernel}}")};
  EXPECT_THAT(RunExporter(doctor, [] { ::unshare(CLONE_NEWNET); }).out,
              testing::Not(testing::HasSubstr("XDP")));
  EXPECT_THAT(RunExporter(doctor, EnterANetworkWithXdp).out,
              testing::HasSubstr("may be wrong: frames that the XDP program on \"lo\""));
}

}  // namespace
}  // namespace testing_support
