#pragma once

#include "protocol/render/shown_part.hpp"
#include "protocol/schema/request.hpp"
#include "protocol/text/secrets_to_mask.hpp"

namespace holdfast {

/// Makes the `text` of results, for `serve` and the library. It remembers what it has shown of
/// cells that are still running, so that the text of a later `wait` has only what is new.
class ResultTexts {
public:
  explicit ResultTexts(const Settings& settings);

  std::string text_of(const Result& result, const Target& target);

private:
  std::size_t limit_;
  Secrets secrets_;
  std::map<Target, ShownPart> running_;
};

} // namespace holdfast
