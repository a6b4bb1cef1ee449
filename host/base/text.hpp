#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace rocelab {

using Words = std::vector<std::string>;

std::string lowercase(std::string_view text);
std::string_view trim(std::string_view text);
/// The pieces between separators, trimmed. Empty ones are kept.
Words split(std::string_view text, char separator);
/// The pieces between runs of blanks.
Words words_of(std::string_view text);
bool has(const Words& words, std::string_view word);
/// With any line ends. The views are into `text`.
std::vector<std::string_view> lines_of(std::string_view text);
std::string join(const Words& words, std::string_view separator);

/// "a, b or c".
std::string one_of(const Words& words);

/// The cure for an unknown word: "did you mean x?" if one is close, and otherwise the choices.
std::string suggest(std::string_view word, const Words& known);

/// The position of `word` in `known`, ignoring case. Throws InputError if it is not there.
std::size_t choose(std::string_view word, const Words& known);

/// Both throw InputError.
std::uint64_t parse_whole(std::string_view text, std::uint64_t least, std::uint64_t most);
double parse_number(std::string_view text, double least, double most);

/// A cell that no spreadsheet takes for a formula, or splits.
std::string csv_text(std::string_view text);

/// A command as a POSIX shell would need it typed.
std::string shell_line(const Words& command);

}  // namespace rocelab
