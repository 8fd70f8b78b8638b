#include "tests/fuzz/target.hpp"

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <iostream>

void holdfast::fuzz::require(bool holds, std::string_view rule) {
  if (!holds) {
    std::cerr << "broken rule: " << rule << '\n';
    std::abort();
  }
}

/// libFuzzer takes its seeds from files.
extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  if (const char* corpus = std::getenv("HOLDFAST_FUZZ_CORPUS")) {
    std::size_t number = 0;
    for (const std::string& seed : holdfast::fuzz::seeds())
      std::ofstream(std::filesystem::path(corpus) / ("seed-" + std::to_string(++number))) << seed;
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  holdfast::fuzz::check({reinterpret_cast<const char*>(data), size});
  return 0;
}
