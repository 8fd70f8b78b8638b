#pragma once

#include <string>
#include <string_view>
#include <vector>

/// What a value looks like by itself, whatever it is called.
namespace holdfast {

/// Shorter random text is common in identifiers, and too weak to be a generated key.
inline constexpr std::size_t shortest_key = 16;

/// The words of `serviceApiKey`, `SERVICE_API_KEY` or `ServiceAPIKey2`, in lower case.
std::vector<std::string> words_of(std::string_view text);

/// Whether most of it was made by a random generator, and not from words, abbreviations and
/// numbers.
bool looks_random(std::string_view value);
/// Whether it is a jumble of both cases and punctuation, as from a password generator.
bool looks_scrambled(std::string_view value);
/// Random, at least this long, and written only with the characters that keys are.
bool is_opaque(std::string_view value, std::size_t shortest);
/// A number, a measurement with its unit, a date, a time, a version or an address made of numbers.
bool is_quantity(std::string_view value);
bool is_nucleotide_sequence(std::string_view value);
bool is_protein_sequence(std::string_view value);
/// `{name}`, `${NAME}`, `$NAME`, `%s`, `<password>`, `****`, `your-key-here` and the like.
bool is_placeholder(std::string_view value);
/// A path, a file's name or a URL.
bool is_location(std::string_view value);
/// What a program's source has without quotes: `self.token`, `new_token_v2`, `load("key")`.
bool is_expression(std::string_view value);
/// Text for people to read, such as a form's label or an error message.
bool is_prose(std::string_view value);
/// The name of an algorithm, an encoding or a type, such as `pbkdf2_sha256` or `Uint8Array`.
bool is_technical_term(std::string_view value);

} // namespace holdfast
