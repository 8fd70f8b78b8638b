#pragma once

#include "protocol/schema/result.hpp"
#include "protocol/text/captured_text.hpp"

// Chooses the one form of a display that a model is shown.
namespace holdfast {

struct ImageForm {
  std::string_view type;
  /// In base64. It lies in the display.
  std::string_view data;
};

/// The PNG or JPEG of a display, if it has a valid one.
std::optional<ImageForm> image_in(const Display& display);

/// Whether only a person with a browser could see the display, as with an interactive chart.
bool needs_a_viewer(const Display& display);

struct DisplayedText {
  /// The displays in order. An image is a line that says so.
  std::string text;
  /// One of them stands for the cell's value, whose `repr` would add nothing.
  bool replaces_value = false;
};

/// `secrets` are masked in text that is taken out of HTML, where tags may have hidden them.
DisplayedText text_of_displays(const Result& result, const Secrets& secrets);

} // namespace holdfast
