#include "protocol/schema/local_records.hpp"

#include "protocol/schema/record.hpp"

#include <array>

namespace holdfast {
namespace {

/// As `record_text` writes it in every format. No name can hold this, as its quotes are escaped.
constexpr std::string_view context_opening = R"("backend":"local","context":")";

/// A key is three digests, for the session, the child and the backend, with dashes between them.
constexpr std::size_t digest_length = 16;
constexpr std::size_t backend_digest_at = 2 * (digest_length + 1);

std::string compute_local_digest(const std::string& context) {
  return record_key({.backend = {.context = context}}).substr(backend_digest_at);
}

// The store asks about the empty context several times for each cell, on every backend. Its digest
// is kept in an array, which is still there for a host that ends while the program exits.
std::string digest_of_local(const std::string& context) {
  static const auto plain = [] {
    std::array<char, digest_length> digest{};
    compute_local_digest({}).copy(digest.data(), digest.size());
    return digest;
  }();
  return context.empty() ? std::string(plain.data(), plain.size()) : compute_local_digest(context);
}

} // namespace

bool is_local_key(std::string_view key, const std::string& context) {
  return key.size() >= backend_digest_at + digest_length &&
         key.substr(backend_digest_at, digest_length) == digest_of_local(context);
}

std::string with_local_key(std::string key, const std::string& context) {
  key.replace(backend_digest_at, digest_length, digest_of_local(context));
  return key;
}

std::optional<std::string> local_context_of(std::string_view text) {
  const std::size_t at = text.find(context_opening);
  if (at == std::string_view::npos) {
    return std::nullopt;
  }
  text.remove_prefix(at + context_opening.size());
  return std::string(text.substr(0, text.find('"')));
}

std::string with_local_context(std::string text, std::string_view context) {
  if (const auto old = local_context_of(text)) {
    text.replace(text.find(context_opening) + context_opening.size(), old->size(), context);
  }
  return text;
}

} // namespace holdfast
