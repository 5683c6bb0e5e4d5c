#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>

namespace re2 {
class RE2;
}

namespace pmu {

// A regular expression that must match a whole name. The default one matches everything.
class Pattern {
 public:
  Pattern() = default;
  explicit Pattern(std::shared_ptr<const re2::RE2> expression)
      : expression_(std::move(expression)) {}

  // What the named groups, such as (?P<vm>.*), have matched.
  using Captures = std::map<std::string, std::string>;

  // On a match, it adds to `captures` if that is given.
  bool Matches(const std::string& name, Captures* captures = nullptr) const;
  std::set<std::string> GroupNames() const;
  bool is_set() const { return expression_ != nullptr; }
  std::string text() const;
  bool operator==(const Pattern& other) const { return text() == other.text(); }

 private:
  std::shared_ptr<const re2::RE2> expression_;
};

}  // namespace pmu
