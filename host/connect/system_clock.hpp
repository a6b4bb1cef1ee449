#pragma once

#include <memory>

#include "connect/io.hpp"
#include "port/fpga/alveo_card.hpp"

namespace rocelab {

/// The machine's steady clock. It never sleeps, since a sleeping host answers late, and serves
/// sockets and child processes while it is idle.
class SystemClock final : public HostClock {
 public:
  SystemClock();
  ~SystemClock() override;

  Duration elapsed() const override { return std::chrono::steady_clock::now() - origin_; }
  void idle(Duration most) override;
  Io& io() { return *io_; }

 private:
  std::chrono::steady_clock::time_point origin_ = std::chrono::steady_clock::now();
  std::unique_ptr<Io> io_;
};

}  // namespace rocelab
