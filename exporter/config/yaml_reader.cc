#include "exporter/config/yaml_reader.h"

#include <sys/un.h>

#include <cmath>
#include <filesystem>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "absl/time/time.h"
#include "pmu/base/text.h"
#include "pmu/base/user_paths.h"
#include "pmu/base/watchdog.h"
#include "re2/re2.h"

namespace exporter {
namespace {

using pmu::Quoted;

bool IsAbsent(const Node* node) { return node == nullptr || node->kind == Node::Kind::kNull; }

std::string Describe(const Node& node) {
  if (node.kind == Node::Kind::kScalar) return Quoted(node.text);
  if (node.kind == Node::Kind::kNull) return "nothing";
  return node.kind == Node::Kind::kList ? "a list" : "a map";
}

}  // namespace

YamlReader::YamlReader(std::string path, const std::string& text, std::size_t most_faults)
    : path_(std::move(path)), most_faults_(most_faults) {
  const absl::StatusOr<Node::Pointer> root = ParseYaml(path_, text);
  status_ = root.status();
  is_parsed_ = root.ok();
  if (is_parsed_) root_ = *root;
  if (!is_parsed_) faults_.emplace_back(status_.message());
}

bool YamlReader::NextPart() {
  if (is_parsed_ && faults_.size() < most_faults_) status_ = absl::OkStatus();
  return status_.ok();
}

std::string YamlReader::Position(const Node& node, std::size_t offset) const {
  std::size_t column = node.column;
  if (offset != std::string::npos && !absl::StrContains(node.text, '\n'))
    column += offset + (node.quoted ? 1 : 0);
  return absl::StrCat(pmu::Printable(path_), ":", node.line, ":", column);
}

void YamlReader::FailAt(const Node& node, std::size_t offset, absl::string_view message) {
  if (!status_.ok()) return;
  status_ = pmu::Invalid(Position(node, offset), ": ", message);
  // Parts that aliases share would repeat their faults.
  if (!pmu::Contains(faults_, status_.message())) faults_.emplace_back(status_.message());
}

void YamlReader::FailForLack(const Node& map, const Node& node, absl::string_view message) {
  if (!with_unknown_key_.contains(&map)) return Fail(node, message);
  status_.Update(pmu::Invalid(faults_.back()));
}

void YamlReader::ExpectKeys(const Node& node, const std::vector<std::string>& keys) {
  for (const auto& [key, value] : Entries(&node)) {
    if (pmu::Contains(keys, key->text) || absl::StartsWith(key->text, "x-") || !NextPart())
      continue;
    with_unknown_key_.insert(&node);
    std::string fix = pmu::DidYouMean(key->text, keys);
    if (fix.empty() && value->kind == Node::Kind::kNull)
      fix = "; inside { }, put text that holds a comma in quotes, and a space after each colon";
    Fail(*key, "unknown key ", Quoted(key->text),
         fix.empty() ? pmu::DidYouMeanOneOf(key->text, keys) : fix);
  }
}

const Node& YamlReader::Required(const Node& map, absl::string_view key,
                                 absl::string_view example) {
  static const Node kNothing;
  const Node* node = map.Find(key);
  if (node == nullptr || (node->text.empty() && node->items.empty() && node->entries.empty())) {
    FailForLack(map, node == nullptr ? map : *node,
                absl::StrCat("\"", key, "\" is ", node == nullptr ? "missing" : "empty",
                             "; write it like ", key, ": ", example));
    return kNothing;
  }
  return *node;
}

std::span<const Node::Entry> YamlReader::Entries(const Node* node) {
  if (IsAbsent(node)) return {};
  if (node->kind != Node::Kind::kMap) {
    Fail(*node, "expected a map, found ", Describe(*node),
         "; write \"key: value\" lines, with a space after the colon");
  }
  return node->entries;
}

std::vector<const Node*> YamlReader::Items(const Node* node) {
  if (IsAbsent(node)) return {};
  if (node->kind != Node::Kind::kList) return {node};
  return pmu::Mapped(node->items, &Node::Pointer::get);
}

std::string YamlReader::Text(const Node* node, absl::string_view otherwise) {
  if (IsAbsent(node)) return std::string(otherwise);
  if (node->kind != Node::Kind::kScalar) {
    Fail(*node, "expected a single value, found ", Describe(*node),
         "; if it is text, put it in quotes");
  }
  return std::string(absl::StripTrailingAsciiWhitespace(node->text));
}

std::size_t YamlReader::Choice(const Node& node, absl::string_view what,
                               const std::vector<std::string>& choices) {
  const std::string text = Text(&node);
  for (std::size_t i = 0; i < choices.size(); ++i) {
    if (absl::EqualsIgnoreCase(text, choices[i])) return i;
  }
  if (status_.ok()) {
    Fail(node, "unknown ", what, " ", Quoted(text),
         absl::StrContains(text, ',') ? "; write a list in brackets, like [a, b]"
                                      : pmu::DidYouMeanOneOf(text, choices));
  }
  return 0;
}

bool YamlReader::Boolean(const Node* node, bool otherwise) {
  if (IsAbsent(node)) return otherwise;
  const std::string text = absl::AsciiStrToLower(Text(node));
  bool value = text == "on";
  if (text != "on" && text != "off" && !absl::SimpleAtob(text, &value))
    Fail(*node, "expected true or false, found ", Describe(*node));
  return value;
}

double YamlReader::PositiveNumber(const Node* node, double otherwise) {
  if (IsAbsent(node)) return otherwise;
  double number = 0;
  if (absl::SimpleAtod(Text(node), &number) && std::isfinite(number) && number > 0) return number;
  Fail(*node, "expected a number above 0, like 64 or 1e-9, found ", Describe(*node));
  return otherwise;
}

std::int64_t YamlReader::Integer(const Node* node, std::int64_t least, std::int64_t most,
                                 std::int64_t otherwise) {
  if (IsAbsent(node)) return otherwise;
  double number = 0;  // Helm writes a million as 1e+06.
  if (absl::SimpleAtod(Text(node), &number) && number == std::floor(number) &&
      number >= static_cast<double>(least) && number <= static_cast<double>(most)) {
    return static_cast<std::int64_t>(number);
  }
  Fail(*node, "expected a whole number from ", least, " to ", most, ", found ", Describe(*node));
  return otherwise;
}

pmu::Nanos YamlReader::Duration(const Node* node, pmu::Nanos least, pmu::Nanos otherwise) {
  if (IsAbsent(node)) return otherwise;
  const std::string text = absl::StrReplaceAll(Text(node), {{" ", ""}});
  absl::Duration duration;
  if (!absl::ParseDuration(text, &duration)) {
    double number = 0;
    Fail(*node,
         absl::SimpleAtod(text, &number)
             ? absl::StrCat(Quoted(text), " has no unit; did you mean ", text, "s?")
             : absl::StrCat("expected a duration like 500ms, 10s or 1m, found ", Describe(*node)));
  } else if (duration < absl::FromChrono(least) || duration > absl::Hours(24)) {
    Fail(*node, Quoted(text), " is out of range; use ",
         absl::FormatDuration(absl::FromChrono(least)), " to 24h");
  }
  return absl::ToChronoNanoseconds(duration);
}

pmu::Pattern YamlReader::Regex(const Node* node) {
  if (node == nullptr) return {};
  const std::string text = Text(node);
  if (text.empty()) Fail(*node, "an empty pattern matches nothing; write \".*\" for any name");
  RE2::Options options(RE2::Quiet);
  options.set_dot_nl(true);
  options.set_max_mem(1 << 20);
  auto expression = std::make_shared<const RE2>(text, options);
  if (!expression->ok()) {
    Fail(*node, "bad regular expression ", Quoted(text), ": ",
         pmu::Printable(expression->error().substr(0, 120)),
         "; write .* for any text, and \\ before a literal ( [ * or +");
  }
  return pmu::Pattern(std::move(expression));
}

std::string YamlReader::Path(const Node* node, absl::string_view otherwise) {
  const std::string text = Text(node, otherwise);
  if (text.empty()) return "";
  return (std::filesystem::path(path_).parent_path() / text).string();
}

std::string YamlReader::SocketPath(const Node* node, absl::string_view otherwise) {
  constexpr std::size_t kLongest = sizeof(sockaddr_un::sun_path) - 1;
  std::string path = Path(node, otherwise);
  if (node != nullptr && (path.empty() || path.size() > kLongest)) {
    Fail(*node, "a socket's path must have 1 to ", kLongest, " bytes, and ", Quoted(path), " has ",
         path.size(), "; choose another");
  }
  return path;
}

std::optional<double> ParsePercent(absl::string_view text) {
  double number = 0;
  if (!absl::ConsumeSuffix(&text, "%") || !absl::SimpleAtod(text, &number)) return std::nullopt;
  return number;
}

absl::StatusOr<std::string> ReadYamlFile(const std::string& path) {
  const pmu::WatchedWork work("reading the configuration");
  absl::StatusOr<std::string> text =
      pmu::ReadUserFile(path, kMaxFileBytes, pmu::kLoadTimeout, pmu::Pipes::kRead);
  if (text.ok()) return text;
  return pmu::Invalid(
      pmu::Printable(path), ":1:1: cannot read the file: ", text.status().message(),
      absl::IsOutOfRange(text.status()) ? "; split it" : "; check its path and permissions");
}

}  // namespace exporter
