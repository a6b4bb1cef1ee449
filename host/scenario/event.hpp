#pragma once

#include <span>

#include "config/document.hpp"
#include "connect/workload.hpp"

namespace rocelab {

/// Something done to a packet, or in answer to one.
struct Event {
  enum class Deed : std::uint8_t {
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
  /// `data` carries the payload, so for a READ it is the responses.
  enum class Target : std::uint8_t { data, request, ack, nak, cnp };

  /// Which packets a target means for a verb. Forward is from the sender to the receiver.
  struct Aim {
    PacketKind kind;
    bool forward;

    friend bool operator==(const Aim&, const Aim&) = default;
  };

  std::string place;
  Deed deed = Deed::drop;
  Target target = Target::data;

  /// Counted from 0, through the flows. Empty means any.
  std::optional<std::size_t> qp;
  /// The PSN less the QP's first.
  std::optional<std::uint32_t> packet;
  /// Of the packets that match, which one; with `packet`, that is the round.
  std::uint32_t nth = 1;
  bool repeats = false;
  std::optional<double> chance;
  /// From the run's start.
  std::optional<Duration> at;
  std::optional<Duration> until;

  /// How long a delay or a reordering holds its packet, or how far behind a duplicate or an answer
  /// follows.
  std::optional<Duration> delay;
  /// Of a NAK or an RNR NAK.
  std::uint8_t syndrome = 0;
  /// Of a pause.
  Duration length{};

  bool answers() const { return deed >= Deed::nak; }
  bool naks() const { return deed == Deed::nak || deed == Deed::rnr; }
  /// It sends its frame at its time, and waits for no packet.
  bool unprompted() const { return deed >= Deed::cnp && at && !until; }
  Aim aim(Verb verb) const;
};

/// `qps` holds each QP's workload. Throws InputError.
Event read_event(const Setting& table, std::span<const Workload* const> qps);

}  // namespace rocelab
