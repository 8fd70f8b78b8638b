#include "tools/holdfast/mcp/tool_result.hpp"

#include "protocol/model/json_view.hpp"
#include "protocol/model/limits.hpp"
#include "protocol/settings/wording.hpp"
#include "protocol/text/captured_text.hpp"
#include "protocol/wire/base64.hpp"
#include "tools/holdfast/terminal/saved_displays.hpp"

#include <algorithm>

namespace holdfast::cli {
namespace {

void add_line(std::string& text, std::string_view line) {
  if (!line.empty()) {
    text.append(text.empty() || text.ends_with('\n') ? "" : "\n").append(line);
  }
}

/// Cuts the middle out of a text that would be too long as JSON. Tells whether it did.
bool shorten(std::string& text) {
  if (json_string(text).size() <= limits::mcp_text_bytes) {
    return false;
  }
  const std::string whole = std::move(text);
  std::size_t limit = limits::mcp_text_bytes;
  do {
    limit = limit / 4 * 3;
    text = clean_text(whole, {}, limit);
  } while (json_string(text).size() > limits::mcp_text_bytes);
  return true;
}

void shorten_texts(Result& result) {
  if (shorten(result.output) && result.stdout_bytes_captured > result.output.size()) {
    result.stdout_truncated = true;
    result.stdout_bytes_captured = result.output.size();
    result.stdout_bytes_omitted = result.stdout_bytes_total - result.stdout_bytes_captured;
  }
  shorten(result.background_output);
  if (result.value) {
    shorten(*result.value);
  }
}

std::string_view progress_of(const Result& result) {
  if (result.ran == Ran::yes) {
    return "[The cell is still running; any output above is all so far. Call wait_for_cell to "
           "keep waiting, or interrupt_cell to stop it. Do not send the code again.]";
  }
  return "[The cell is not known to have started: its kernel is starting, out of reach, or in use "
         "by an earlier cell or another Holdfast process. Call wait_for_cell to keep waiting, or "
         "interrupt_cell to stop it. Do not send the code again.]";
}

std::string ending_of(const Result& result) {
  if (result.status == Status::running) {
    return std::string(progress_of(result));
  }
  if (!result.error_code) {
    return {};
  }
  if (result.error_code == ErrorCode::exception) {
    return result.output.find(result.error) == std::string::npos ? result.error : "";
  }
  std::string text = "[" + result.error + (result.error.ends_with('.') ? "" : ".");
  if (result.error_code == ErrorCode::no_cell) {
    text += " Use execute_code to run one.";
  } else if (result.ran == Ran::no && result.error.find("did not run") == std::string::npos) {
    text += " The code did not run.";
  } else if (result.error_code == ErrorCode::unreachable && !result.kernel.ended) {
    text += " Call wait_for_cell to learn how the cell ended before you send it again.";
  }
  return text + "]";
}

std::string news_of(const KernelReport& kernel) {
  if (kernel.state_lost) {
    return "[STATE LOST. " + kernel.note + "]";
  }
  std::string text = kernel.state_reset ? "[The session was reset: earlier state is gone.]" : "";
  add_line(text, kernel.note.empty() ? "" : "[" + kernel.note + "]");
  return text;
}

std::string account_of(const Result& result) {
  std::string text;
  if (!result.background_output.empty()) {
    text = "[Printed in the background before this cell:]\n" + result.background_output;
    add_line(text, "[End of the background output.]");
  }
  add_line(text, result.output);
  add_line(text, result.value.value_or(""));
  if (!result.stdout_spill_path.empty()) {
    add_line(text, "[The output was cut. A fuller copy is in " +
                       printable(result.stdout_spill_path) + " on the MCP server's machine.]");
  }
  add_line(text, ending_of(result));
  return text.empty() && result.displays.empty() ? "[The cell finished, with no output.]" : text;
}

std::string text_block(std::string_view text) {
  return JsonObject().text("type", "text").text("text", text).finish();
}

std::optional<std::string> image_block(const Display& display) {
  for (const char* type : {"image/png", "image/jpeg"}) {
    const auto image = display.find(type);
    if (image != display.end() && decode_base64(image->second)) {
      return JsonObject()
          .text("type", "image")
          .text("data", image->second)
          .text("mimeType", type)
          .finish();
    }
  }
  return std::nullopt;
}

std::optional<std::string> readable_form(const Display& display) {
  // The plain form of an object that has a richer one is often only its address.
  for (const char* type : {"text/markdown", "text/html", "text/latex", "text/plain"}) {
    if (const auto form = display.find(type); form != display.end()) {
      return form->second;
    }
  }
  return std::nullopt;
}

bool take_room(std::size_t& room, std::size_t bytes) {
  const bool fits = bytes <= room;
  room -= fits ? bytes : 0;
  return fits;
}

/// Sorts displays into image blocks, text, and files for what has no room.
class Gallery {
public:
  Gallery(const AllSettings& settings, std::size_t room) : settings_(settings), room_(room) {}

  void add(const Result& result) {
    for (const Display& display : result.displays) {
      if (!show(display) && ++left_out_ <= limits::saved_displays) {
        unshown_.cell_id = result.cell_id;
        unshown_.displays.push_back(display);
      }
    }
  }

  /// Saves what was left out, and returns the lines for the text block.
  std::string finish() {
    std::string text = clean_text(text_, {}, settings_.max_output_bytes);
    if (left_out_ > 0) {
      add_line(text, "[Displays that this reply can't hold: " + std::to_string(left_out_) +
                         ". On the MCP server's machine:]");
      const std::filesystem::path state_dir = settings_.state_dir.value_or("");
      for (const std::string& report : save_displays(unshown_, state_dir / "displays")) {
        add_line(text, report);
      }
    }
    shorten(text);
    return text;
  }

  /// Each with a comma before it.
  [[nodiscard]] const std::string& images() const { return images_; }
  [[nodiscard]] std::size_t room() const { return room_; }

private:
  bool show(const Display& display) {
    if (const auto block = image_block(display)) {
      const bool fits = take_room(room_, block->size() + 1);
      if (fits) {
        images_.append(",").append(*block);
      }
      return fits;
    }
    const auto form = readable_form(display);
    add_line(text_, form.value_or(""));
    return form.has_value();
  }

  const AllSettings& settings_;
  std::size_t room_;
  std::string images_;
  std::string text_;
  Result unshown_;
  std::size_t left_out_ = 0;
};

/// The result with as many of its displays as `room` holds.
std::string structured(Result result, std::size_t room) {
  const auto too_large = [&room](const Display& display) {
    std::size_t bytes = 3;
    for (const auto& [type, content] : display) {
      bytes += json_string(type).size() + json_string(content).size() + 2;
    }
    return !take_room(room, bytes);
  };
  const std::size_t omitted = std::erase_if(result.displays, too_large);
  std::string json = to_json(result);
  if (omitted > 0) {
    json.insert(json.size() - 1, ",\"displays_omitted\":" + std::to_string(omitted));
  }
  return json;
}

std::string text_of(const Report& report) {
  std::string text = news_of(report.result.kernel);
  if (report.earlier) {
    add_line(text, "[The previous cell has ended meanwhile. Its result:]");
    add_line(text, account_of(*report.earlier));
    add_line(text, "[The result of this call:]");
  }
  add_line(text, report.preface);
  add_line(text, account_of(report.result));
  return text;
}

} // namespace

JsonObject tool_result(Report report, const AllSettings& settings) {
  Result& result = report.result;
  shorten_texts(result);
  if (report.earlier) {
    shorten_texts(*report.earlier);
  }
  std::string text = text_of(report);
  // The structured result repeats no more than this text, and the gallery adds one of its own.
  const std::size_t texts = 2 * json_string(text).size() + limits::mcp_text_bytes;
  Gallery gallery(settings, limits::mcp_reply_bytes - std::min(texts, limits::mcp_reply_bytes));
  gallery.add(result);
  if (report.earlier) {
    gallery.add(*report.earlier);
  }
  add_line(text, gallery.finish());
  if (text.empty()) {
    text = "[The cell finished, with no output but what it displayed.]";
  }
  const bool failed = result.error_code && !report.as_asked;
  JsonObject answer;
  answer.raw("content", "[" + text_block(text) + gallery.images() + "]")
      .raw("structuredContent", structured(std::move(result), gallery.room()))
      .flag("isError", failed);
  return answer;
}

JsonObject tool_refusal(std::string_view problem) {
  JsonObject answer;
  answer.raw("content", "[" + text_block(replace_invalid_utf8(problem)) + "]")
      .flag("isError", true);
  return answer;
}

} // namespace holdfast::cli
