#include "tests/support/parsers.h"

#include <nlohmann/json.hpp>

#include "absl/strings/str_split.h"
#include "exporter/base/log.h"
#include "exporter/cli/measure/comparison_text.h"
#include "exporter/cli/measure/event_list.h"
#include "exporter/config/builtin.h"
#include "exporter/discover/cpu_times.h"
#include "exporter/http/exchange.h"
#include "exporter/http/gzip.h"
#include "exporter/http/tcp_listener.h"
#include "exporter/http/web_settings.h"
#include "exporter/import/importer.h"
#include "exporter/packets/dpdk/dpdk_replies.h"
#include "exporter/packets/ovs/ovs_drops.h"
#include "exporter/packets/ovs/ovs_replies.h"
#include "exporter/packets/vpp/vpp_graph.h"
#include "exporter/regions/region_memory.h"
#include "exporter/series/metric_evaluator.h"
#include "exporter/serve/control.h"
#include "pmu/events/event_listing.h"
#include "pmu/events/event_tables.h"
#include "pmu/events/resolver.h"
#include "pmu/events/table_files.h"
#include "pmu/perf/scaling.h"
#include "tests/support/fake_vpp.h"
#include "tests/support/http_exchanges.h"
#include "tests/support/rig.h"
#include "tests/support/shipped.h"

namespace testing_support {
namespace {

const pmu::Machine& Hybrid() {
  static const pmu::Machine kMachine =
      pmu::MachineFromCatalog(*Shipped().catalog, {"/none", "/none"}, "alderlake").value();
  return kMachine;
}

void OnConfiguration(const std::string& input) {
  // These would read whichever folder of this machine the input names.
  if (input.find("bundle_dirs") == std::string::npos)
    exporter::ParseConfig("/none/e.yaml", input).IgnoreError();
}

void OnBundle(const std::string& input) {
  auto parsed = exporter::ParseBundle("b.yaml", input, *Shipped().catalog);
  if (!parsed.ok()) return;
  const auto bundle = std::make_shared<const exporter::Bundle>(*std::move(parsed));
  static const exporter::Host host{std::make_shared<const pmu::Machine>(Hybrid())};
  for (const auto* kind : {&exporter::kinds::kRegions, &exporter::kinds::kUncore}) {
    const exporter::TargetConfig target{.kind = kind};
    for (const auto& plan :
         exporter::MakePlans(bundle, exporter::PmuDomainsFor(Hybrid(), *kind), {host, target})) {
      if (plan == nullptr || !plan->problem.ok()) continue;
      std::vector<double> results;
      exporter::MetricEvaluator(*plan).Evaluate({std::vector<double>(plan->slots, 3), 1, 0, NAN},
                                                results);
    }
  }
}

void OnEvent(const std::string& input) {
  const auto spec = pmu::ParseEventSpec(input);
  if (!spec.ok()) return;
  if (const auto event = pmu::Resolver(Hybrid(), Hybrid().cores[1]).Resolve(*spec); event.ok())
    pmu::DescribeEvent(Hybrid(), *event);
}

void OnSysfs(const std::string& input) {
  const std::pair<std::string, std::string> parts = absl::StrSplit(input, '|');
  pmu::ParseCpuId(input);
  exporter::ParseSchedstat(input);
  exporter::NumberAfter(parts.first, parts.second);
  if (const auto cpus = pmu::ParseCpuList(input);
      cpus.ok() && pmu::ParseCpuList(pmu::FormatCpuList(*cpus)).value() != *cpus)
    std::abort();
  const auto field = pmu::ParseFormatField(parts.first);
  if (!field.ok()) return;
  const pmu::Format format = {{"event", *field}};
  if (const auto code = pmu::EncodeTerms(format, parts.second); code.ok())
    pmu::DescribeCode(format, *code);
}

void OnEventTable(const std::string& input) {
  pmu::ParseEventTable(input, Hybrid().cores[0], Hybrid().cores[0].source.format).IgnoreError();
}

// The input is a file of metrics, or else one formula.
void OnVendorMetrics(const std::string& input) {
  static const auto machine = std::make_shared<const pmu::Machine>(Hybrid());
  exporter::ImportCpu cpu{machine};
  cpu.table.metrics =
      exporter::ParseMetrics(pmu::ParseTable("", input).value_or(nlohmann::json{}), {}, cpu.core());
  if (cpu.table.metrics.empty())
    cpu.table.metrics = {{.name = "m", .perf_name = "m", .formula = input}};
  const std::string name = cpu.table.metrics[0].name;
  // The importer reads its own text back, and must find no fault in it but its size.
  const absl::Status status = exporter::Importer({cpu}, true).Import({name}).status();
  if (absl::IsOutOfRange(status) && input.size() < 1000) std::abort();
}

void OnVppSegment(const std::string& input) {
  const std::vector<char> exact(input.begin(), input.end());  // So that a byte too far is noticed.
  exporter::VppSegment segment(std::as_bytes(std::span(exact)));
  const auto retry = [] { return true; };
  segment.Read(retry, /*with_drops=*/true).IgnoreError();
  const auto nodes = segment.ReadNodes(retry, std::nullopt).value_or(std::nullopt);
  if (!nodes) return;
  // It comes between an empty refresh and a later one.
  exporter::VppGraph graph(2e9);
  graph.Add({.names = nodes->names});
  graph.Add(*nodes, {exporter::CpuShare{0.5, 0.1, true}});
  exporter::VppNodeCounts later = *nodes;
  ++later.heartbeat;
  for (auto& row : later.vectors)
    std::ranges::transform(row, row.begin(), [](auto count) { return 2 * count; });
  graph.Add(later);
}

void OnDpdkReply(const std::string& input) {
  exporter::ParseDpdkPortList(input);
  exporter::ParseLcoreUsage(input);
  exporter::ParseLcoreCpus(input);
  exporter::DpdkPorts ports;
  ports[0].Update(input);
  exporter::RestartDetector::Parts parts;
  exporter::AddUpDpdk(ports, {}, {}, parts);
  exporter::AddUpDpdk(ports, {.queues = {{"w", {{0, 1}, {0, 20}}}}}, {}, parts);
}

void OnOvsReply(const std::string& input) {
  exporter::LengthOfOvsReply(input);
  exporter::RestartDetector::Parts parts;
  exporter::Report report = exporter::ParsePmdStats(input, exporter::WorkerKey::kThread, parts);
  report.KeyOf(input);
  exporter::OvsDrops drops;
  for (int again = 0; again < 2; ++again) drops.Add(input, input, report);
}

// The input's halves are two moments of the same memory.
void OnProbeMemory(const std::string& input) {
  const std::vector<std::size_t> sizes = {2, 1};
  static std::vector<std::uint64_t> words(exporter::RegionMemory::SizeFor(sizes) /
                                          sizeof(std::uint64_t));
  exporter::RegionMemory memory(std::as_bytes(std::span(words)), sizes);
  const std::size_t half = std::min(input.size() / 2, words.size());
  for (const std::size_t start : {std::size_t{0}, half}) {
    input.copy(reinterpret_cast<char*>(words.data()), half, start);
    for (std::size_t record = 0; record < memory.RecordCount(); ++record) {
      memory.RegionOf(record);
      const pmu::GroupDelta last = memory.Read(record).groups.at(1);
      pmu::MultiplexScaler().Advance(last.enabled, last.running, 1).Apply(last.counts[0]);
    }
  }
  std::fill_n(words.begin(), half / sizeof(std::uint64_t) + 1, 0);
}

void OnControlRequest(const std::string& input) {
  static Rig rig("skylake-sp");
  const auto reload = [] {
    exporter::SetLogLevel(exporter::Level::kError);
    rig.Configure("");
    return absl::OkStatus();
  };
  if (rig.collector.config() == nullptr) reload().IgnoreError();
  rig.kernel.Sleep(std::chrono::milliseconds(1));
  exporter::AnswerControl(input, rig.collector, reload);
}

void OnWebConfig(const std::string& input) {
  const auto config = exporter::ParseWebConfig("/none/web.yml", input);
  if (config.ok() && config->tls) exporter::MakeTlsContext(*config->tls).IgnoreError();
}

void OnHttpField(const std::string& input) {
  exporter::QueryValues(input, "collect[]");
  exporter::AcceptsGzip(input);
  exporter::ListenAddress::Parse(input).IgnoreError();
  exporter::Passwords passwords([](const auto& password, const auto&) { return password == "b"; });
  passwords.SetHashes({{"a", "hash"}});
  passwords.Refusal({.authorization = input});
}

void OnRecording(const std::string& input) {
  const auto recording = exporter::ParseRecording(input);
  if (!recording.ok()) return;
  if (!exporter::ParseRecording(exporter::RecordingText(*recording)).ok()) std::abort();
  for (const char* metric : {"", "seconds", "load_ratio"}) {
    const exporter::CompareRequest request{.metric = metric};
    const auto comparison = exporter::Compare(*recording, *recording, request);
    if (comparison.ok())
      exporter::RenderComparison({*recording, *recording, request, *comparison}, {}, true);
  }
}

void OnEventList(const std::string& input) { exporter::BundleOfEvents({input}).IgnoreError(); }

std::string KeptRecording(const std::string& name) {
  return pmu::ReadFile(PMU_SOURCE_DIR "/tests/exporter/recording/kept/" + name).value();
}

std::vector<std::string> ShippedTexts(const char* folder) {
  std::vector<std::string> texts;
  for (const std::string& name :
       pmu::ListDirectory(std::string(PMU_SOURCE_DIR "/config/") + folder)) {
    texts.push_back(
        pmu::ReadFile(std::string(PMU_SOURCE_DIR "/config/") + folder + "/" + name).value());
  }
  return texts;
}

}  // namespace

const std::map<std::string, Parser>& Parsers() {
  const auto word = SegmentBuilder::Word;
  static const std::map<std::string, Parser> kParsers = {
      {"configuration", {OnConfiguration, ShippedTexts("examples")}},
      {"bundle", {OnBundle, ShippedTexts("bundles")}},
      {"event",
       {OnEvent,
        {"cpu/event=0x28,umask=7,inv/u", "sched:sched_switch", "r0728:k", "msr/tsc/",
         "cpu/LSD.UOPS,cmask=1/", "pfm:A:B", "/cpu/r0728,config1=2/", "LSD.UOPS/cmask=1/u",
         "UNC_C_TOR_INSERTS.OPCODE:opc=0x182:tid=0x3e"}}},
      {"event_list", {OnEventList, {"cycles:u,{cs,cpu/event=1,umask=2/k}, sched:sched_switch"}}},
      {"recording",
       {OnRecording, {KeptRecording("1-command.json"), KeptRecording("1-vpp-old.json")}}},
      {"sysfs",
       {OnSysfs,
        {"config:0-7,32-35|event=0x1a0", "0-3,8", "GenuineIntel-6-55-7", "0x41-0xd0c", "5 6 7",
         "a 1\nthrottled_usec 2\n|throttled_usec"}}},
      {"event_table",
       {OnEventTable,
        {R"({"Events":[{"EventName":"A","EventCode":"0xb7,0xbb","UMask":"1","UMaskExt":"2","Unit":"cpu_core"}]})",
         R"({"cpuid":"0x41d0c","events":[{"name":"A","code":17}]})"}}},
      {"vendor_metrics",
       {OnVendorMetrics,
        {R"(-d_ratio(cpu@LSD.UOPS\,cmask\=1@, cycles) if #SMT_on & has_event(slots) else max(1e3, TSC % 2))",
         R"({"Metrics":[{"MetricName":"A","Formula":"100 * a if a > = 2 else b","Events":[{"Name":"cycles:SUP","Alias":"a"}],"Constants":[{"Name":"20","Alias":"b"}]}]})",
         R"([{"MetricName":"tma_a","MetricExpr":"cycles / instructions","ScaleUnit":"100%","MetricGroup":"TopdownL2;tma_b_group","MetricThreshold":"tma_a > 0.1 | tma_b > 0.2","PublicDescription":"Consider less. Sample with: A.B_PS"}])",
         R"([{"MetricName":"a","MetricExpr":"b / duration_time","ScaleUnit":"1MB/s"},{"MetricName":"b","MetricExpr":"cha_0@event\\=1@"}])"}}},
      {"vpp_segment",
       {OnVppSegment,
        {SegmentBuilder({"a", "b"}, {{1, 2}, {3}}, 4,
                        {.nodes = {{"dpdk-input", 9, 8, 7}, {"b", 1, 2, 3}}, .missed = {{1}}})
             .bytes}}},
      {"ovs_reply",
       {OnOvsReply,
        {"pmd thread numa_id 0 core_id 1:\n  packets received: 6\n  idle cycles: 9 (1%)\nmain "
         "thread:\n",
         "pmd thread core_id 1:\n  port: a queue-id: 0\n  port 1: a (dpdk: x)\n    RX packets:1 "
         "errors:0 dropped:2\n"}}},
      {"dpdk_reply",
       {OnDpdkReply,
        {R"({"/ethdev/list":[0,1]})",
         R"({"u":{"lcore_ids":[1],"total_cycles":[9],"busy_cycles":[4],"cpuset":[2]}})",
         R"({"s":{"ipackets":3,"nb_rx_queues":20,"q_ipackets":[1,2],"rx_q20_packets":5}})"}}},
      {"probe_memory",
       {OnProbeMemory,
        {word(1) + word(2) + std::string(496, '\2') + word(1) + word(3) + std::string(496, '\4')}}},
      {"web_config",
       {OnWebConfig,
        {"tls_server_config: {cert: a, key: b, client_ca: c, client_auth_type: RequestClientCert, "
         "min_version: TLS13, curve_preferences: [X25519], cipher_suites: "
         "[TLS_AES_128_GCM_SHA256]}",
         "basic_auth_users: {a: b}\nhttp_server_config: {headers: {X-Frame-Options: deny}}",
         "rate_limit: {interval: 1s, burst: 2}"}}},
      {"http_requests",
       {[](const std::string& input) { ExchangesIn(input); },
        {"GET /metrics?a=b HTTP/1.1\r\nHost:\tx\r\nAccept-Encoding: gzip\r\n\r\nHEAD / "
         "HTTP/1.0\n\n",
         "\r\nPOST http://[::1]:80/%2e./x HTTP/1.1\r\nContent-Length: 1\r\n\r\nx"}}},
      {"http_field",
       {OnHttpField, {"collect%5B%5D=a&b", "gzip;q=0.5", "[::1%lo]:80", "Basic YTpi"}}},
      {"control_request",
       {OnControlRequest,
        {R"({"command":"explain","target":"host"})", R"({"command":"slice","names":["tlb"]})",
         R"({"command":"set","names":["tlb","topdown"],"target":"host"})",
         R"({"command":"stop","names":["scheduler"]})", R"({"command":"start"})",
         R"({"command":"statistics"})", R"({"command":"reset"})", R"({"command":"reload"})"}}}};
  return kParsers;
}

}  // namespace testing_support
