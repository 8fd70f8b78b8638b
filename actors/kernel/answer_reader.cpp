#include "actors/kernel/answer_reader.hpp"

namespace holdfast {
namespace {

template <class Document> Answer or_malformed(std::optional<Document> document) {
  return document ? Answer{std::move(*document)} : Malformed{};
}

Answer parse_answer(Verb verb, std::string_view text) {
  if (verb == Verb::hello) {
    return or_malformed(parse_hello(text));
  }
  if (verb == Verb::secrets) {
    return or_malformed(parse_remains(text));
  }
  if (verb == Verb::gone) {
    return or_malformed(parse_gone(text));
  }
  auto refusal = parse_refusal(text);
  if (!refusal) {
    return Malformed{};
  }
  return verb == Verb::cannot ? Answer{Cannot{std::move(*refusal)}}
                              : CommandFailed{std::move(refusal->reason)};
}

} // namespace

Answer AnswerReader::read(Frame frame) {
  const Verb verb = frame.verb;
  if (verb != Verb::hello && verb != Verb::secrets && verb != Verb::gone && verb != Verb::cannot &&
      verb != Verb::failed) {
    return frame;
  }
  const auto text = pieces_.add(std::move(frame));
  return text ? parse_answer(verb, *text) : NoAnswer{};
}

} // namespace holdfast
