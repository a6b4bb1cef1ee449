#include "workflows/sweep/workers.hpp"

#include "common/interrupt.hpp"

namespace rocelab {

Workers::~Workers() {
  if (in_flight_ > 0) interrupt();
  {
    const std::lock_guard lock(mutex_);
    closing_ = true;
  }
  point_queued_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

void Workers::start(std::size_t point) {
  try {
    if (++in_flight_ > threads_.size()) threads_.emplace_back([this] { work(); });
  } catch (const std::system_error& error) {
    throw RunError("thread {} could not be started: {}; use fewer --jobs", in_flight_,
                   error.what());
  }
  const std::lock_guard lock(mutex_);
  queued_points_.push_back(point);
  point_queued_.notify_one();
}

std::optional<Workers::Done> Workers::take(std::chrono::milliseconds timeout) {
  std::unique_lock lock(mutex_);
  if (!point_ended_.wait_for(lock, timeout, [&] { return !done_.empty() || error_; })) return {};
  if (done_.empty()) std::rethrow_exception(error_);
  Done done = std::move(done_.front());
  done_.pop_front();
  --in_flight_;
  return done;
}

void Workers::work() {
  std::unique_lock lock(mutex_);
  for (;;) {
    point_queued_.wait(lock, [&] { return closing_ || !queued_points_.empty(); });
    if (closing_) return;
    const std::size_t point = queued_points_.front();
    queued_points_.pop_front();
    lock.unlock();
    Row row;
    std::exception_ptr error;
    try {
      row = run_point(grid_, point);
    } catch (...) {
      error = std::current_exception();
    }
    lock.lock();
    if (!error) done_.push_back({point, std::move(row)});
    if (!error_) error_ = error;
    point_ended_.notify_one();
  }
}

}  // namespace rocelab
