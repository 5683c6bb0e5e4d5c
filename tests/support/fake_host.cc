#include "tests/support/fake_host.h"

#include <unistd.h>

#include <cmath>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "exporter/config/builtin.h"
#include "pmu/events/generic_events.h"
#include "pmu/events/resolver.h"

namespace testing_support {

constexpr const char* kSources = "sys/bus/event_source/devices/";

FakeHost::FakeHost(const std::string& tree) {
  dir.Write("proc/self/status", absl::StrCat("NSpid:\t", ::getpid(), "\nCapEff:\t0\n"));
  Load(tree);
  std::string stat;  // No CPU is ever idle.
  for (const int cpu : kernel.online) absl::StrAppend(&stat, "cpu", cpu, " 0 0 0 0 0 0 0 0\n");
  dir.Write("proc/stat", stat);
  for (const std::vector<std::string>& words : pmu_lines_) AddPmu(words);
  for (const std::vector<std::string>& words : pmu_lines_) AddRule(words);
  SetWatchdog(pmu::ReadNumber(dir / "proc/sys/kernel/nmi_watchdog", 0) != 0);
}

void FakeHost::SetWatchdog(bool is_on) {
  dir.Write("proc/sys/kernel/nmi_watchdog", is_on ? "1\n" : "0\n");
  for (auto& [type, pmu] : kernel.pmus) pmu.has_watchdog = is_on;
}

pmu::Machine FakeHost::Machine() const {
  return pmu::ReadMachine(*exporter::BuiltinCatalog().value(), roots());
}

void FakeHost::Load(const std::string& tree) {
  const std::string text =
      tree.find('\n') != std::string::npos
          ? tree
          : pmu::ReadFile(PMU_SOURCE_DIR "/tests/hosts/" + tree + ".tree").value();
  std::vector<std::string> folders;
  for (const absl::string_view line : absl::StrSplit(text, '\n', absl::SkipEmpty())) {
    const std::vector<std::string> words = absl::StrSplit(line, ' ');
    if (line[0] == '[') {
      folders = FoldersOf(line);
    } else if (words[0] == "units") {
      folders = AddUnits(words);
    } else if (words[0] == "include") {
      Load(words[1]);
    } else if (words[0] == "pmu" || words[0] == "limit" || words[0] == "halving" ||
               words[0] == "filtered") {
      pmu_lines_.push_back(words);
    } else if (words[1] != "=") {
      AddCpus(std::stoi(words[1]), std::stoi(words[2]), words.size() > 3 ? std::stoi(words[3]) : 1);
    } else {
      const std::string content =
          absl::StrReplaceAll(line.substr(words[0].size() + 3), {{"\\n", "\n"}});
      for (const std::string& folder : folders) dir.Write(folder + "/" + words[0], content + "\n");
    }
  }
}

std::vector<std::string> FakeHost::FoldersOf(absl::string_view line) const {
  std::vector<std::string> folders;
  const std::string list = absl::StrReplaceAll(line, {{"[", ""}, {"]", ""}, {"@", kSources}});
  for (const absl::string_view folder : absl::StrSplit(list, ' ')) {
    if (folder.back() != '*') {
      folders.emplace_back(folder);
      continue;
    }
    for (const std::string& name : pmu::ListDirectory(dir / kSources)) {
      if (absl::StartsWith(kSources + name, folder.substr(0, folder.size() - 1)))
        folders.push_back(kSources + name);
    }
  }
  return folders;
}

std::vector<std::string> FakeHost::AddUnits(const std::vector<std::string>& words) {
  std::vector<std::string> folders;
  const int count = std::stoi(words[2]);
  for (int i = 0; i < count; ++i) {
    const int type = std::stoi(words[3]) + i;
    folders.push_back(absl::StrCat(kSources, words[1], count > 1 ? absl::StrCat("_", i) : ""));
    dir.Write(folders.back() + "/type", absl::StrCat(type, "\n"));
    dir.Write(folders.back() + "/cpumask", "0\n");
    kernel.units[type] = {.general = std::stoi(words[4]), .is_uncore = true};
  }
  return folders;
}

void FakeHost::AddCpus(int count, int per_core, int sockets) {
  const int cores = count / per_core;
  dir.Write("sys/devices/system/cpu/smt/active", per_core > 1 ? "1\n" : "0\n");
  for (int cpu = 0; cpu < count; ++cpu) {
    const std::string path = absl::StrCat("sys/devices/system/cpu/cpu", cpu);
    const int socket = cpu % cores / (cores / sockets);
    dir.Write(path + "/topology/core_id", absl::StrCat(cpu % (cores / sockets)));
    dir.Write(path + "/topology/physical_package_id", absl::StrCat(socket));
    dir.Write(absl::StrCat(path, "/node", socket), "");
    SetOnline(cpu, true);
  }
}

void FakeHost::AddPmu(const std::vector<std::string>& words) {
  if (words[0] != "pmu") return;
  const pmu::Machine machine = Machine();
  for (const pmu::Core& core : machine.cores) {
    if (core.source.name != words[1]) continue;
    FakePmu& fake = kernel.pmus[core.source.type];
    fake.general = std::stoi(words[2]);
    fake.is_arm = core.id.IsArm();
    fake.fixed.clear();
    for (std::size_t i = 3; i < words.size(); ++i)
      fake.fixed.push_back(std::stoull(words[i], nullptr, 16));
    fake.cpus = pmu::ReadSourceCpus(roots(), core.source);
    if (core.source.name == "cpu") fake.cpus = kernel.online;
    for (const char* name : {"cycles", "instructions", "ref-cycles", "branches", "branch-misses",
                             "cache-references", "cache-misses"}) {
      const pmu::Event event = pmu::Resolver(machine, core).Resolve({.name = name}).value();
      const std::uint64_t generic = pmu::FindGenericEvent(name)->config;
      if (event.native_config || !event.IsGeneric())
        fake.generic[generic] = event.native_config.value_or(event.code[0]);
    }
  }
}

void FakeHost::AddRule(const std::vector<std::string>& words) {
  if (words[0] == "pmu") return;
  const auto hex = [](const std::string& text) { return std::stoull(text, nullptr, 16); };
  for (const std::string& folder : FoldersOf("@" + words[1])) {
    const int type = pmu::ReadNumber(dir / (folder + "/type"), 0);
    FakePmu& fake = kernel.units.contains(type) ? kernel.units.at(type) : kernel.pmus.at(type);
    for (std::size_t i = words[0] == "limit" ? 3 : 2; i < words.size(); ++i) {
      const std::vector<std::string> range = absl::StrSplit(words[i], '-');
      if (words[0] == "limit") {
        const std::uint64_t bits = range[0].size() > 4 ? 0xffff : 0xff;
        fake.limits.push_back({bits, hex(range[0]), hex(range.back()), hex(words[2])});
      } else {
        (words[0] == "halving" ? fake.halving : fake.filtered).insert(hex(words[i]));
      }
    }
  }
}

void FakeHost::SetOnline(int cpu, bool is_online) {
  if (is_online) {
    kernel.online.insert(cpu);
  } else {
    kernel.TakeOffline(cpu);
  }
  dir.Write("sys/devices/system/cpu/online", pmu::FormatCpuList(kernel.online) + "\n");
}

void FakeHost::AddThread(int pid, const std::string& process, int tid, const std::string& name,
                         int cpu) {
  const std::string path = absl::StrCat("proc/", pid, "/task/", tid, "/stat");
  constexpr const char* kUpToCpu = " 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 17 ";  // Fields 23 to 38.
  if (!kernel.threads.contains(tid)) ++start_time_;
  const std::string old = pmu::ReadValue(dir / path);
  const std::string tail =
      old.empty() ? absl::StrCat(") S 1 1 1 0 -1 0 0 0 0 0 0 0 0 0 20 0 1 0 ", start_time_)
                  : old.substr(old.rfind(") "), old.find(kUpToCpu) - old.rfind(") "));
  dir.Write(absl::StrCat("proc/", pid, "/comm"), process + "\n");
  dir.Write(path, absl::StrCat(tid, " (", name, tail, kUpToCpu, std::max(cpu, 0), "\n"));
  // The kernel has this folder for each thread too, but does not list it.
  dir.Write(absl::StrCat("proc/", tid, "/task/", tid, "/stat"), pmu::ReadValue(dir / path));
  if (tid == pid) dir.Write(absl::StrCat("proc/", pid, "/stat"), pmu::ReadValue(dir / path));
  kernel.threads[tid] = cpu;
}

void FakeHost::RemoveThread(int pid, int tid) {
  std::filesystem::remove_all(dir / absl::StrCat("proc/", pid, "/task/", tid));
  kernel.threads.erase(tid);
}

void FakeHost::SetCpuShare(int pid, int tid, double ran, double waited) {
  Scheduled& thread = scheduled_[tid];
  const auto elapsed = static_cast<double>((kernel.Now() - thread.at).count());
  thread = {kernel.Now(), thread.ran + ran * elapsed, thread.waited + waited * elapsed,
            thread.sleeps + (ran + waited < 0.999 ? 1 : 0)};
  const std::string folder = absl::StrCat("proc/", pid, "/task/", tid);
  const std::string stat = pmu::ReadValue(dir / (folder + "/stat"));
  dir.Write(folder + "/comm",
            stat.substr(stat.find('(') + 1, stat.rfind(')') - stat.find('(') - 1));
  dir.Write(folder + "/schedstat",
            absl::StrCat(std::llround(thread.ran), " ", std::llround(thread.waited), " 9\n"));
  dir.Write(folder + "/status",
            absl::StrCat("State:\tR (running)\nvoluntary_ctxt_switches:\t", thread.sleeps, "\n"));
}

void FakeHost::SetKernelPackets(const std::vector<std::uint32_t>& by_cpu) {
  std::string text;
  for (std::size_t cpu = 0; cpu < by_cpu.size(); ++cpu) {
    absl::StrAppendFormat(&text, "%08x 0 0 0 0 0 0 0 0 0 0 0 %08x\n", by_cpu[cpu], cpu);
  }
  dir.Write("proc/net/softnet_stat", text);
}

}  // namespace testing_support
