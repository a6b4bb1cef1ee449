#pragma once

#include <string>
#include <vector>

namespace rocelab {

/// CPU cores, numbered as Linux numbers them.
using Cores = std::vector<unsigned>;

inline constexpr unsigned max_cores = 1024;

/// The cores that the calling thread may run on, in ascending order.
Cores allowed_cores();
/// Sets the calling thread's CPU affinity. Returns whether that succeeded.
bool pin_to(const Cores& cores);

/// The first line of a sysfs file. Empty if the file cannot be read.
std::string read_attribute(const std::string& path);
/// Parses a Linux CPU list, such as "2-5,8".
Cores parse_cores(const std::string& list);

/// Chooses a polling core for each port, or fewer if there are too few. Isolated cores come first,
/// then the highest `allowed` ones. The lowest is left to the host unless there is no other.
Cores choose_cores(std::size_t ports, const Cores& isolated, const Cores& allowed);

}  // namespace rocelab
