#pragma once

#include <deque>

#include "common/random.hpp"
#include "engine/dpdk/dpdk_engine.hpp"
#include "sim/cable.hpp"

namespace rocelab::sim {

/// The properties of a simulated NIC and of the CPU core that polls it. The defaults are ideal.
struct NicModel {
  NicFacts facts{
      .name = "net_ring", .driver = "net_ring", .has_rx_timestamps = true, .passes_pauses = true};
  Timing timing;
  /// The time between polls. Zero means that the core reacts at once.
  Duration poll_period{};
  /// The core is descheduled for `absence` at the end of each `time_slice`.
  Duration time_slice{};
  Duration absence{};
  /// Send zeros instead of the test pattern, as in PortSetup.
  bool blank_payloads = false;
  /// Whether frames really leave, and are stamped, up to `timing.resolution` from their times.
  bool is_imprecise = false;

  /// A physical port that schedules and stamps frames itself, to this resolution.
  static NicModel physical(Duration resolution);
};

/// Runs the `dpdk` engine in simulated time. Its frames pass through DPDK's `net_ring` ports, and
/// this class acts as the NIC hardware between those rings and the simulated cables.
class RingNics final : private CoreClock {
 public:
  /// `loop` must run on the cables' World, and both must outlive this object. Throws RunError.
  RingNics(Loop& loop, const std::vector<Cable::End*>& cables, std::vector<PortSetup> setups,
           NicModel model = {});

  DpdkEngine& engine() { return *engine_; }

 private:
  struct SimulatedNic {
    SimulatedNic(Cable::End& end, std::unique_ptr<RingEnd> far_end)
        : cable(end), link(end), ring(std::move(far_end)) {}

    Cable::End& cable;
    CableLink link;
    std::unique_ptr<RingEnd> ring;
  };

  Time now() const override { return loop_.now(); }
  /// Returns the first time, at or after `time`, at which the core polls.
  Time first_poll_from(Time time) const;
  /// Ensures that the core polls at its first chance at or after `time`.
  void schedule_poll(Time time);
  void poll();
  Time stamp_of(Time arrival) const;
  Duration transmit_error();

  Loop& loop_;
  NicModel model_;
  Random random_{1};
  std::deque<SimulatedNic> nics_;
  std::unique_ptr<DpdkEngine> engine_;
  Timer timer_{loop_, [this] { poll(); }};
  Time next_poll_ = end_of_time;
};

}  // namespace rocelab::sim
