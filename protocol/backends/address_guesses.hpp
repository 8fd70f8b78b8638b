#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace holdfast {

/// What somebody who wrote this bad address may have meant, likeliest first. They may be bad too.
std::vector<std::string> address_guesses(std::string_view uri);

} // namespace holdfast
