#pragma once

#include "common/result/document.hpp"

namespace rocelab {

/// Renders the document for a terminal or a pipe. A blank line separates its sections. With
/// `in_colour`, ANSI escape sequences show the tones.
std::string render_text(const Document& document, bool in_colour = false);

/// Replaces each control character but the newline with a space, so that text from a file or a host
/// cannot send commands to a terminal.
std::string printable(std::string text);

}  // namespace rocelab
