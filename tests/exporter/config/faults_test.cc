#include <gmock/gmock.h>

#include "exporter/config/builtin.h"
#include "exporter/config/config.h"

namespace exporter {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

struct Fault {
  const char* text;
  const char* position;
  const char* advice;
};

void ExpectFault(const Fault& fault, const absl::Status& status) {
  SCOPED_TRACE(fault.text);
  EXPECT_THAT(std::string(status.message()),
              StartsWith(std::string("f.yaml:") + fault.position + ": "));
  EXPECT_THAT(std::string(status.message()), HasSubstr(fault.advice));
}

TEST(ConfigFaults, GiveThePlaceAndAFix) {
  const std::vector<Fault> faults = {
      {"", "1:1", "targets"},
      {"windw: 1s", "1:1", "did you mean \"window\"?"},
      {"window: 1s\nwindow: 2s", "2:1", "window"},
      {"window: 10", "1:9", "10s"},
      {"window: -1s", "1:9", "use 0 to"},
      {"raw_counts: maybe", "1:13", "true"},
      {"targets: [a]", "1:10", "map"},
      {"bundle_dirs: [/no/such]", "1:15", "folder"},
      {"counters: {a: cs}", "1:1", "this is a bundle"},
      {"targets:\n  a: {bundles: [scheduler]}", "2:3", "selects nothing"},
      {"targets:\n  a: {cpus: 3-1, bundles: [scheduler]}", "2:13", "3-1"},
      {"targets:\n  a: {cpus: al, bundles: [scheduler]}", "2:13", "\"all\""},
      {"targets:\n  a: {cpus: all, bundles: [schedular]}", "2:28", "\"scheduler\""},
      {"targets:\n  a: {cpus: all, bundles: [energy]}", "2:28", "scope"},
      {"targets:\n  a: {regions: {pid: 1}, max_overhead: 0.02, bundles: scheduler}", "2:40",
       "like 2%"},
      {"targets:\n  a: {regions: {pid: 1}, max_overhead: 0%, bundles: scheduler}", "2:40", "0.01%"},
      {"targets:\n  a: {cpus: 0, packets: kernel, sample_interval: 50ms, bundles: scheduler}",
       "2:50", "dpdk, vpp or ovs"},
      {"targets:\n  a: {cpus: 0, packets: vpp, sample_interval: 1ms, bundles: scheduler}", "2:47",
       "10ms"},
      {"targets:\n  a: {nodes: vpp, max_overhead: 2%, bundles: worker-load}", "2:33",
       "with regions"},
      {"targets:\n  a: {nodes: dpdk, bundles: worker-load}", "2:14", "vpp"},
      {"targets:\n  a: {nodes: vpp, packets: vpp, bundles: worker-load}", "2:28",
       "their own packets"},
      {"targets:\n  a: {nodes: vpp, regions: {pid: 1}, bundles: worker-load}", "2:14", "only one"},
      {"targets:\n  a: {cpus: all, bundles: [scheduler, scheduler]}", "2:39", "twice"},
      {"targets:\n  a: {cpus: all, threads: {pid: 1}, bundles: [scheduler]}", "2:27", "only one"},
      {"targets:\n  a: {threads: {process: \"(\"}, bundles: [scheduler]}", "2:26",
       "regular expression"},
      {"targets:\n  a: {threads: {pid: 1}, packets: kernel, bundles: [scheduler]}", "2:35", "cpus"},
      {"probe_socket: ''", "1:15", "1 to 107 bytes"},
      {"window: 1s\n---\nwindow: 2s", "3:1", "document"},
      {"window: \"1s\ntargets: {}\n", "1:9", "quote"},
      {"targets:\n\ta: 1", "2:3", "tab"}};
  for (const Fault& fault : faults) ExpectFault(fault, ParseConfig("f.yaml", fault.text).status());
}

TEST(CheckFaults, GiveThePlaceAndAFix) {
  const std::string head =
      "counters: {a: cs}\nmetrics: {m: a, l: {label: k, formulas: {x: a, y: a}}}\nchecks:\n  c: ";
  for (const Fault& fault : std::vector<Fault>{
           {"{workload: multiplys, formula: a, min: 1}", "4:17", "\"multiplies\""},
           {"{formula: a, min: 1}", "4:6", "workload"},
           {"{workload: adds, formula: a}", "4:6", "either an exact value"},
           {"{workload: adds, formula: a, equals: 1, min: 1}", "4:6", "either an exact value"},
           {"{workload: adds, formula: a, min: 2, max: 1}", "4:40", "above max"},
           {"{workload: adds, formula: a, max: 1, known: min}", "4:50", "has the key min"},
           {"{workload: adds, formula: workload.steps, min: 1}", "4:32", "no counter"},
           {"{workload: adds, formula: a, label_value: x, min: 1}", "4:48",
            "a check that has metric"},
           {"{workload: adds, metric: n, min: 1}", "4:31", "unknown metric"},
           {"{workload: adds, metric: l, min: 1}", "4:31", "x or y"},
           {"{workload: adds, formula: a, min: control.value}", "4:40", "has the key control"},
           {"{workload: adds, formula: a / workload.step, min: 1}", "4:36", "\"workload.steps\""},
           {"{workload: adds, formula: a, equals: 1, tolerance: 0.02}", "4:57", "like 2%"}}) {
    ExpectFault(fault,
                ParseBundle("f.yaml", head + fault.text, *BuiltinCatalog().value()).status());
  }
}

TEST(ConfigFaults, IncludeNamesLongerThanTheKernelKeeps) {
  const std::string target =
      "targets: {t: {threads: {process: my-long-program-name}, bundles: scheduler}}";
  EXPECT_THAT(ParseConfig("f.yaml", target)->warnings,
              testing::ElementsAre(testing::ContainsRegex("^f.yaml:1:34: .*\"my-long-program\"")));
  EXPECT_THAT(ParseConfig("f.yaml", "probe_socket: /" + std::string(107, 'x')).status().ToString(),
              HasSubstr("has 108"));
}

TEST(BundleFaults, GiveThePlaceAndAFix) {
  const std::vector<Fault> faults = {
      {"countres: {a: cs}", "1:1", "\"counters\""},
      {"counters: {a: cs, a: faults}", "1:19", "\"a\""},
      {"counters: {a: r0728}", "1:15", "requires"},
      {"counters: {a: }", "1:12", "no event"},
      {"counters: {page-faults: faults}", "1:12", "\"page_faults\""},
      {"counters: {myFaults: faults}", "1:12", "\"my_faults\""},
      {"counters: {a_total: cs}", "1:12", "_total, which the exporter adds"},
      {"counters: {wait_ns: cs}", "1:12", "promtool"},
      {"counters: {packets: cs}", "1:12", "collides"},
      {"counters: {a: cs, a_raw: cs}", "1:19", "collides"},
      {"counters: {a: {event: cs, scale: 0}}", "1:34", "number"},
      {"counters: {a: cs}\nmetrics: {a: a}", "2:11", "collides"},
      {"counters: {a: cs}\nmetrics: {x_count: a}", "2:11", "rename"},
      {"counters: {cycles: cs}\nmetrics: {x: 1 / cylces}", "2:18", "did you mean \"cycles\"?"},
      {"counters: {a: cs}\nmetrics: {x: sin(a)}", "2:14", "min, max and if"},
      {"counters: {a: cs}\nmetrics: {x: a ^ 2}", "2:16", "cannot read"},
      {"counters: {a: cs}\nmetrics: {x: {label: cpu, formulas: {one: a}}}", "2:22", "collides"},
      {"counters: {a: cs}\nterms: {p: q, q: p}", "2:9", "itself"},
      {"counters: {a: cs}\nrequires: {cpus: [skylake-xp]}", "2:19", "\"skylake-sp\""},
      {"counters: {a: cs}\nvariants: [{events: {b: cs}}]", "2:22", "unknown counter"}};
  for (const Fault& fault : faults) {
    ExpectFault(fault, ParseBundle("f.yaml", fault.text, **BuiltinCatalog()).status());
  }
}

TEST(ConfigFaults, ThatCannotBeSeenAreNamed) {
  for (const auto& [text, said] : {std::pair{"```yaml\nwindow: 1s\n```\n", "Markdown"},
                                   {"window:\xc2\xa0"
                                    "1s\ntargets: {}\n",
                                    "line 1 has a no-break"}}) {
    EXPECT_THAT(ParseConfig("e.yaml", text).status().ToString(), testing::HasSubstr(said));
  }
}

}  // namespace
}  // namespace exporter
