#pragma once

#include <optional>
#include <span>
#include <vector>

#include "engine/port.hpp"

namespace rocelab {

/// The part of the Capabilities that a bench file states.
struct TesterLimits {
  /// The VLAN of real devices.
  std::optional<std::uint16_t> vlan;
  /// The bench's safety limits: the only DSCP that the tester may use, and its highest rate.
  std::optional<std::uint8_t> dscp;
  std::optional<Rate> max_rate;
  /// Whether the tester may send pause frames, or traffic that makes a port pause.
  bool may_stall = true;

  /// Nothing but a cable lies between the tester and the device. It is false in place, where a
  /// shared switch may delay, mark or drop frames, and the device's link may be the faster one.
  bool direct_cable = true;
};

/// What the tester can do and may do to one device, as it is cabled. Only a Testbed derives these,
/// from its bench. The defaults are those of a simulated bench.
struct Capabilities : TesterLimits {
  /// The link rate of the tester's cable.
  Rate rate = gbps(100);
  /// The IP version of real devices.
  std::optional<IpVersion> ip;
  /// How many IP addresses the tester has, and so how many senders it can emulate.
  std::size_t addresses = Port::max_trains;

  /// Frames leave on schedule, and are timestamped at the wire. It is false where they pass through
  /// an operating system, which adds up to milliseconds of noise.
  bool precise_timestamps = true;
  /// A part of the Port's resolution that varies at random from one frame to the next, and so drops
  /// out of the median of many samples. The rest may be a constant offset.
  Duration random_stamp_error{};
  /// The tester's port shows the pause frames that it receives, and sends its own on time.
  bool pause_frames = true;
  /// The tester's port is known to pass the largest RoCE frames, those of a 4,096-byte path MTU.
  bool jumbo_frames = true;

  /// The largest message that the device has memory for.
  Bytes largest_message{2000U << 20};
  /// The path MTUs that the device has, in ascending order. The list is never empty.
  std::vector<std::uint32_t> mtus{256, 512, 1024, 2048, 4096};
  /// How many QPs the device can have open at once.
  std::uint32_t qps = Port::max_trains;
  /// A host's software posts the device's work, and can stall for tens of milliseconds.
  bool software_driven = false;
  /// The frames at the device's own connector can be watched.
  bool device_tap = true;
  /// The cables are physical. They may be connected wrongly, and an experiment cannot have them
  /// rearranged.
  bool fixed_cabling = false;

  /// Returns the device's smallest path MTU that is at least `wanted`, or else its largest.
  std::uint32_t mtu(std::uint32_t wanted) const;

  /// Returns `wanted`, unless the tester is confined to one DSCP.
  std::uint8_t traffic_class(std::uint8_t wanted = default_traffic_class) const {
    return dscp ? ecn_capable_class(*dscp) : wanted;
  }
};

/// What an experiment can require of the bench. `any_dscp` needs `dscp` to be empty, and `stalls`
/// needs `may_stall`. `full_rate_sender` needs a direct cable, or else precise timestamps and leave
/// to load the shared switch: `may_stall`, and no `max_rate` below the link's. The others need the
/// capability of the same name.
enum class Need : std::uint8_t {
  any_dscp,
  direct_cable,
  precise_timestamps,
  pause_frames,
  jumbo_frames,
  full_rate_sender,
  stalls
};

/// Returns the reason and the cure for the first need that the bench does not meet, if there is
/// one.
std::optional<std::string> unmet_need(std::span<const Need> needs, const Capabilities& bench);

}  // namespace rocelab
