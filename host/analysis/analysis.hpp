#pragma once

#include "analysis/capture_clock.hpp"
#include "analysis/finding.hpp"
#include "base/text.hpp"
#include "traits/trait.hpp"
#include "wire/packet.hpp"

// What a capture shows.
namespace rocelab::analysis {

struct Counts {
  std::uint64_t retransmitted = 0;
  std::uint64_t sequence_naks = 0;
  std::uint64_t rnr_naks = 0;
  std::uint64_t fatal_naks = 0;
  std::uint64_t cnps = 0;
  std::uint64_t ce_marked = 0;
  std::uint64_t pfc_frames = 0;
  /// Absent, yet acknowledged and never resent.
  std::uint64_t missed_by_capture = 0;
};

struct CountField {
  const char* name;
  std::uint64_t Counts::* member;
};

std::span<const CountField> count_fields();

struct Span {
  Time from;
  Time until;

  Duration length() const { return until - from; }
};

/// Something that befell a flow, and that a scenario's event can do again.
struct Trigger {
  enum class Deed : std::uint8_t { drop, corrupt, drop_ack, hold_acks, outage, rnr, fatal_nak };

  Deed deed = Deed::drop;
  /// Counted from the first of the flow's first message, and which sending of it.
  std::int64_t packet = 0;
  unsigned round = 1;
  /// How many packets of payload the whole capture had had by then.
  std::uint64_t payloads_before = 0;
  /// No later packet showed the loss.
  bool by_timeout = false;
  std::uint8_t syndrome = 0;
  /// Of an outage, or of ACKs that were held.
  Span span;
  std::uint64_t frame = 0;
};

/// When a flow's payload was marked, or drew CNPs.
struct Signals {
  static constexpr std::size_t most_spans = 8;
  static constexpr std::size_t most_times = 16;

  std::uint64_t count = 0;
  Moment first;
  Moment last;
  /// The last takes in all that come after it.
  std::vector<Span> spans;
  /// Of the first few.
  std::vector<Time> times;

  void add(const Moment& now);
};

/// One end of a connection. A capture of one direction does not tell its source's QP.
struct End {
  IpAddress address;
  std::optional<Qpn> qp;
};

enum class Pairing : std::uint8_t { none, cm, perftest, psn, guess };

struct Connection {
  std::array<End, 2> ends;
  Pairing pairing = Pairing::none;
  std::uint64_t frames = 0;
  Counts counts;
  std::string filter;
};

/// The requests that one end of a connection sends, and their answers.
struct Flow {
  std::size_t connection = 0;
  End requester;
  End responder;
  bool requests_seen = false;
  bool answers_seen = false;

  Service service = Service::rc;
  /// Those that carried the most bytes.
  Verb verb = Verb::write;
  Bytes message_size;
  /// Empty if no packet had to fill it.
  std::optional<std::uint32_t> mtu;
  std::optional<std::uint16_t> vlan;
  std::uint8_t traffic_class = 0;
  Psn first_psn;

  /// Of that size: as many as would take up its PSNs.
  std::uint64_t messages = 0;
  /// Of payload, without resends.
  std::uint64_t packets = 0;
  Bytes bytes;
  Bytes wire_bytes;
  /// From its first packet to its last.
  Span span;
  /// At the capture point: the most messages unanswered, and the longest that the flow stood still
  /// without its requester timing out.
  std::uint32_t depth = 0;
  Duration longest_wait{};
  /// The wire rate that it kept, if its packets came evenly and not in bursts.
  std::optional<Rate> pace;

  Signals marks;
  Signals cnps;
  /// The first few, and how many there were.
  std::vector<Trigger> triggers;
  std::uint64_t trigger_count = 0;

  Rate goodput() const { return rate_of(bytes.count, span.length()); }
  const End& source() const { return verb == Verb::read ? responder : requester; }
  const End& sink() const { return verb == Verb::read ? requester : responder; }
};

/// A trait of one host. A delay includes the way from the capture point to the host and back.
struct Revealed {
  IpAddress host;
  Trait trait{};
  Value value;
  /// The true value may be less.
  bool at_most = false;
  std::vector<std::uint64_t> frames;
};

struct Analysis {
  std::uint64_t frames = 0;
  std::uint64_t roce_frames = 0;
  struct {
    std::uint64_t ok = 0;
    std::uint64_t bad = 0;
    std::uint64_t unchecked = 0;
  } icrc;
  struct {
    std::uint64_t roce_v1 = 0;
    std::uint64_t infiniband = 0;
    std::uint64_t link_type = 0;
    /// RoCEv2 frames of RD, XRC, or an opcode that is not known.
    std::uint64_t opcode = 0;
  } unsupported;
  /// Without the frames that the capture doubled.
  Counts totals;
  Duration duration{};

  /// The capture's own faults.
  struct {
    std::uint64_t doubled = 0;
    std::uint64_t reordered = 0;
    /// As the file's statistics, and ERSPAN's sequence numbers, have it.
    std::uint64_t dropped_by_capturer = 0;
    std::uint64_t dropped_by_mirror = 0;
    /// Packets that are absent, with no answer in the capture to tell why.
    std::uint64_t unexplained = 0;
    /// RoCEv2 frames whose headers are not all there.
    std::uint64_t unreadable = 0;
    ClockSteps clock;
  } capture;
  Words warnings;

  std::vector<Connection> connections;
  std::vector<Flow> flows;
  /// The first few times that any priority was paused.
  std::vector<Span> pauses;
  /// The gravest kinds first.
  std::vector<Finding> findings;
  std::vector<Revealed> traits;

  bool has(Kind kind) const;
  /// How often, and after what delays, over all flows.
  Finding sum_of(Kind kind) const;
};

}  // namespace rocelab::analysis
