#pragma once

#include <functional>

namespace rocelab {

/// Receives the number of finished tasks and the total. It may be called from any thread.
using ProgressCallback = std::function<void(std::size_t, std::size_t)>;

/// Calls `task` with each index below `count`, using all cores. If a task throws, no more tasks
/// start, and the exception is rethrown to the caller.
void in_parallel(std::size_t count, const std::function<void(std::size_t)>& task,
                 const ProgressCallback& on_progress = {});

}  // namespace rocelab
