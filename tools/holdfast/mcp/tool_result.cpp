#include "tools/holdfast/mcp/tool_result.hpp"

#include "protocol/base/json_text.hpp"
#include "protocol/base/json_tree.hpp"
#include "protocol/schema/answer_json.hpp"

#include <algorithm>

namespace holdfast::cli {
namespace {

/// Cuts the middle out of a text that would take more than `room` as JSON. Tells whether it did.
bool shorten(std::string& text, std::size_t room) {
  if (json_string(text).size() <= room) {
    return false;
  }
  const std::string whole = std::move(text);
  std::size_t limit = room;
  do {
    limit = limit / 4 * 3;
    text = cut_middle(whole, limit);
  } while (json_string(text).size() > room);
  return true;
}

void shorten_texts(Result& result, std::size_t room) {
  if (shorten(result.output, room) && result.stdout_bytes_captured > result.output.size()) {
    result.stdout_truncated = true;
    result.stdout_bytes_captured = result.output.size();
    result.stdout_bytes_omitted = result.stdout_bytes_total - result.stdout_bytes_captured;
  }
  result.output_parts = {};
  shorten(result.background_output, room);
  if (result.value) {
    shorten(*result.value, room);
  }
}

Json text_block(std::string_view text) {
  return {{"type", "text"}, {"text", text}};
}

Json image_block(std::string_view type, std::string_view data) {
  Json block = json_object(3);
  block["type"] = "image";
  block["data"] = data;
  block["mimeType"] = type;
  return block;
}

bool take_room(std::size_t& room, std::size_t bytes) {
  const bool fits = bytes <= room;
  room -= fits ? bytes : 0;
  return fits;
}

/// Keeps as many displays as `room` holds, and returns how many it removed.
std::size_t fit_displays(std::vector<Display>& displays, std::size_t room) {
  const auto too_large = [&room](const Display& display) {
    std::size_t bytes = 3;
    for (const auto& [type, content] : display) {
      bytes += json_string(type).size() + json_string(content).size() + 2;
    }
    return !take_room(room, bytes);
  };
  return std::erase_if(displays, too_large);
}

/// The forms of a display that a person could open as a file. A chart's own type is JSON.
Display forms_to_save(const Display& display) {
  Display forms;
  for (const auto& [type, content] : display) {
    if (type.ends_with("+json")) {
      forms.emplace("application/json", content);
    } else if (type == "text/html" || type == "image/svg+xml" || type == "image/gif" ||
               type == "image/webp") {
      forms.emplace(type, content);
    }
  }
  return forms;
}

} // namespace

ToolResult::ToolResult(Report report, AnswerForm form)
    : report_(std::move(report)), form_(std::move(form)) {
  const bool large = form_.structured && form_.text_bytes > limits::mcp_reply_bytes;
  std::size_t room = large ? limits::mcp_large_reply_bytes : limits::mcp_reply_bytes;
  const Result& result = report_.result;
  if (form_.structured) {
    // The text block and three texts of the result must leave a share for the rest.
    text_room_ = std::min(text_room_, room / 5);
    structured_ = result;
    structured_->displays.clear();
    shorten_texts(*structured_, text_room_);
    take_room(room, to_json(*structured_).size());
  }
  const ModelText whole(result, telling({}), form_.secrets);
  // Of a value or background output that came cut, a file could hold hardly more than the answer.
  const bool came_cut = std::max(result.value ? result.value->size() : 0,
                                 result.background_output.size()) > form_.text_bytes;
  // A running cell gets its spill file when it ends.
  saves_text_ = !whole.fits(form_.text_bytes + (came_cut ? limits::kib : 0)) &&
                result.status != Status::running && result.stdout_spill_path.empty();
  if (saves_text_) {
    unshown_.push_back({{"text/plain", whole.within(limits::kept_text_bytes)}});
  }
  // The lines about saved files are still to come, and each may be a long path.
  constexpr std::size_t remarks_room = limits::mcp_listed_files * limits::kib;
  take_room(room, std::min(json_string(whole.within(form_.text_bytes)).size() + remarks_room,
                           text_room_));
  if (report_.earlier) {
    sort_displays(*report_.earlier, room);
  }
  sort_displays(result, room);
  if (structured_) {
    structured_->displays = result.displays;
    displays_omitted_ = fit_displays(structured_->displays, room);
  }
}

void ToolResult::sort_displays(const Result& result, std::size_t& room) {
  for (const Display& display : result.displays) {
    Display to_save;
    if (const auto image = image_in(display)) {
      const std::size_t frame = json_text(image_block(image->type, "")).size() + 1;
      if (take_room(room, frame + image->data.size())) {
        images_.emplace_back(image->type, image->data);
      } else {
        to_save.emplace(image->type, image->data);
      }
    } else if (needs_a_viewer(display)) {
      to_save = forms_to_save(display);
    }
    displays_left_out_ += to_save.empty() ? 0 : 1;
    if (!to_save.empty() && unshown_.size() < limits::saved_displays) {
      unshown_.push_back(std::move(to_save));
    }
  }
}

Telling ToolResult::telling(std::string remarks) const {
  return {.owner = report_.owner,
          .name_is_new = report_.name_is_new,
          .earlier = report_.earlier ? &*report_.earlier : nullptr,
          .preface = report_.preface,
          .transfer_notes = report_.transfer_notes,
          .is_repeat = report_.is_repeat,
          .remarks = std::move(remarks)};
}

std::string ToolResult::remarks_on(const std::vector<std::string>& saved) const {
  if (unshown_.empty()) {
    return {};
  }
  std::string lacking = saves_text_ ? "all of its text (the first file has more)" : "";
  if (displays_left_out_ > 0) {
    lacking +=
        (saves_text_ ? ", nor " : "") + std::to_string(displays_left_out_) + " of the displays";
  }
  std::string text = "[This answer can't hold " + lacking + ". On the machine that runs Holdfast:";
  const std::size_t listed = std::min(saved.size(), limits::mcp_listed_files);
  for (std::size_t line = 0; line < listed; ++line) {
    const bool is_last = line + 1 == listed;
    if (is_last && listed < saved.size()) {
      add_line(text, std::to_string(saved.size() - listed) + " more, numbered in order, and then");
    }
    add_line(text, is_last ? saved.back() : saved[line]);
  }
  return text + "\n]";
}

std::string ToolResult::text(std::string remarks) const {
  const ModelText whole(report_.result, telling(std::move(remarks)), form_.secrets);
  std::size_t limit = std::min(form_.text_bytes, text_room_);
  std::string text = whole.within(limit);
  // A control character takes six bytes as JSON.
  while (limit > 0 && json_string(text).size() > text_room_) {
    limit = limit / 4 * 3;
    text = whole.within(limit);
  }
  return text;
}

Json ToolResult::finish(const std::vector<std::string>& saved) const {
  Json answer = json_object();
  Json& content = answer["content"] = Json::array({text_block(text(remarks_on(saved)))});
  for (const auto& [type, data] : images_) {
    content.push_back(image_block(type, data));
  }
  if (structured_) {
    Json& structured = answer["structuredContent"] = json_of(*structured_);
    if (displays_omitted_ > 0) {
      structured["displays_omitted"] = displays_omitted_;
    }
    if (report_.name_is_new) {
      structured["session"] = report_.owner.session;
    }
  }
  answer["isError"] = report_.result.error_code && !report_.as_asked;
  return answer;
}

Json tool_text(std::string_view text, bool failed) {
  return {{"content", Json::array({text_block(text)})}, {"isError", failed}};
}

Json tool_refusal(std::string_view problem) {
  return tool_text(problem, true);
}

} // namespace holdfast::cli
