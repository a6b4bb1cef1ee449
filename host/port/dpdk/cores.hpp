#pragma once

#include <string>
#include <vector>

namespace rocelab {

/// By Linux's numbers.
using Cores = std::vector<unsigned>;

inline constexpr unsigned most_cores = 1024;

/// Those that the calling thread may run on, ascending.
Cores allowed_cores();
/// Keeps the calling thread to these. Returns whether Linux let it.
bool pin_to(const Cores& cores);

/// A file of sysfs, without its last newline. Empty if it cannot be read.
std::string read_attribute(const std::string& path);
/// Reads Linux's form, as in "2-5,8".
Cores parse_cores(const std::string& list);

/// One for each port, unless there are too few: isolated ones first, and then the last that are
/// `allowed`, of which the host keeps one if it can.
Cores choose_cores(std::size_t ports, const Cores& isolated, const Cores& allowed);

}  // namespace rocelab
