#include "protocol/render/display_text.hpp"

#include "protocol/base/limits.hpp"
#include "protocol/render/html_text.hpp"
#include "protocol/render/text_layout.hpp"
#include "protocol/schema/wording.hpp"
#include "protocol/text/ascii.hpp"
#include "protocol/wire/base64.hpp"

namespace holdfast {
namespace {

constexpr std::string_view image_line = "[Image]";

std::string_view form_of(const Display& display, const char* type) {
  const auto form = display.find(type);
  return form == display.end() ? std::string_view() : form->second;
}

/// Such as `<IPython.core.display.HTML object>` or `<__main__.Report at 0x7f3c>`.
bool only_names_an_object(std::string_view plain) {
  return ascii::only(plain, ascii::is_space) ||
         (plain.starts_with('<') && plain.ends_with('>') && !ascii::contains(plain, "\n"));
}

/// The type of a chart that a browser would draw. Its other forms are its data, at length.
std::string_view chart_type(const Display& display) {
  for (const auto& [type, content] : display) {
    for (const std::string_view library : {"plotly", "vega", "bokehjs", "holoviews"}) {
      if (type.starts_with("application/vnd." + std::string(library))) {
        return type;
      }
    }
  }
  // altair's default form is a page. Another page with a chart in it may have words to read.
  const bool is_altair = form_of(display, "text/plain").starts_with("alt.") &&
                         ascii::contains(form_of(display, "text/html"), "vegaEmbed(");
  return is_altair ? "altair" : "";
}

/// Empty if the display has nothing to read.
std::string readable_text(const Display& display, const Secrets& secrets) {
  if (!chart_type(display).empty()) {
    return {};
  }
  const std::string_view plain = form_of(display, "text/plain");
  if (!only_names_an_object(plain) || display.size() == display.count("text/plain")) {
    return std::string(plain);
  }
  for (const char* type : {"text/markdown", "text/latex", "application/json"}) {
    if (const std::string_view form = form_of(display, type); !form.empty()) {
      return std::string(form);
    }
  }
  return clean_text(text_in_html(form_of(display, "text/html")), secrets, limits::kept_text_bytes);
}

std::string line_about(const Display& display) {
  if (const std::string_view type = chart_type(display); !type.empty()) {
    return "[An interactive chart (" + printable(type) +
           "), which can't be shown here. To see one, draw it as a PNG.]";
  }
  const auto rich =
      std::ranges::find_if(display, [](const auto& form) { return form.first != "text/plain"; });
  return rich == display.end()
             ? ""
             : "[A display of type " + printable(rich->first) + ", which has no text to show.]";
}

/// A final value with a rich form is also displayed. A long `repr` is cut differently in each.
const Display* display_of_value(const Result& result) {
  constexpr std::size_t compared_bytes = 1000;
  if (!result.value) {
    return nullptr;
  }
  const std::string_view start = std::string_view(*result.value).substr(0, compared_bytes);
  const auto found =
      std::find_if(result.displays.rbegin(), result.displays.rend(), [&](const Display& display) {
        return display.size() > 1 &&
               form_of(display, "text/plain").substr(0, compared_bytes) == start;
      });
  return found == result.displays.rend() ? nullptr : &*found;
}

} // namespace

std::optional<ImageForm> image_in(const Display& display) {
  for (const char* type : {"image/png", "image/jpeg"}) {
    if (const std::string_view data = form_of(display, type);
        !data.empty() && decode_base64(data)) {
      return ImageForm{type, data};
    }
  }
  return std::nullopt;
}

bool needs_a_viewer(const Display& display) {
  return !image_in(display) && readable_text(display, Secrets::unmasked()).empty() &&
         !line_about(display).empty();
}

DisplayedText text_of_displays(const Result& result, const Secrets& secrets) {
  DisplayedText displayed;
  const Display* of_value = display_of_value(result);
  std::string remark;
  std::size_t repeats = 0;
  const auto end_run = [&] {
    add_line(displayed.text, repeats > 1 ? remark + " x " + std::to_string(repeats) : remark);
    remark.clear();
    repeats = 0;
  };
  for (const Display& display : result.displays) {
    const bool is_image = image_in(display).has_value();
    const std::string text = is_image ? "" : readable_text(display, secrets);
    if (&display == of_value) {
      displayed.replaces_value =
          only_names_an_object(*result.value) || !chart_type(display).empty();
      if (!displayed.replaces_value && !is_image) {
        continue;
      }
    }
    const std::string line = is_image       ? std::string(image_line)
                             : text.empty() ? line_about(display)
                                            : "";
    if (line != remark) {
      end_run();
    }
    remark = line;
    repeats += line.empty() ? 0 : 1;
    add_line(displayed.text, text);
  }
  end_run();
  return displayed;
}

} // namespace holdfast
