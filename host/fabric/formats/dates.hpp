#pragma once

#include <chrono>
#include <string>

namespace rocelab::fabric {

/// Parses a date with a time of day, and returns the time since 1970. The default zone is UTC.
/// Throws InputError for invalid text, or if the day and the month could be swapped, as in
/// 05/06/2023.
std::chrono::nanoseconds parse_date(const std::string& text);

}  // namespace rocelab::fabric
