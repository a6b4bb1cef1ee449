#include "testbed/real/system_clock.hpp"

#include <boost/asio/io_context.hpp>

namespace rocelab {

SystemClock::SystemClock() : io_(std::make_unique<Io>(1)) {}
SystemClock::~SystemClock() = default;

void SystemClock::idle(Duration /*max_time*/) {
  io_->restart();
  io_->poll();
}

}  // namespace rocelab
