#pragma once

#include <functional>

namespace rocelab {

/// Calls `task` with each number below `count`, on every core. The first exception stops the rest,
/// and is thrown on.
void in_parallel(std::size_t count, const std::function<void(std::size_t)>& task);

}  // namespace rocelab
