#pragma once

#include <stdexcept>

namespace holdfast {

/// Input from a user that can't be used. The message names the field and the cause.
class UsageError : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

} // namespace holdfast
