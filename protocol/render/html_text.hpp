#pragma once

#include <string>
#include <string_view>

namespace holdfast {

/// What a person would read on the page: a line for each block or table row, with the targets of
/// links and without scripts or styles. Any input is accepted, and takes linear time.
std::string text_in_html(std::string_view html);

} // namespace holdfast
