#pragma once

#include "protocol/render/display_text.hpp"
#include "protocol/render/text_layout.hpp"
#include "protocol/schema/owner.hpp"

#include <deque>

namespace holdfast {

/// What one call has to tell a model.
struct Telling {
  Owner owner;
  /// The caller did not choose the owner's name, and has to be told to use it.
  bool name_is_new = false;
  /// The previous cell's result, if that cell ended with nobody waiting for it.
  const Result* earlier = nullptr;
  /// Says what became of the call, in place of the usual words about a running cell.
  std::string preface;
  /// Lines on other work of the session, which say nothing of the cell.
  std::string transfer_notes;
  /// The cell's ending has been told before, along with its output.
  bool is_repeat = false;
  /// Further lines of Holdfast's own, such as where images were saved.
  std::string remarks;
};

/// The one renderer of what a model reads, for MCP and for a result's `text`. Holdfast's own words
/// are in square brackets and come first, where no client cuts them.
class ModelText {
public:
  /// The results must outlive it.
  ModelText(const Result& result, const Telling& telling, const Secrets& secrets);
  ModelText(const ModelText&) = delete;
  ModelText& operator=(const ModelText&) = delete;

  [[nodiscard]] bool fits(std::size_t limit) const { return layout_.size() <= limit; }
  [[nodiscard]] std::string within(std::size_t limit) const { return layout_.join(limit); }

private:
  /// Returns whether the cell has produced anything.
  bool add_products(const Result& result, const Secrets& secrets);

  TextLayout layout_;
  /// What the layout refers to, besides the results.
  std::deque<std::string> displayed_;
};

} // namespace holdfast
