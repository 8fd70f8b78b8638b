// Puts texts through the output pipeline. Each text on stdin ends with a NUL. So does each answer,
// which is the number of replacements, a space and the cleaned text.

#include "protocol/text/captured_text.hpp"

#include <iostream>

int main() {
  std::ios::sync_with_stdio(false);
  std::cin.tie(nullptr);
  for (std::string raw; std::getline(std::cin, raw, '\0');) {
    holdfast::CapturedText text;
    text.append(raw);
    text.finish();
    std::cout << text.masked() << ' ' << text.text() << '\0';
  }
}
