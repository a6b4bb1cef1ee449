#pragma once

#include <chrono>
#include <string>

namespace rocelab::fabric {

/// A date and a time of day, as since 1970. Without a zone it is taken for UTC. Throws InputError,
/// also for a date whose day and month could be either way round.
std::chrono::nanoseconds parse_date(const std::string& text);

}  // namespace rocelab::fabric
