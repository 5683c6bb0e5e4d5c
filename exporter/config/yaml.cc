#include "exporter/config/yaml.h"

#include <yaml-cpp/anchor.h>
#include <yaml-cpp/depthguard.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <map>
#include <optional>
#include <sstream>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "pmu/base/status.h"
#include "pmu/base/text.h"

namespace exporter {
namespace {

// Builds the tree from the parser's events. Only an exception can stop the parser, so our own
// faults are thrown as YAML::ParserException too.
class TreeBuilder final : public YAML::EventHandler {
 public:
  Node::Pointer root() const { return root_; }
  const YAML::Mark& last_quote() const { return last_quote_; }

  void OnDocumentStart(const YAML::Mark& mark) override {
    // The parser never gets past a stray comma, and finds empty documents for ever.
    if (++documents_ > 8) throw YAML::ParserException(mark, "stray character; remove it");
  }
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    Begin(Node::Kind::kNull, mark, anchor);
    // yaml-cpp gives an empty value the position of whatever follows it, so its key's is used.
    if (open_.size() > 1 && open_[open_.size() - 2].key != nullptr) {
      open_.back().node.line = open_[open_.size() - 2].key->line;
      open_.back().node.column = open_[open_.size() - 2].key->column;
    }
    End();
  }
  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& value) override {
    Begin(Node::Kind::kScalar, mark, anchor);
    open_.back().node.text = value;
    open_.back().node.quoted = tag == "!";
    if (tag == "!") last_quote_ = mark;
    Grow(0, value.size(), mark);
    End();
  }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) {
      throw YAML::ParserException(
          mark, "this alias is inside the anchor that it refers to; move the alias out");
    }
    Grow(found->second.nodes, found->second.bytes, mark);
    Attach(found->second.node, mark);
  }
  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    Begin(Node::Kind::kList, mark, anchor);
  }
  void OnSequenceEnd() override { End(); }
  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    Begin(Node::Kind::kMap, mark, anchor);
  }
  void OnMapEnd() override { End(); }

 private:
  struct Open {
    Node node;
    YAML::Mark mark;
    YAML::anchor_t anchor = YAML::NullAnchor;
    std::size_t nodes_before = 0;
    std::size_t bytes_before = 0;
    Node::Pointer key;  // A key whose value has not been parsed yet.
    std::map<std::string, int> key_lines;
    std::vector<Node::Pointer> merged;
  };
  struct Anchored {
    Node::Pointer node;
    std::size_t nodes = 0;
    std::size_t bytes = 0;
  };

  void Grow(std::size_t nodes, std::size_t bytes, const YAML::Mark& mark) {
    nodes_ += nodes;
    bytes_ += bytes;
    if (nodes_ > kMaxNodes || bytes_ > kMaxExpandedBytes) {
      throw YAML::ParserException(
          mark, absl::StrCat("with its aliases expanded the file exceeds the limit of ", kMaxNodes,
                             " values or ", kMaxExpandedBytes >> 20, " MiB; use fewer aliases"));
    }
  }

  void Begin(Node::Kind kind, const YAML::Mark& mark, YAML::anchor_t anchor) {
    if (open_.size() >= kMaxDepth) {
      throw YAML::ParserException(
          mark, absl::StrCat("nested deeper than the limit of ", kMaxDepth, "; flatten it"));
    }
    open_.push_back({.node = {.kind = kind, .line = mark.line + 1, .column = mark.column + 1},
                     .mark = mark,
                     .anchor = anchor,
                     .nodes_before = nodes_,
                     .bytes_before = bytes_});
    Grow(1, 0, mark);
  }

  void End() {
    Open done = std::move(open_.back());
    open_.pop_back();
    // A map's own keys win over merged ones, and earlier merges over later.
    for (const Node::Pointer& merged : done.merged) {
      for (const Node::Entry& entry : merged->entries) {
        if (done.key_lines.emplace(entry.key->text, 0).second) done.node.entries.push_back(entry);
      }
    }
    const auto node = std::make_shared<const Node>(std::move(done.node));
    if (done.anchor != YAML::NullAnchor)
      anchors_[done.anchor] = {node, nodes_ - done.nodes_before, bytes_ - done.bytes_before};
    Attach(node, done.mark);
  }

  void Attach(const Node::Pointer& node, const YAML::Mark& mark) {
    if (open_.empty()) {
      if (node->kind == Node::Kind::kNull) return;
      if (root_->kind != Node::Kind::kNull) {
        throw YAML::ParserException(
            mark, "a second YAML document starts here; keep one document in each file");
      }
      root_ = node;
    } else if (Open& parent = open_.back(); parent.node.kind == Node::Kind::kList) {
      parent.node.items.push_back(node);
    } else if (parent.key == nullptr) {
      SetKey(parent, node, mark);
    } else if (const Node::Pointer key = std::move(parent.key); key->text == "<<" && !key->quoted) {
      Merge(parent, node, mark);
    } else {
      parent.node.entries.push_back({key, node});
    }
  }

  static void SetKey(Open& map, const Node::Pointer& key, const YAML::Mark& mark) {
    if (key->kind != Node::Kind::kScalar)
      throw YAML::ParserException(mark, "a key must be a name; look for a stray comma or bracket");
    const auto [earlier, is_new] = map.key_lines.emplace(key->text, mark.line + 1);
    if (!is_new) {
      throw YAML::ParserException(
          mark, absl::StrCat("duplicate key ", pmu::Quoted(key->text), ", first on line ",
                             earlier->second, "; remove or rename one"));
    }
    map.key = key;
  }

  static void Merge(Open& map, const Node::Pointer& value, const YAML::Mark& mark) {
    const std::vector<Node::Pointer> one = {value};
    for (const Node::Pointer& merged : value->kind == Node::Kind::kList ? value->items : one) {
      if (merged->kind != Node::Kind::kMap)
        throw YAML::ParserException(mark, "<< takes the alias of a map, like <<: *defaults");
      map.merged.push_back(merged);
    }
  }

  Node::Pointer root_ = std::make_shared<const Node>();
  std::vector<Open> open_;
  std::map<YAML::anchor_t, Anchored> anchors_;
  std::size_t nodes_ = 0;
  std::size_t bytes_ = 0;
  int documents_ = 0;
  YAML::Mark last_quote_ = YAML::Mark::null_mark();
};

void Parse(const std::string& text, TreeBuilder& builder) {
  std::istringstream stream(text);
  YAML::Parser parser(stream);
  while (parser.HandleNextDocument(builder)) {
  }
}

// yaml-cpp notices an open quote only if the file does not end with a line break.
bool EndsInsideQuote(const std::string& text) {
  try {
    TreeBuilder builder;
    Parse(text + "##", builder);  // Two bytes, to be a whole character in UTF-16 as well.
  } catch (const YAML::Exception& error) {
    return error.msg == YAML::ErrorMsg::EOF_IN_SCALAR;
  }
  return false;
}

std::string WithAdvice(const std::string& message) {
  namespace said = YAML::ErrorMsg;
  if (message == said::EOF_IN_SCALAR) return "a quote is never closed; close it";
  if (message == said::END_OF_SEQ_FLOW) return "a [ is never closed, or a comma is missing";
  if (message == said::END_OF_MAP_FLOW) return "a { is never closed, or a comma is missing";
  if (message == said::BAD_FILE)
    return absl::StrCat("nested deeper than the limit of ", kMaxDepth, "; flatten it");
  if (absl::StartsWith(message, said::INVALID_ESCAPE))
    return pmu::Printable(message) + "; put text with backslashes in single quotes";
  if (absl::StartsWith(message, said::UNKNOWN_ANCHOR) || message == said::ALIAS_NOT_FOUND)
    return "an alias without an anchor; put text that starts with * in quotes";
  if (absl::StrContains(message, ';')) return message;
  return pmu::Printable(message) +
         "; indent with spaces, not tabs, line up the keys, and quote text that holds \": \"";
}

// Names causes that are invisible in an editor, and that the parser's own message would not reveal.
std::optional<std::string> HiddenCause(const std::string& text, const YAML::Mark& mark) {
  const std::vector<absl::string_view> lines = absl::StrSplit(text, '\n');
  for (int line = std::max(mark.line - 1, 0); line <= mark.line && line < std::ssize(lines);
       ++line) {
    if (absl::StartsWith(lines[line], "```"))
      return "this is a Markdown fence; remove the ``` lines";
    if (absl::StrContains(lines[line], "\xc2\xa0"))
      return absl::StrCat("line ", line + 1,
                          " has a no-break space; replace it with an ordinary space");
  }
  return std::nullopt;
}

absl::Status Fault(const std::string& path, const YAML::Mark& mark, const std::string& message) {
  return pmu::Invalid(pmu::Printable(path), ":", std::max(mark.line, 0) + 1, ":",
                      std::max(mark.column, 0) + 1, ": ", message);
}

}  // namespace

const Node* Node::Find(absl::string_view key) const {
  for (const Entry& entry : entries) {
    if (entry.key->text == key) return entry.value.get();
  }
  return nullptr;
}

absl::StatusOr<Node::Pointer> ParseYaml(const std::string& path, std::string text) {
  // YAML ends a line at a CR alone. yaml-cpp does not, so a comment would swallow the rest.
  if (!absl::StrContains(text, '\n')) std::ranges::replace(text, '\r', '\n');
  TreeBuilder builder;
  absl::Status fault;
  try {
    Parse(text, builder);
  } catch (const YAML::Exception& error) {
    fault = Fault(path, error.mark, HiddenCause(text, error.mark).value_or(WithAdvice(error.msg)));
  }
  if (!builder.last_quote().is_null() && EndsInsideQuote(text) &&
      (fault.ok() || text.back() == '\n')) {
    return Fault(path, builder.last_quote(), WithAdvice(YAML::ErrorMsg::EOF_IN_SCALAR));
  }
  if (!fault.ok()) return fault;
  return builder.root();
}

}  // namespace exporter
