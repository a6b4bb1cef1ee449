#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace rocelab {

using Words = std::vector<std::string>;

std::string lowercase(std::string_view text);
std::string_view trim(std::string_view text);
/// Splits at each separator, and trims the pieces. Empty pieces are kept.
Words split(std::string_view text, char separator);
/// Splits at runs of whitespace.
Words words_of(std::string_view text);
bool has(const Words& words, std::string_view word);
/// Splits at LF, CR or CRLF. The views point into `text`.
std::vector<std::string_view> lines_of(std::string_view text);
std::string join(const Words& words, std::string_view separator);

/// Lists alternatives, as in "a, b or c".
std::string one_of(const Words& words);

/// Advice for an unknown word: "did you mean x?" if a known word is similar, or else the choices.
std::string suggest(std::string_view word, const Words& known);

/// The position of `word` in `known`, ignoring case. Throws InputError if it is not there.
std::size_t choose(std::string_view word, const Words& known);

/// Parses the whole of `text`, apart from surrounding whitespace. Empty if it is not a number.
template <typename Number>
std::optional<Number> try_parse(std::string_view text) {
  text = trim(text);
  Number number{};
  const char* const last = text.data() + text.size();
  const auto [end, error] = std::from_chars(text.data(), last, number);
  return error == std::errc{} && end == last ? std::optional(number) : std::nullopt;
}

/// Both functions throw InputError unless `text` is a number in the range.
std::uint64_t parse_whole(std::string_view text, std::uint64_t minimum, std::uint64_t maximum);
double parse_number(std::string_view text, double minimum, double maximum);

/// Escapes a CSV cell, so that a spreadsheet neither splits it nor evaluates it as a formula.
std::string csv_text(std::string_view text);

/// Joins a command's arguments, quoted as a POSIX shell needs them.
std::string shell_line(const Words& command);

}  // namespace rocelab
