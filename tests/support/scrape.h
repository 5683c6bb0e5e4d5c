#pragma once

#include <map>
#include <string>
#include <vector>

namespace testing_support {

using LabelMap = std::map<std::string, std::string>;

// A parsed /metrics. Parsing fails the test on a bad line, a doubled series or a split family.
class Scrape {
 public:
  struct Sample {
    std::string name;
    LabelMap labels;
    double value = 0;
  };

  explicit Scrape(std::string text = "");

  // Those that have at least these labels. An empty value asks for the label to be absent.
  std::vector<Sample> Select(const std::string& name, const LabelMap& labels = {}) const;
  bool Has(const std::string& name, const LabelMap& labels = {}) const {
    return !Select(name, labels).empty();
  }

  // Of the one such series. Otherwise the test fails.
  double Value(const std::string& name, const LabelMap& labels = {}) const;
  double Sum(const std::string& name, const LabelMap& labels = {}) const;
  std::string Status(const std::string& target, const std::string& bundle) const;

  // Fails the test for each counter that is lower than in `earlier`.
  void ExpectNoFallSince(const Scrape& earlier) const;

  const std::string& text() const { return text_; }
  const std::vector<Sample>& samples() const { return samples_; }

 private:
  std::string text_;
  std::vector<Sample> samples_;
};

// Compares with tests/golden/NAME. With PMU_EXPORTER_UPDATE_GOLDEN set, it writes that file.
void ExpectGolden(const std::string& name, const std::string& text);

}  // namespace testing_support
