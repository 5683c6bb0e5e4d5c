#include "exporter/recording/recording.h"

#include <cmath>

#include "absl/strings/match.h"
#include "exporter/base/json.h"
#include "pmu/base/status.h"
#include "pmu/base/text.h"

namespace exporter {
namespace {

constexpr const char* kFormat = "pmu_exporter recording";
constexpr int kVersion1 = 1;

// Its objects are sorted maps, so that one with a million keys is still quick to read.
using Document = nlohmann::json;

// Each lists the fields of one part, for the writer and the reader alike.
void Visit(auto& field, std::convertible_to<Recording::Series> auto& series) {
  field("name", series.name);
  field("labels", series.labels);
  field("extent", series.extent);
  field("core_type", series.core_type);
  field("seconds", series.seconds);
  field("enabled_seconds", series.enabled_seconds);
  field("running_seconds", series.running_seconds);
  field("packets", series.packets);
  field("calls", series.calls);
  field("counts", series.counts);
  field("metrics", series.metrics);
}

void Visit(auto& field, std::convertible_to<Recording::Bundle> auto& bundle) {
  field("name", bundle.name);
  field("status", bundle.status);
  field("message", bundle.message);
  field("events", bundle.events);
  field("series", bundle.series);
}

void Visit(auto& field, std::convertible_to<Recording::Target> auto& target) {
  field("name", target.name);
  field("scope", target.scope);
  field("received_packets", target.received_packets);
  field("bundles", target.bundles);
}

void Visit(auto& field, std::convertible_to<Recording::Host> auto& host) {
  field("name", host.name);
  field("cpu_id", host.cpu_id);
  field("microarchitecture", host.microarchitecture);
  field("kernel", host.kernel);
  field("cpus", host.cpus);
  field("smt", host.smt);
  field("has_pmu", host.has_pmu);
}

void Visit(auto& field, std::convertible_to<Recording> auto& recording) {
  field("exporter", recording.exporter);
  field("started", recording.started);
  field("host", recording.host);
  field("command", recording.command);
  field("samples", recording.samples);
  field("targets", recording.targets);
}

template <typename Value>
concept Scalar = std::is_arithmetic_v<Value> || std::is_same_v<Value, std::string>;
template <typename Value>
concept Map = requires {
  typename Value::mapped_type;
};
template <typename Value>
concept List = std::is_same_v<Value, std::vector<typename Value::value_type>>;

template <typename Value>
Json Written(const Value& value) {
  Json written = List<Value> ? Json::array() : Json::object();
  if constexpr (std::is_same_v<Value, double>) {
    const bool is_count = value == std::floor(value) && std::abs(value) < 1e18;
    written = is_count ? Json(static_cast<std::int64_t>(value)) : Json(value);  // NaN becomes null.
  } else if constexpr (Scalar<Value>) {
    written = value;
  } else if constexpr (Map<Value>) {
    for (const auto& [key, item] : value) written[key] = Written(item);
  } else if constexpr (List<Value>) {
    for (const auto& item : value) written.push_back(Written(item));
  } else {
    const auto add = [&](const char* key, const auto& field) { written[key] = Written(field); };
    Visit(add, value);
  }
  return written;
}

// Keeps the first fault. Keys that it does not know are passed over, so that a release can add
// some.
class RecordingReader {
 public:
  absl::StatusOr<Recording> Run(const Document& document) {
    Read(document, recording_, "");
    if (fault_.empty()) return std::move(recording_);
    return pmu::Invalid("the recording is damaged: ", fault_);
  }

 private:
  template <typename Value>
  void Read(const Document& node, Value& value, const std::string& place) {
    if (!fault_.empty()) return;
    // NOLINTBEGIN(bugprone-branch-clone): the branches that a type discards all look empty.
    if (!HasTypeOf<Value>(node)) {
      fault_ = absl::StrCat(pmu::Quoted(place), " has the wrong type");
    } else if constexpr (std::is_same_v<Value, Column>) {
      ReadColumn(node, value, place);
    } else if constexpr (Scalar<Value>) {
      node.get_to(value);
    } else if constexpr (Map<Value>) {
      for (const auto& item : node.items())
        Read(item.value(), value[item.key()], place + "/" + item.key());
    } else if constexpr (List<Value>) {
      for (std::size_t i = 0; i < node.size() && fault_.empty(); ++i)
        Read(node[i], value.emplace_back(), absl::StrCat(place, "/", i));
    } else {
      const auto read = [&](const char* key, auto& field) {
        if (node.contains(key)) return Read(node[key], field, place + "/" + key);
        if (fault_.empty()) fault_ = absl::StrCat(pmu::Quoted(place + "/" + key), " is missing");
      };
      Visit(read, value);
    }
    // NOLINTEND(bugprone-branch-clone)
  }

  template <typename Value>
  static bool HasTypeOf(const Document& node) {
    if (std::is_same_v<Value, bool>) return node.is_boolean();
    if (std::is_same_v<Value, std::size_t>) return node.is_number_unsigned();
    if (std::is_same_v<Value, std::string>) return node.is_string();
    return List<Value> ? node.is_array() : node.is_object();
  }

  void ReadColumn(const Document& node, Column& column, const std::string& place) {
    for (const Document& figure : node) {
      if (!figure.is_number() && !figure.is_null()) break;
      if (figure.is_number() && figure < 0 && !absl::StrContains(place, "/metrics/")) {
        fault_ = absl::StrCat(pmu::Quoted(place), " has a negative count");
        return;
      }
      column.push_back(figure.is_null() ? NAN : figure.get<double>());
    }
    if (column.size() != recording_.samples || node.size() != recording_.samples)
      fault_ =
          absl::StrCat(pmu::Quoted(place), " is not a list of ", recording_.samples, " numbers");
  }

  Recording recording_;
  std::string fault_;
};

}  // namespace

std::string RecordingText(const Recording& recording) {
  Json written = {{"format", kFormat}, {"version", kVersion1}};
  written.update(Written(recording));
  return JsonText(written);
}

absl::StatusOr<Recording> ParseRecording(const std::string& text) {
  constexpr const char* kAdvice = "; make one with pmu_exporter record";
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff"))
    return pmu::Invalid("the file is in UTF-16; convert it to UTF-8");
  if (!absl::StrContains(text, kFormat))
    return pmu::Invalid(text.empty() ? "the file is empty" : "this is not a recording", kAdvice);
  Document document;
  try {
    document = Document::parse(text);
  } catch (const Document::parse_error& error) {
    if (error.byte > text.size()) return pmu::Invalid("the recording is cut short; copy it again");
    return pmu::Invalid("the recording is damaged: it is not valid JSON at byte ", error.byte);
  } catch (const Document::out_of_range&) {
    return pmu::Invalid("the recording is damaged: a number is too large");
  }
  if (!document.contains("format") || document["format"] != kFormat)
    return pmu::Invalid("this is not a recording", kAdvice);
  if (!document["version"].is_number_unsigned())
    return pmu::Invalid("the recording is damaged: its version is not a whole number");
  if (document["version"] != kVersion1) {
    return pmu::Invalid("the recording is of version ", document["version"].get<std::uint64_t>(),
                        ", and this program reads version ", kVersion1,
                        "; use a newer pmu_exporter");
  }
  return RecordingReader().Run(document);
}

}  // namespace exporter
