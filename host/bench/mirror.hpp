#pragma once

#include "bench/bench_testbed.hpp"
#include "sim/linux_wire.hpp"

namespace rocelab {

/// The tester's first port, cabled to a switch's mirror port. It sends nothing.
class Mirror {
 public:
  /// Frames that came, or were to come, and that no listener was given.
  struct Drops {
    /// A simulated mirror had no room for them: both directions may be more than its one link
    /// takes.
    std::uint64_t by_mirror = 0;
    /// The kernel or the NIC had none.
    std::uint64_t by_port = 0;
    /// The engine's records had none, or the frame was damaged or too long.
    std::uint64_t by_engine = 0;
  };

  /// If it is `live`, its cable is the bench's interface, DPDK device or card; otherwise it is one
  /// that `feed` sends on. Throws InputError or RunError if the bench's engine cannot be had so.
  Mirror(const Bench& bench, const TesterOptions& options, bool live, sim::Tap::Sink listener);

  static bool has_real_port(const Bench& bench);

  /// Mirrors a frame that passed at this time of another world. Times must not go back. It returns
  /// once the frame has left, or `done` holds.
  void feed(Time time, Octets frame, const std::function<bool()>& done);
  /// Until the frames that were fed have been given to the listener.
  void drain();

  Loop& loop() { return tester_->loop(); }
  /// With `ask_engine`, it also counts the records that were lost after the last that came.
  Drops drops(bool ask_engine);

 private:
  void take(const Record& record);

  sim::World world_;
  sim::Cable cable_;
  std::unique_ptr<Tester> tester_;
  std::optional<sim::LinuxWire> wire_;
  sim::Tap::Sink listener_;
  Subscription subscription_;
  Time origin_;
  std::uint64_t numbered_ = 0;
  std::uint64_t given_ = 0;
  Drops drops_;
};

}  // namespace rocelab
