#pragma once

#include "protocol/schema/request.hpp"
#include "protocol/schema/result.hpp"

namespace holdfast::cli {

/// How the output that was printed differs from what the cell wrote, in words.
class OutputChanges {
public:
  void note(OutputStream stream, const StreamChanges& changes);
  /// For a result whose value is printed on stdout.
  void note_value(const Result& result);

  [[nodiscard]] bool lost_any() const { return out_.omitted > 0 || err_.omitted > 0; }
  /// A person at a terminal can see what was masked; a file or a pipe is taken for exact.
  [[nodiscard]] std::vector<std::string> lines(bool stdout_is_redirected) const;

private:
  StreamChanges out_;
  StreamChanges err_;
  bool value_is_cut_ = false;
  bool value_is_masked_ = false;
};

} // namespace holdfast::cli
