#include "actors/session/transcript.hpp"

#include "protocol/base/limits.hpp"
#include "protocol/wire/base64.hpp"
#include "protocol/wire/documents.hpp"

#include <algorithm>

namespace holdfast {
namespace {

template <class Show> void append_at_offset(CapturedText& text, const Frame& event, Show show) {
  if (event.offset > text.raw_bytes()) {
    show(text.skip(event.offset - text.raw_bytes()));
  }
  const std::uint64_t repeated = text.raw_bytes() - event.offset;
  if (repeated < event.payload.size()) {
    show(text.append(std::string_view(event.payload).substr(repeated)));
  }
}

auto show_on(const Transcript::Listener& listener, OutputStream stream) {
  return [&listener, stream](std::string_view text) {
    if (!text.empty()) {
      listener(stream, text);
    }
  };
}

bool is_binary(std::string_view type, std::string_view content) {
  const bool binary_type =
      (type.starts_with("image/") && !type.ends_with("+xml")) || type == "application/pdf";
  return binary_type && decode_base64(content).has_value();
}

} // namespace

Transcript::Transcript(const Secrets& secrets)
    : secrets_(secrets), out_(secrets), err_(secrets), background_(secrets) {}

void Transcript::add(Frame event, const Listener& listener) {
  const auto unshown = [](std::string_view /*text*/) {};
  if (event.verb == Verb::started) {
    execution_count_ = event.offset;
  } else if (event.verb == Verb::out) {
    append_at_offset(out_, event, show_on(listener, OutputStream::out));
  } else if (event.verb == Verb::err) {
    append_at_offset(err_, event, show_on(listener, OutputStream::err));
  } else if (event.verb == Verb::background) {
    append_at_offset(background_, event, unshown);
  } else if (event.verb == Verb::value) {
    append_at_offset(value_ ? *value_ : value_.emplace(secrets_), event, unshown);
  } else if (event.verb == Verb::display) {
    add_display(std::move(event));
  }
}

void Transcript::add_display(Frame piece) {
  display_bytes_ += piece.payload.size() + 1;
  if (display_bytes_ > limits::document_bytes + limits::mib) {
    return;
  }
  const auto document = assembler_.add(std::move(piece));
  const auto bundle = document ? parse_display(*document) : std::nullopt;
  if (!bundle) {
    return;
  }
  Display& display = displays_.emplace_back();
  for (const auto& [type, content] : *bundle) {
    // Masking could only break a picture: base64 hides its bytes from the rules.
    display[clean_text(type, secrets_, limits::message_bytes)] =
        is_binary(type, content)
            ? content
            : clean_text(content, secrets_, limits::kept_text_bytes, &masked_in_displays_);
  }
}

void Transcript::finish(const Listener& listener) {
  show_on(listener, OutputStream::out)(out_.finish());
  show_on(listener, OutputStream::err)(err_.finish());
  background_.finish();
  if (value_) {
    value_->finish();
  }
}

bool Transcript::fill(Result& result, std::size_t limit) const {
  Excerpt out = out_.last_state(limit);
  const std::size_t unused = limit - std::min(limit, out.text.size());
  const Excerpt err = err_.last_state(std::max(unused, std::min(limit, limits::traceback_bytes)));
  result.output = std::move(out.text);
  result.output_parts = {.stdout_redrawn = out.redrawn, .stderr_redrawn = err.redrawn};
  if (!err.text.empty()) {
    result.output_parts.heading_at = result.output.size();
    result.output.append(stderr_heading).append(err.text);
  }
  if (value_) {
    result.value = value_->excerpt(limit).text;
  }
  Excerpt background = background_.last_state(limit);
  result.background_output = std::move(background.text);
  result.displays = displays_;
  result.masked = out_.masked() + err_.masked() + background_.masked() +
                  (value_ ? value_->masked() : 0) + masked_in_displays_ + out.masked_after_redraws +
                  err.masked_after_redraws + background.masked_after_redraws;
  result.stdout_truncated = out.truncated;
  result.stdout_bytes_total = out.total;
  result.stdout_bytes_captured = out.captured;
  result.stdout_bytes_omitted = out.omitted;
  return out.truncated || err.truncated;
}

UncutOutput Transcript::uncut() const {
  return {out_.last_state(limits::kept_text_bytes).text,
          err_.last_state(limits::kept_text_bytes).text};
}

std::string Transcript::whole_output() const {
  std::string text(out_.text());
  // Leaves room for the heading and for the marker of a cut.
  const std::size_t used = text.size() + limits::kib;
  if (!err_.text().empty() && used < limits::kept_text_bytes) {
    text.append(stderr_heading).append(err_.excerpt(limits::kept_text_bytes - used).text);
  }
  return text;
}

} // namespace holdfast
