#pragma once

#include "protocol/schema/operation.hpp"

#include <algorithm>

namespace holdfast::fakes {

/// The host's end of an operation, in memory.
struct FakeOperationData : OperationData {
  std::string input;
  std::size_t read_so_far = 0;
  std::string output;
  int commits = 0;
  int discards = 0;
  /// The method that throws, by its name.
  std::string failing;

  std::string read(std::size_t most) override {
    fail_in("read");
    std::string bytes = input.substr(read_so_far, most);
    read_so_far += bytes.size();
    return bytes;
  }
  void write(std::string_view bytes) override {
    fail_in("write");
    output += bytes;
  }
  void commit() override {
    fail_in("commit");
    ++commits;
  }
  void discard() override { ++discards; }

  void fail_in(const std::string& method) const {
    if (failing == method) {
      throw OperationDataError("disk_full", "no room in " + method);
    }
  }
};

} // namespace holdfast::fakes
