#pragma once

#include <span>

#include "common/config/setting.hpp"
#include "testbed/workload.hpp"

namespace rocelab {

/// The `action` of an [[event]].
enum class EventAction : std::uint8_t {
  drop,
  mark,
  corrupt,
  delay,
  duplicate,
  reorder,
  nak,
  rnr,
  cnp,
  pause
};

/// An [[event]] of a scenario: it impairs selected packets, or injects a frame in reply to them.
struct Event {
  /// The `on` key. `data` means the packets that carry the payload, which for a READ are the
  /// responses.
  enum class Target : std::uint8_t { data, request, ack, nak, cnp };

  /// The packets that a Target selects for a given verb. Forward is from sender to receiver.
  struct Selector {
    PacketKind kind;
    bool forward;

    friend bool operator==(const Selector&, const Selector&) = default;
  };

  /// Where the event is written, for messages.
  std::string place;
  EventAction action = EventAction::drop;
  Target target = Target::data;

  /// QPs are numbered from 0 across all flows. Empty matches any QP.
  std::optional<std::size_t> qp;
  /// The packet's PSN, relative to the QP's first PSN.
  std::optional<std::uint32_t> packet;
  /// The event fires on the nth matching packet. With `packet`, 1 is the original transmission and
  /// 2 is the first retransmission.
  std::uint32_t nth = 1;
  /// Whether it fires again on every nth match, instead of only once.
  bool repeats = false;
  /// If set, the event fires on each matching packet with this probability.
  std::optional<double> chance;
  /// The window in which the event is active, measured from the start of the run.
  std::optional<Duration> at;
  std::optional<Duration> until;

  /// For delay and reorder, how long the packet is held. For a duplicate or an injected frame, how
  /// long after the matched packet it is sent.
  std::optional<Duration> delay;
  /// The AETH syndrome of an injected NAK or RNR NAK.
  std::uint8_t syndrome = 0;
  /// The duration of an injected pause.
  Duration length{};

  /// Whether the event sends a new frame, instead of changing the one that it matches.
  bool injects_frame() const { return injects_nak() || injects_cnp_or_pause(); }
  bool injects_nak() const { return action == EventAction::nak || action == EventAction::rnr; }
  bool injects_cnp_or_pause() const {
    return action == EventAction::cnp || action == EventAction::pause;
  }
  /// Whether the event injects a CNP or a pause at a fixed time, without waiting for a packet.
  bool is_unsolicited() const { return injects_cnp_or_pause() && at && !until; }
  Selector selector(Verb verb) const;
};

/// `qps` holds each QP's workload. Throws InputError.
Event read_event(const Setting& table, std::span<const Workload* const> qps);

}  // namespace rocelab
