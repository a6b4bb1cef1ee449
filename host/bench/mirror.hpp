#pragma once

#include "bench/bench_testbed.hpp"
#include "sim/linux_wire.hpp"

namespace rocelab {

/// Captures from a switch's mirror (SPAN) port, with the tester's first port. It sends nothing.
class Mirror {
 public:
  /// Counts the frames that never reached the listener, by where they were lost.
  struct Drops {
    /// A simulated mirror port overflowed. Both directions together can exceed its link rate.
    std::uint64_t by_mirror = 0;
    /// The kernel or the NIC ran out of buffers.
    std::uint64_t by_port = 0;
    /// The engine had no room for the record, or the frame was damaged or too long.
    std::uint64_t by_engine = 0;
  };

  /// If `live`, it captures from the bench's interface, DPDK device or card. Otherwise, it captures
  /// the frames given to `feed`. Throws InputError or RunError if the engine cannot be opened.
  Mirror(const Bench& bench, const TesterOptions& options, bool live, sim::Tap::Sink listener);

  static bool has_real_port(const Bench& bench);

  /// Mirrors a frame from another simulation, where it passed at `time`. Times must not decrease.
  /// Returns once the frame is scheduled on the cable or dropped, or when `done` returns true.
  void feed(Time time, Octets frame, const std::function<bool()>& done);
  /// Runs until all the frames that were fed have reached the listener.
  void drain();

  Loop& loop() { return tester_->loop(); }
  /// With `ask_engine`, this reads the engine's counter, and so also includes records that were
  /// lost after the last one that arrived.
  Drops drops(bool ask_engine);

 private:
  void on_record(const Record& record);

  sim::World world_;
  sim::Cable cable_;
  std::unique_ptr<Tester> tester_;
  std::optional<sim::LinuxWire> wire_;
  sim::Tap::Sink listener_;
  Subscription subscription_;
  /// The tester's time that corresponds to time zero of the frames given to `feed`.
  Time origin_;
  /// How many frames the engine had received as of its latest record.
  std::uint64_t received_ = 0;
  /// How many frames were delivered.
  std::uint64_t delivered_ = 0;
  Drops drops_;
};

}  // namespace rocelab
