#pragma once

#include "actors/session/session_port.hpp"
#include "protocol/text/streamed_text.hpp"

namespace holdfast {

/// Shows all of a cell's stdout and stderr to the call that asked for that.
class WholeStreams {
public:
  WholeStreams(SessionPort& port, CallId call, std::shared_ptr<const WholeOutput> caller,
               const Secrets& secrets)
      : port_(port), call_(call), caller_(std::move(caller)), out_(secrets, caller_->raw),
        err_(secrets, false) {}

  /// Takes the texts of the cell's log and the `output` that was pulled, and ignores the rest.
  void add(const Frame& event);
  void finish();

private:
  void show(OutputStream stream, std::string_view text);

  SessionPort& port_;
  CallId call_;
  std::shared_ptr<const WholeOutput> caller_;
  StreamedText out_;
  StreamedText err_;
};

} // namespace holdfast
