#pragma once

#include <string>

namespace rocelab::cli {

/// Occupies the descriptor of each standard stream that is closed. The next file that is opened
/// would otherwise get it, and with it whatever is printed. Writing to standard output still fails.
void reserve_closed_streams();

/// Prints a result or an error on standard output, unless one has been printed already: a program
/// that reads JSON must find one document. Returns false, with errno set, if the write fails.
bool print_document(const std::string& document);

}  // namespace rocelab::cli
