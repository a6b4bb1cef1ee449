#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>

#include <rocelab/design.hpp>

namespace independent_switch {

/// A count of clock cycles. As a moment, it counts from reset.
using Cycle = std::uint64_t;
constexpr Cycle never = std::numeric_limits<Cycle>::max();

constexpr unsigned priority_count = 8;
constexpr unsigned dscp_count = 64;
constexpr std::size_t fcs_bytes = 4;
constexpr std::size_t max_bus_bytes = 256;

/// Bit N is priority N.
using PriorityMask = unsigned;
constexpr PriorityMask mask_of(unsigned priority) { return 1U << priority; }
constexpr bool contains(PriorityMask mask, unsigned priority) {
  return (mask & mask_of(priority)) != 0;
}

/// The bench's parameters, which README.md describes. Thresholds are in bytes of buffer cells.
struct Settings {
  struct Pipeline {
    bool cut_through = false;
    Cycle latency = 0;
    Cycle jitter = 0;
    Cycle stall = 0;
    double stall_chance = 0;
  };

  struct Buffer {
    std::uint64_t cell = 1;
    std::uint64_t frame_overhead = 0;
    std::size_t egress_fifo = 0;
    Cycle credit_delay = 0;
    std::uint64_t lossy_limit = 0;
    std::uint64_t xoff = 0;
    std::uint64_t xon = 0;
    std::uint64_t headroom = 0;
    /// If this is not 0, the next two set the thresholds instead of `xoff` and `xon`.
    double alpha = 0;
    std::uint64_t shared = 0;
    std::uint64_t xon_offset = 0;
  };

  struct Ecn {
    bool enabled = false;
    bool at_enqueue = false;
    bool counts_own_frame = false;
    bool evenly_spaced = false;
    double kmin = 0;
    double kmax = 0;
    double pmax = 0;
    /// 0 for a linear ramp.
    double steps = 0;
    /// The weight of each sample in the averaged depth. With 1 there is no averaging.
    double weight = 1;
  };

  struct Pfc {
    PriorityMask lossless = 0;
    /// The priorities on which pause frames are obeyed.
    PriorityMask obeyed = 0;
    bool in_mac = false;
    bool sends_resume = true;
    std::uint16_t quanta = 0;
    double refresh = 0;
    Cycle reaction = 0;
  };

  struct Watchdog {
    /// 0 for no watchdog.
    Cycle detection = 0;
    /// 0 for an exact timer.
    Cycle poll = 0;
    Cycle restoration = 0;
    bool drops = true;
  };

  struct Forwarding {
    bool learns = false;
    std::size_t mtu = 0;
    bool mtu_counts_frame = false;
    std::array<std::uint8_t, dscp_count> priority_of_dscp{};
    std::array<std::uint8_t, dscp_count> outgoing_dscp{};
  };

  struct Errata {
    /// The next four intervals count only frames of these lengths, with their FCS.
    std::size_t min_length = 0;
    std::size_t max_length = 0;
    std::size_t drop_every = 0;
    std::size_t corrupt_every = 0;
    std::size_t mark_every = 0;
    std::size_t recirculate_every = 0;
    Cycle recirculation_time = 0;
    std::size_t shaped_port = 0;
    std::uint64_t shaper_rate = 0;
    Cycle ipv6_gap = 0;
    std::size_t scrub_every = 0;
    Cycle scrub_time = 0;
    Cycle resume_delay = 0;

    bool harms_frames() const {
      return (drop_every | corrupt_every | mark_every | recirculate_every) != 0;
    }
    bool spaces_frames() const { return (shaper_rate | ipv6_gap | scrub_every) != 0; }
  };

  /// Throws std::invalid_argument for a value that it cannot use.
  static Settings read(rocelab::design::ConfigurableDesign::Parameters& parameters);
  static Settings defaults();

  std::size_t ports = 0;
  std::uint32_t clock_period_ps = 0;
  std::size_t bus_bytes = 0;
  Pipeline pipeline;
  Buffer buffer;
  Ecn ecn;
  Pfc pfc;
  Watchdog watchdog;
  Forwarding forwarding;
  Errata errata;
};

}  // namespace independent_switch
