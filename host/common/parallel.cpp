#include "common/parallel.hpp"

#include <atomic>
#include <future>
#include <thread>
#include <vector>

namespace rocelab {

void in_parallel(std::size_t count, const std::function<void(std::size_t)>& task,
                 const ProgressCallback& on_progress) {
  std::atomic<std::size_t> next_index = 0;
  std::atomic<std::size_t> done = 0;
  if (on_progress) on_progress(0, count);
  const auto work = [&] {
    try {
      for (std::size_t index = next_index++; index < count; index = next_index++) {
        task(index);
        if (on_progress) on_progress(++done, count);
      }
    } catch (...) {
      next_index = count;
      throw;
    }
  };
  std::vector<std::future<void>> workers(std::max(std::thread::hardware_concurrency(), 1U));
  for (std::future<void>& worker : workers) worker = std::async(std::launch::async, work);
  for (std::future<void>& worker : workers) worker.get();
}

}  // namespace rocelab
