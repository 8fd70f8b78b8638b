#pragma once

#include "protocol/base/time.hpp"

#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace holdfast {

/// A named value from a flag, a config file, a request or a scenario, not yet checked. Each reader
/// returns it as one type, or throws a `UsageError` that names the field and what it must be.
class InputField {
public:
  /// A value that no reader takes, as messages call it: "a table", "null".
  struct Other {
    std::string description;
  };
  using Table = std::map<std::string, std::string>;
  using Value = std::variant<bool, double, std::string, std::vector<std::string>, Table, Other>;

  /// `name` is spelled as the user wrote it: `--timeout`, `tools[2].name`.
  InputField(std::string name, Value value) : name_(std::move(name)), value_(std::move(value)) {}

  [[nodiscard]] bool is(std::string_view word) const;

  [[nodiscard]] bool flag() const;
  /// Any UTF-8.
  [[nodiscard]] const std::string& text() const;
  /// A name or a path: not empty, not huge, and without NUL.
  [[nodiscard]] const std::string& word() const;
  /// A list of words, or a single one.
  [[nodiscard]] std::vector<std::string> words() const;
  /// Environment variables: a table, or one or more `NAME=VALUE`.
  [[nodiscard]] Table variables() const;
  /// The position of the value in `names`.
  [[nodiscard]] std::size_t choice(std::span<const std::string_view> names) const;
  [[nodiscard]] std::size_t count(std::size_t least) const;
  /// At least 1.
  [[nodiscard]] std::uint64_t bytes() const;
  /// These take a number of seconds, or a text such as `5m`.
  [[nodiscard]] Duration seconds() const;
  /// Empty for the word `never`.
  [[nodiscard]] std::optional<Duration> seconds_or_never() const;
  /// `alternative` is added to the message: ", or 'never'".
  [[nodiscard]] Duration positive_seconds(std::string_view alternative = {}) const;

  /// Throws "'NAME' must be WANTED, not VALUE".
  [[noreturn]] void refuse(std::string_view wanted, std::string_view advice = {}) const;
  /// Throws "'NAME' PROBLEM".
  [[noreturn]] void fail(std::string_view problem) const;

private:
  [[nodiscard]] std::string describe_value() const;
  [[nodiscard]] std::optional<double> time_value() const;
  [[nodiscard]] Duration bounded(double seconds) const;

  std::string name_;
  Value value_;
};

} // namespace holdfast
