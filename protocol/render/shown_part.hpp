#pragma once

#include "protocol/schema/result.hpp"

namespace holdfast {

/// How much of an owner's latest cell a reader has been shown. Each result holds all that its cell
/// has produced so far, and this takes out what would be said twice. Copies are cheap.
class ShownPart {
public:
  /// Returns `result` without what has been shown, and counts the rest as shown from now on.
  Result take_new(Result result);

  /// Whether the end of the cell that `result` is about has been shown.
  [[nodiscard]] bool has_ending_of(const Result& result) const {
    return ended_ && result.cell_id == cell_id_;
  }

  /// For a result that the reader never saw. If it is the first from its kernel, the next one
  /// introduces that kernel in its place.
  void miss(const Result& result);

private:
  void leave_out_shown(Result& result, const UncutOutput& whole) const;
  void settle_introduction(Result& result);

  std::string cell_id_;
  std::shared_ptr<const UncutOutput> output_;
  std::size_t background_bytes_ = 0;
  std::size_t displays_ = 0;
  std::string note_;
  bool introduced_ = false;
  bool ended_ = false;
  std::optional<KernelReport> missed_kernel_;
};

/// Whether the text of this result begins by saying that its kernel is new.
bool introduces_kernel(const Result& result);

} // namespace holdfast
