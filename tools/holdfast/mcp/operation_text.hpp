#pragma once

#include "actors/platform/operations/operations.hpp"

// What a model is told of transfers and of a kernel's variables.
namespace holdfast::cli {

struct OperationText {
  std::string text;
  bool failed = false;
  /// The same as a JSON object, for `--structured`.
  std::string data;
};

struct TransferOrder {
  enum class Way { upload, download };

  Way way;
  Transfer transfer;
};

OperationText tell_of_transfer(const TransferOrder& order,
                               const OperationAnswer<Transferred>& answer);
OperationText tell_of_unfinished_transfer(const TransferOrder& order);

/// Where `room` bytes can't hold all, the later variables go by their names alone, or are counted.
OperationText tell_of_variables(OperationAnswer<VariableList> answer, std::size_t room);
OperationText tell_of_late_variables(Duration waited);

} // namespace holdfast::cli
