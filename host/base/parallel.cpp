#include "base/parallel.hpp"

#include <atomic>
#include <future>
#include <thread>
#include <vector>

namespace rocelab {

void in_parallel(std::size_t count, const std::function<void(std::size_t)>& task,
                 const Headway& headway) {
  std::atomic<std::size_t> next = 0;
  std::atomic<std::size_t> done = 0;
  if (headway) headway(0, count);
  const auto work = [&] {
    try {
      for (std::size_t index = next++; index < count; index = next++) {
        task(index);
        if (headway) headway(++done, count);
      }
    } catch (...) {
      next = count;
      throw;
    }
  };
  std::vector<std::future<void>> workers(std::max(std::thread::hardware_concurrency(), 1U));
  for (std::future<void>& worker : workers) worker = std::async(std::launch::async, work);
  for (std::future<void>& worker : workers) worker.get();
}

}  // namespace rocelab
