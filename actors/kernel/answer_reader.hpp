#pragma once

#include "protocol/wire/documents.hpp"
#include "protocol/wire/frame.hpp"

#include <variant>

namespace holdfast {

/// The frame has been taken, and there is nothing to act on yet.
struct NoAnswer {};

/// A document that could not be parsed.
struct Malformed {};

/// The answer `cannot`: the machine can't keep a kernel.
struct Cannot {
  Refusal refusal;
};

/// The answer `failed`: the command could not do what it was asked to.
struct CommandFailed {
  std::string reason;
};

/// One thing that the far side said. A `Frame` is an event or a verb that carries no document.
using Answer =
    std::variant<NoAnswer, Frame, Hello, Remains, Gone, Cannot, CommandFailed, Malformed>;

/// Joins and parses the documents that a command answers with, and lets other frames through.
class AnswerReader {
public:
  Answer read(Frame frame);

private:
  DocumentAssembler pieces_;
};

} // namespace holdfast
