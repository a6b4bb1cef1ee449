#pragma once

#include <memory>

#include "engine/fpga/alveo_card.hpp"
#include "testbed/real/io.hpp"

namespace rocelab {

/// A HostClock on the machine's steady clock. While idle it serves sockets and child processes. It
/// never sleeps, because that would delay the host's reactions.
class SystemClock : public HostClock {
 public:
  SystemClock();
  ~SystemClock() override;

  Duration elapsed() const override { return std::chrono::steady_clock::now() - origin_; }
  void idle(Duration max_time) override;
  Io& io() { return *io_; }

 private:
  std::chrono::steady_clock::time_point origin_ = std::chrono::steady_clock::now();
  std::unique_ptr<Io> io_;
};

}  // namespace rocelab
