#include <gmock/gmock.h>

#include "absl/strings/str_format.h"
#include "exporter/base/json.h"
#include "tests/support/daemon.h"
#include "tests/support/shipped.h"

namespace testing_support {
namespace {

using exporter::Json;
using exporter::Node;
using testing::HasSubstr;

// By "name/label_value", or by the name alone.
std::map<std::string, double> Evaluated(Arguments arguments, const std::string& core_type = "") {
  arguments.insert(arguments.begin(), {"eval", "--json"});
  const Finished run = RunExporter(arguments);
  EXPECT_EQ(run.status, 0) << run.err;
  std::map<std::string, double> values;
  for (const Json& one : Json::parse(run.out)) {
    const std::string label = one["label_value"];
    if (one["core_type"] == core_type)
      values[one.value("name", "") + (label.empty() ? "" : "/" + label)] = one["value"];
  }
  return values;
}

// A list has a count of 64 bytes for each memory channel.
double Recorded(const Json& count) {
  if (!count.is_array()) return count;
  double bytes = 0;
  for (const Json& channel : count) bytes += 64 * channel.get<double>();
  return bytes;
}

std::map<std::string, double> MetricsOf(const Json& recording, const Node& check) {
  const std::string bundle = check.Find("bundle")->text;
  const Json& counts = recording["counts"];
  std::map<std::string, double> inputs;
  if (counts.contains("seconds")) inputs["seconds"] = counts["seconds"];
  Arguments show = {"show", "bundle", bundle, "--json", "--cpu", recording["cpu"]};
  if (check.Find("counts") != nullptr && check.Find("counts")->Find("host.smt") != nullptr)
    show.emplace_back("--no-smt");
  const Json shown = Json::parse(RunExporter(show).out);
  for (const Json& counter : shown[0]["counters"]) {
    if (counts.contains(counter["event"]))
      inputs[counter["name"]] = Recorded(counts[counter.value("event", "")]);
  }
  if (const Node* others = check.Find("counts")) {
    for (const auto& [name, value] : others->entries)
      inputs[name->text] =
          counts.contains(value->text) ? Recorded(counts[value->text]) : std::stod(value->text);
  }
  Arguments arguments = {bundle, "--cpu", recording["cpu"]};
  for (const auto& [name, value] : inputs)
    arguments.push_back(absl::StrFormat("%s=%.17g", name, value));
  return Evaluated(arguments, recording.value("core_type", ""));
}

void CheckFigures(const Json& recording, const Node& check, std::set<std::string>& seen) {
  const std::map<std::string, double> metrics = MetricsOf(recording, check);
  for (const auto& [name, figure] : check.Find("figures")->entries) {
    seen.insert(name->text);
    const double printed = recording["printed"].at(name->text);
    const double ours = metrics.at(figure->Find("metric")->text);
    if (const Node* factor = figure->Find("is")) {
      const double value =
          std::stod(factor->text) * (figure->Find("inverse") != nullptr ? 1 / ours : ours);
      EXPECT_NEAR(value, printed, printed * 0.005) << name->text;
    } else {
      EXPECT_NEAR(100 * ours, recording["unit"] == "percent" ? printed : 100 * printed, 1)
          << name->text;
    }
  }
}

TEST(Recordings, OfRealCpusGiveTheFiguresThatTheirToolsPrinted) {
  SKIP_WITHOUT_TEST_DATA("recordings");
  const Node::Pointer uses = ReadTestYaml("exporter/bundles/recordings.yaml");
  std::size_t figures = 0;
  for (const std::string& file : pmu::ListDirectory(TestData("recordings"))) {
    if (!file.ends_with(".json")) continue;
    EXPECT_NE(uses->Find(file.substr(0, file.size() - 5)), nullptr)
        << "recordings.yaml must check " << file << ", or say why not";
  }
  for (const auto& [key, use] : uses->entries) {
    SCOPED_TRACE(key->text);
    const std::string folder =
        use->Find("folder") != nullptr ? use->Find("folder")->text : "recordings";
    const Json recording =
        Json::parse(pmu::ReadFile(TestData(folder + "/" + key->text + ".json")).value());
    std::set<std::string> seen;
    if (use->Find("reason") == nullptr) {
      EXPECT_EQ(use->Find("cpu")->text, recording["cpu"].get<std::string>());
      for (const Node::Pointer& check : use->Find("checks")->items)
        CheckFigures(recording, *check, seen);
    }
    figures += seen.size();
    const Json printed = recording.value("printed", Json::object());
    for (const auto& [name, value] : printed.items()) {
      const Node* left_out = use->Find("left_out");
      EXPECT_TRUE(seen.contains(name) || (left_out != nullptr && left_out->Find(name) != nullptr))
          << name;
    }
  }
  EXPECT_EQ(figures, 72);
}

TEST(Eval, TakesAFileAndLeavesOutWhatLacksAnInput) {
  const TempDir dir;
  const std::string file = dir.Write("b.yaml", R"(
counters: {if: page-faults, host: {event: cs, scale: 1000}}
metrics:
  larger: if(if > host, if, host)
  per_socket: host / host.sockets
  rate: if / seconds
  with_smt: if(host.smt, 2, packets))");
  EXPECT_THAT(Evaluated({file, "--cpu", "zen4", "if=3", "host=8", "host.sockets=2"}),
              testing::ElementsAre(testing::Pair("larger", 8), testing::Pair("per_socket", 4),
                                   testing::Pair("with_smt", 2)));
  const std::string table =
      RunExporter({"eval", file, "--cpu", "zen4", "--no-smt", "if=3", "seconds=0"}).out;
  EXPECT_THAT(table, testing::ContainsRegex("per_socket +- +needs host and host.sockets"));
  EXPECT_THAT(table, testing::ContainsRegex("rate +- +divides by zero"));
  EXPECT_THAT(table, testing::ContainsRegex("with_smt +- +needs packets"));
}

TEST(Eval, NamesWhatIsWrongWithItsArguments) {
  for (const auto& [arguments, message] :
       std::vector<std::pair<Arguments, std::string>>{{{"cylces=1"}, "did you mean \"cycles\""},
                                                      {{"cycles=1,000"}, "no separators"},
                                                      {{"cycles"}, "cannot read"},
                                                      {{"cycles=-1"}, "no sign"},
                                                      {{"cycles=nan"}, "cannot read"},
                                                      {{"cycles=1", "cycles=2"}, "twice"}}) {
    Arguments all = {"eval", "inst-and-clock"};
    all.insert(all.end(), arguments.begin(), arguments.end());
    const Finished run = RunExporter(all);
    EXPECT_EQ(run.status, 1);
    EXPECT_THAT(run.err, HasSubstr(message));
  }
  EXPECT_THAT(RunExporter({"eval", "core-power", "--cpu", "sapphirerapids"}).err,
              HasSubstr("wrong_cpu"));
  EXPECT_THAT(RunExporter({"eval", "topdown", "--cpu", "zen4", "recoveries=1"}).err,
              HasSubstr("recoveries is ignored"));
}

TEST(Eval, KnowsThisHostAsLscpuDoes) {
  const TempDir dir;
  const std::string file = dir.Write(
      "b.yaml",
      "counters: {c: cs}\nmetrics: {sockets: host.sockets, cores: host.cores, cpus: host.cpus}");
  const Finished lscpu =
      RunToEnd({"sh", "-c",
                "for c in socket core cpu; do lscpu -p=$c | grep -v '#' | sort -u | wc -l; done"});
  std::map<std::string, double> values = Evaluated({file});
  EXPECT_EQ(lscpu.out,
            absl::StrCat(values["sockets"], "\n", values["cores"], "\n", values["cpus"], "\n"));
}

}  // namespace
}  // namespace testing_support
