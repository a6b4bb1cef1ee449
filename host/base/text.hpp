#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace rocelab {

using Words = std::vector<std::string>;

std::string lowercase(std::string_view text);
std::string_view trim(std::string_view text);
std::string join(const Words& words, std::string_view separator);

/// "a, b or c".
std::string one_of(const Words& words);

/// The cure for an unknown word: "did you mean x?" if one is close, and otherwise the choices.
std::string suggest(std::string_view word, const Words& known);

/// The position of `word` in `known`, ignoring case. Throws InputError if it is not there.
std::size_t choose(std::string_view word, const Words& known);

/// A command as a POSIX shell would need it typed.
std::string shell_line(const Words& command);

}  // namespace rocelab
