#pragma once

#include <algorithm>
#include <memory>

#include "context.hpp"

namespace independent_nic {

/// A congestion control law. It moves one limit, which is a rate in bit/s or a window in packets.
/// The base class never moves it, and so stands for no congestion control.
class Controller {
 public:
  Controller(double floor, double ceiling)
      : floor_(std::min(floor, ceiling)), ceiling_(ceiling), limit_(ceiling) {}
  Controller(const Controller&) = delete;
  Controller& operator=(const Controller&) = delete;
  virtual ~Controller() = default;

  double limit() const { return limit_; }

  virtual void on_cnp(Time /*now*/) {}
  /// Called about once a round trip, since the requester times one packet at a time.
  virtual void on_round_trip(Time /*rtt*/) {}
  virtual void on_nak() {}
  virtual void on_sent(Time /*now*/, double /*wire_bytes*/) {}
  /// A slow restart of a window.
  virtual void shrink(Time /*now*/, double share) { set_limit(limit_ * share); }

  /// When its next timer runs out. `run_timer` is called for that moment, possibly much later.
  virtual Time next_timer() const { return never; }
  virtual void run_timer() {}

 protected:
  double ceiling() const { return ceiling_; }
  void set_limit(double limit) { limit_ = std::clamp(limit, floor_, ceiling_); }

 private:
  double floor_;
  double ceiling_;
  double limit_;
};

/// DCQCN on a rate, or on a window as Intel's E810 has it.
std::unique_ptr<Controller> make_dcqcn(Context& context);
/// The law that the settings choose.
std::unique_ptr<Controller> make_controller(Context& context);

}  // namespace independent_nic
