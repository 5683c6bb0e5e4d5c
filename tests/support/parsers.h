#pragma once

#include <map>
#include <string>
#include <vector>

namespace testing_support {

// Each parser that we wrote, with what follows from its result. No input may crash or hang one.
struct Parser {
  void (*run)(const std::string& input);
  std::vector<std::string> seeds;
};

const std::map<std::string, Parser>& Parsers();

}  // namespace testing_support
