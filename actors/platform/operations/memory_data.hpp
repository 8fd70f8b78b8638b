#pragma once

#include "protocol/schema/operation.hpp"

namespace holdfast {

/// The two streams of an operation whose output is small enough to be held in memory.
class MemoryData : public OperationData {
public:
  /// Reads the whole output, away from the actors. May throw `JsonError` and `OperationDataError`.
  using Parse = std::function<void(std::string output)>;

  MemoryData(std::string input, std::size_t most_output, Parse parse)
      : input_(std::move(input)), most_output_(most_output), parse_(std::move(parse)) {}

  std::string read(std::size_t most) override;
  void write(std::string_view bytes) override;
  void commit() override;
  void discard() override {}

private:
  std::string input_;
  std::size_t input_read_ = 0;
  std::string output_;
  std::size_t most_output_;
  Parse parse_;
};

} // namespace holdfast
