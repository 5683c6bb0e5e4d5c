// libFuzzer's entry. PMU_FUZZ names the parser, and PMU_FUZZ_SEEDS a folder to write its seeds to.

#include <fstream>

#include "tests/support/parsers.h"

namespace {

const testing_support::Parser* chosen = nullptr;

}  // namespace

extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  const char* name = std::getenv("PMU_FUZZ");
  if (name == nullptr || !testing_support::Parsers().contains(name)) {
    for (const auto& [known, parser] : testing_support::Parsers()) std::puts(known.c_str());
    std::exit(name == nullptr ? 0 : 1);
  }
  chosen = &testing_support::Parsers().at(name);
  const char* folder = std::getenv("PMU_FUZZ_SEEDS");
  for (std::size_t i = 0; folder != nullptr && i < chosen->seeds.size(); ++i) {
    std::ofstream(std::string(folder) + "/seed" + std::to_string(i), std::ios::binary)
        << chosen->seeds[i];
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  chosen->run(std::string(reinterpret_cast<const char*>(data), size));
  return 0;
}
