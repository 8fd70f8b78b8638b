#include "tools/holdfast/runtime/direct_target.hpp"

#include "protocol/backends/shell_words.hpp"
#include "protocol/base/limits.hpp"
#include "protocol/schema/wording.hpp"
#include "protocol/text/captured_text.hpp"
#include "tools/holdfast/runtime/direct_backend.hpp"

namespace holdfast::cli {
namespace {

constexpr const char* default_session = "default";

std::string shown_address(const std::string& uri) {
  return printable(clean_text(uri, {}, limits::word_bytes));
}

} // namespace

Target direct_target(const Invocation& invocation) {
  const BackendAddress& backend = direct_backend(invocation.config);
  return {resolve_owner(invocation.get("--session").value_or(default_session),
                        invocation.get("--child")),
          backend};
}

std::string shown_backend(const BackendAddress& backend) {
  return shown_address(backend.uri) +
         (backend.via.empty() ? "" : " via " + shown_address(backend.via));
}

std::string target_flags(const Target& target) {
  std::string flags;
  if (target.owner.session != default_session) {
    flags += " --session " + quote_word(printable(target.owner.session));
  }
  if (target.owner.child) {
    flags += " --child " + quote_word(printable(*target.owner.child));
  }
  if (traits_of(target.backend).remote) {
    flags += " --backend " + quote_word(shown_address(target.backend.uri));
  }
  if (!target.backend.via.empty()) {
    flags += " --via " + quote_word(shown_address(target.backend.via));
  }
  return flags;
}

} // namespace holdfast::cli
