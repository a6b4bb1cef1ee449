#pragma once

#include <deque>

#include "port/dpdk/dpdk_engine.hpp"
#include "sim/cable.hpp"

namespace rocelab::sim {

/// A NIC and its polling core, as they are simulated. By default both are flawless.
struct NicModel {
  NicFacts facts{.name = "net_ring", .driver = "net_ring", .stamps = true, .passes_pauses = true};
  Timing timing;
  /// The core polls only this often.
  Duration poll_period{};
  /// It is away for `absence` at the end of each `time_slice`.
  Duration time_slice{};
  Duration absence{};
  bool blank_payloads = false;
};

/// The `dpdk` engine in simulated time. Its frames pass through DPDK's `net_ring` ports, whose far
/// ends are the NICs' hardware, on simulated cables.
class RingNics final : private CoreClock {
 public:
  /// `loop` must run on the cables' world, and both must outlive it. Throws RunError.
  RingNics(Loop& loop, const std::vector<Cable::End*>& cables, std::vector<PortSetup> setups,
           NicModel model = {});

  DpdkEngine& engine() { return *engine_; }

 private:
  struct Hardware {
    Hardware(Cable::End& end, std::unique_ptr<RingEnd> far_end)
        : cable(end), link(end), ring(std::move(far_end)) {}

    Cable::End& cable;
    CableLink link;
    std::unique_ptr<RingEnd> ring;
  };

  Time now() const override { return loop_.now(); }
  /// The first time from then on at which the core polls.
  Time poll_from(Time time) const;
  void wake(Time time);
  void turn();

  Loop& loop_;
  NicModel model_;
  std::deque<Hardware> nics_;
  std::unique_ptr<DpdkEngine> engine_;
  Timer timer_{loop_, [this] { turn(); }};
  Time next_turn_ = end_of_time;
};

}  // namespace rocelab::sim
