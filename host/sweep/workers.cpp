#include "sweep/workers.hpp"

#include "base/interrupt.hpp"

namespace rocelab {

Workers::~Workers() {
  if (busy_ > 0) interrupt();
  {
    const std::lock_guard lock(mutex_);
    closing_ = true;
  }
  started_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

void Workers::start(std::size_t point) {
  try {
    if (++busy_ > threads_.size()) threads_.emplace_back([this] { work(); });
  } catch (const std::system_error& error) {
    throw RunError("thread {} could not be started: {}; use fewer --jobs", busy_, error.what());
  }
  const std::lock_guard lock(mutex_);
  waiting_.push_back(point);
  started_.notify_one();
}

std::optional<Workers::Done> Workers::take(std::chrono::milliseconds patience) {
  std::unique_lock lock(mutex_);
  if (!ended_.wait_for(lock, patience, [&] { return !done_.empty() || error_; })) return {};
  if (done_.empty()) std::rethrow_exception(error_);
  Done done = std::move(done_.front());
  done_.pop_front();
  --busy_;
  return done;
}

void Workers::work() {
  std::unique_lock lock(mutex_);
  for (;;) {
    started_.wait(lock, [&] { return closing_ || !waiting_.empty(); });
    if (closing_) return;
    const std::size_t point = waiting_.front();
    waiting_.pop_front();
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
    ended_.notify_one();
  }
}

}  // namespace rocelab
