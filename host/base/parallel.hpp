#pragma once

#include <functional>

namespace rocelab {

/// Is told how many tasks are done, and how many there are, from any thread.
using Headway = std::function<void(std::size_t, std::size_t)>;

/// Calls `task` with each number below `count`, on every core. The first exception stops the rest,
/// and is thrown on.
void in_parallel(std::size_t count, const std::function<void(std::size_t)>& task,
                 const Headway& headway = {});

}  // namespace rocelab
