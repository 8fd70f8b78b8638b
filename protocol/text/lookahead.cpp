#include "protocol/text/lookahead.hpp"

#include "protocol/text/ascii.hpp"

namespace holdfast {

std::size_t Lookahead::sees(std::string_view literal, std::size_t ahead) {
  for (const char c : literal)
    if (ascii::lower(peek(ahead++)) != c)
      return 0;
  return literal.size();
}

std::size_t Lookahead::count(bool (*kind)(char), std::size_t most, std::size_t ahead) {
  std::size_t length = 0;
  for (char c = 0; length < most && (c = peek(ahead + length)) != '\0' && kind(c);)
    ++length;
  return length;
}

} // namespace holdfast
