#include "absl/strings/ascii.h"
#include "exporter/config/builtin.h"
#include "exporter/config/formula_reader.h"
#include "exporter/config/names.h"
#include "pmu/base/text.h"

namespace exporter {
namespace {

class CategoryParser {
 public:
  CategoryParser(YamlReader& reader, const std::vector<Metric>& metrics,
                 const pmu::Catalog& catalog)
      : reader_(reader), metrics_(metrics), catalog_(catalog) {}

  Category Parse(const Node& key, const Node& node) {
    reader_.ExpectKeys(
        node, {"metric", "label_value", "parent", "requires", "threshold", "vendor_threshold",
               "raises_parent", "first", "share_of", "help", "remedy", "sample"});
    const auto threshold = [&](const Node& value) { return ReadThreshold(value); };
    const auto text = [&](const Node& value) { return Sentence(&value); };
    Category category{.name = ReadCategoryName(key),
                      .position = reader_.Position(key),
                      .metric = FindMetric(reader_, reader_.Required(node, "metric", "my_ratio"),
                                           node.Find("label_value"), metrics_)
                                    .value_or(0),
                      .condition = ReadRequires(reader_, node.Find("requires"), catalog_),
                      .threshold = ReadByCpu(node.Find("threshold"), threshold),
                      .vendor_threshold = ReadByCpu(node.Find("vendor_threshold"), threshold),
                      .raises_parent = reader_.Boolean(node.Find("raises_parent"), false),
                      .is_first = reader_.Boolean(node.Find("first"), false),
                      .share_of = Sentence(node.Find("share_of")),
                      .help = Sentence(node.Find("help")),
                      .remedy = Sentence(node.Find("remedy")),
                      .sample = ReadByCpu(node.Find("sample"), text)};
    if (category.threshold.choices.empty() && category.vendor_threshold.choices.empty())
      reader_.FailForLack(node, key, "the category has no threshold; add one like threshold: 10%");
    if (const Node* parent = node.Find("parent")) {
      category.parent = ReadCategoryName(*parent);
      if (category.parent == category.name || category.is_first)
        reader_.Fail(*parent, "this category cannot have ", pmu::Quoted(category.parent),
                     " as its parent; remove the key");
    }
    return category;
  }

 private:
  // Intel writes Memory_Bound where perf writes memory_bound.
  std::string ReadCategoryName(const Node& node) {
    const std::string name = reader_.Text(&node);
    if (const std::string fault = SpellingFault(name); !fault.empty())
      reader_.Fail(node, pmu::Quoted(name), " ", fault);
    return absl::AsciiStrToLower(name);
  }

  std::string Sentence(const Node* node) {
    return pmu::ValidUtf8(absl::StripAsciiWhitespace(reader_.Text(node)));
  }

  double ReadThreshold(const Node& node) {
    const double percent = ParsePercent(reader_.Text(&node)).value_or(-1);
    if (!(percent >= 0 && percent <= 100))
      reader_.Fail(node, "expected a threshold from 0% to 100%, like 10%");
    return percent / 100;
  }

  template <typename Read, typename Value = std::invoke_result_t<Read, const Node&>>
  ByCpu<Value> ReadByCpu(const Node* node, const Read& read) {
    if (node == nullptr || node->kind == Node::Kind::kNull) return {};
    if (node->kind != Node::Kind::kMap) return {{{{}, read(*node)}}};
    ByCpu<Value> values;
    for (const auto& [cpus, value] : reader_.Entries(node))
      values.choices.emplace_back(ReadCpuNames(reader_, cpus.get(), catalog_), read(*value));
    return values;
  }

  YamlReader& reader_;
  const std::vector<Metric>& metrics_;
  const pmu::Catalog& catalog_;
};

}  // namespace

std::vector<Category> ReadCategories(YamlReader& reader, const Node* node,
                                     const std::vector<Metric>& metrics,
                                     const pmu::Catalog& catalog) {
  CategoryParser parser(reader, metrics, catalog);
  std::vector<Category> categories;
  for (const auto& [key, value] : reader.Entries(node)) {
    if (categories.size() == kMaxFormulas)
      reader.Fail(*key, "more than ", kMaxFormulas, " categories; split the bundle");
    if (!reader.NextPart() || categories.size() == kMaxFormulas) break;
    categories.push_back(parser.Parse(*key, *value));
  }
  return categories;
}

}  // namespace exporter
