#pragma once

#include "protocol/schema/request.hpp"
#include "protocol/text/secrets_to_mask.hpp"
#include "protocol/wire/frame.hpp"

#include <functional>

namespace holdfast {

/// What one cell has produced so far, cleaned as it comes.
class Transcript {
public:
  using Listener = std::function<void(OutputStream, std::string_view)>;

  explicit Transcript(const Secrets& secrets);

  void add(Frame event, const Listener& listener);
  /// Lets out what was held back as the possible start of a secret.
  void finish(const Listener& listener);

  /// The kernel's count of cells, once this one has started.
  [[nodiscard]] std::optional<std::uint64_t> execution_count() const { return execution_count_; }

  /// Sets the texts, displays and counts of `result`. Returns whether `output` was cut.
  bool fill(Result& result, std::size_t limit) const;
  /// Both streams as `fill` would give them without a limit.
  [[nodiscard]] UncutOutput uncut() const;
  /// For the spill file.
  [[nodiscard]] std::string whole_output() const;

private:
  void add_display(Frame piece);

  Secrets secrets_;
  CapturedText out_;
  CapturedText err_;
  CapturedText background_;
  std::optional<CapturedText> value_;
  DocumentAssembler assembler_;
  std::vector<Display> displays_;
  std::size_t display_bytes_ = 0;
  std::size_t masked_in_displays_ = 0;
  std::optional<std::uint64_t> execution_count_;
};

} // namespace holdfast
