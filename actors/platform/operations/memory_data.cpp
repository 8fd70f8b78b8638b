#include "actors/platform/operations/memory_data.hpp"

#include "actors/platform/operations/operations.hpp"
#include "protocol/base/json_view.hpp"

namespace holdfast {

std::string MemoryData::read(std::size_t most) {
  std::string piece = input_.substr(input_read_, most);
  input_read_ += piece.size();
  return piece;
}

void MemoryData::write(std::string_view bytes) {
  if (bytes.size() > most_output_ - output_.size()) {
    throw OperationDataError("too_large", "the kernel's answer is larger than the limit of " +
                                              describe_bytes(most_output_) +
                                              "; write large data to a file, and download that");
  }
  output_ += bytes;
}

void MemoryData::commit() {
  try {
    parse_(std::move(output_));
  } catch (const JsonError& error) {
    throw OperationDataError("bad_data",
                             std::string("the kernel's answer can't be read: ") + error.what());
  }
}

} // namespace holdfast
