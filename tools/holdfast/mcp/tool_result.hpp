#pragma once

#include "protocol/base/limits.hpp"
#include "protocol/render/model_text.hpp"

#include <nlohmann/json_fwd.hpp>

namespace holdfast::cli {

/// What one tool call has to tell. `Telling` explains the members that it has too.
struct Report {
  Result result;
  std::optional<Result> earlier;
  std::string preface;
  std::string transfer_notes;
  /// The call did what was asked, however the cell ended.
  bool as_asked = false;
  bool is_repeat = false;
  Owner owner;
  bool name_is_new = false;
};

/// What is the same for all of a server's answers.
struct AnswerForm {
  std::size_t text_bytes = limits::model_text_bytes;
  bool structured = false;
  Secrets secrets;
};

/// A `tools/call` result, laid out within the size that clients accept.
class ToolResult {
public:
  ToolResult(Report report, AnswerForm form);

  /// Its members. `saved` has a line on what became of each display in `unshown`.
  [[nodiscard]] nlohmann::ordered_json finish(const std::vector<std::string>& saved) const;

  /// What the reply can't hold, which is to be saved to files.
  [[nodiscard]] const std::vector<Display>& unshown() const { return unshown_; }
  [[nodiscard]] const std::string& cell_id() const { return report_.result.cell_id; }

private:
  [[nodiscard]] Telling telling(std::string remarks) const;
  [[nodiscard]] std::string text(std::string remarks) const;
  [[nodiscard]] std::string remarks_on(const std::vector<std::string>& saved) const;
  /// Makes an image block of each picture that `room` holds, and sets the others aside.
  void sort_displays(const Result& result, std::size_t& room);

  Report report_;
  AnswerForm form_;
  /// The most that one text may take as JSON.
  std::size_t text_room_ = limits::mcp_text_bytes;
  /// The type of each, and its base64.
  std::vector<std::pair<std::string_view, std::string>> images_;
  std::vector<Display> unshown_;
  std::size_t displays_left_out_ = 0;
  /// The first of `unshown_` is the answer's own text, without cuts.
  bool saves_text_ = false;
  /// The result with the displays that fit, and how many did not.
  std::optional<Result> structured_;
  std::size_t displays_omitted_ = 0;
};

/// The same for an answer that is only text.
nlohmann::ordered_json tool_text(std::string_view text, bool failed);
/// The same for a call that was refused.
nlohmann::ordered_json tool_refusal(std::string_view problem);

} // namespace holdfast::cli
