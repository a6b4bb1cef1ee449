#pragma once

#include <map>

#include "common/text.hpp"
#include "traits/trait.hpp"
#include "wire/capture/dissect.hpp"
#include "wire/packet.hpp"
#include "workflows/analysis/capture_clock.hpp"
#include "workflows/analysis/finding.hpp"

// The result of analysing a capture.
namespace rocelab::analysis {

struct Counts {
  std::uint64_t retransmitted = 0;
  std::uint64_t sequence_naks = 0;
  std::uint64_t rnr_naks = 0;
  std::uint64_t fatal_naks = 0;
  std::uint64_t cnps = 0;
  std::uint64_t ce_marked = 0;
  std::uint64_t pfc_frames = 0;
  /// Packets that are not in the capture, but were acknowledged and never retransmitted.
  std::uint64_t missed_by_capture = 0;
  /// Packets whose first copy came after a packet with a higher PSN.
  std::uint64_t reordered = 0;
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

/// The fault behind an Impairment. In an outage, the responder stops answering for the rest of the
/// capture. A responder that ignores duplicates does the same once its last ACK is lost, so
/// `drop_last_ack` is another possible cause of the same silence.
enum class Fault : std::uint8_t {
  drop,
  corrupt,
  reorder,
  drop_ack,
  drop_last_ack,
  hold_acks,
  outage,
  rnr,
  fatal_nak
};

/// A problem that hit a flow, in enough detail for a scenario's event to repeat it.
struct Impairment {
  Fault kind = Fault::drop;
  /// The packet's index, from 0 at the start of the flow's first message.
  std::int64_t packet = 0;
  /// Which transmission of that packet was hit. The original is 1.
  unsigned round = 1;
  /// How many packets with payload, of all flows, came before this one. Equal differences between
  /// losses reveal periodic loss.
  std::uint64_t payloads_before = 0;
  /// Whether the loss was recovered by a timeout, because no later packet revealed it.
  bool by_timeout = false;
  /// The AETH syndrome of an RNR NAK or a fatal NAK.
  std::uint8_t syndrome = 0;
  /// The duration of an outage, or the time for which ACKs were held.
  Span span;
  /// The number of the captured frame that shows the problem.
  std::uint64_t frame = 0;
};

/// The times of a flow's CE marks, or of its CNPs.
struct CongestionSignals {
  static constexpr std::size_t max_spans = 8;
  static constexpr std::size_t max_times = 16;

  std::uint64_t count = 0;
  FrameTime first;
  FrameTime last;
  /// The bursts of signals. Once the list is full, its last span is extended over all later
  /// signals.
  std::vector<Span> spans;
  /// The times of the first few signals.
  std::vector<Time> times;

  void add(const FrameTime& now);
};

/// A flow's packets that came out of order, and were not lost.
struct Reordering {
  std::uint64_t packets = 0;
  /// The most PSNs by which such a packet had been overtaken.
  std::uint64_t max_depth = 0;
  /// The longest time from the first packet that overtook it to the late packet.
  Duration max_delay{};
  /// The NAKs and repeated READ requests that the late packets drew.
  std::uint64_t naks = 0;

  void add(const Reordering& more);
};

/// One end of a connection. Packets carry only their destination QP, so a capture of one direction
/// leaves the source QP unknown.
struct End {
  IpAddress address;
  std::optional<Qpn> qp;
};

/// How the two directions of a connection were matched: by an RDMA CM or perftest handshake, by
/// PSNs that fit only one candidate, or by the best guess among several.
enum class Pairing : std::uint8_t { none, cm, perftest, psn, guess };

struct Connection {
  std::array<End, 2> ends;
  Pairing pairing = Pairing::none;
  std::uint64_t frames = 0;
  Counts counts;
  /// A Wireshark display filter for the connection.
  std::string filter;
};

/// The requests that one end of a connection sends, with their ACKs and responses.
struct Flow {
  /// An index into Analysis::connections.
  std::size_t connection = 0;
  End requester;
  End responder;
  bool requests_seen = false;
  /// Whether the capture has any of the flow's ACKs, NAKs or responses.
  bool answers_seen = false;

  Service service = Service::rc;
  /// The verb and the message size that carried the most bytes.
  Verb verb = Verb::write;
  Bytes message_size;
  /// Set if the flow has no other requests than FLUSH and ATOMIC WRITE. `verb` is then READ.
  Dissection::Placement placement = Dissection::Placement::none;
  /// Empty if every message fitted in one packet, which leaves the MTU unknown.
  std::optional<std::uint32_t> mtu;
  std::optional<std::uint16_t> vlan;
  std::uint8_t traffic_class = 0;
  Psn first_psn;

  /// How many messages of `message_size` it would take to cover the flow's PSN range.
  std::uint64_t messages = 0;
  /// Payload packets and bytes, excluding retransmissions. They include the `estimated_packets`.
  std::uint64_t packets = 0;
  Bytes bytes;
  Bytes wire_bytes;
  /// Packets that the capture lacks. Each is taken to have the mean size of the others.
  std::uint64_t estimated_packets = 0;
  /// From the flow's first packet to its last.
  Span span;
  /// The largest number of outstanding messages, as seen at the capture point.
  std::uint32_t depth = 0;
  /// The longest silence, with requests outstanding, that did not end in a timeout.
  Duration longest_wait{};
  /// The flow's wire rate, if its packets were evenly spaced rather than in bursts.
  std::optional<Rate> pace;

  /// Whether the flow's last request asks for an answer, and has neither that nor a retransmission.
  bool ends_unanswered = false;

  Reordering reordering;
  CongestionSignals marks;
  CongestionSignals cnps;
  /// The first few impairments, and their total number.
  std::vector<Impairment> impairments;
  std::uint64_t impairment_count = 0;

  Rate goodput() const { return rate_of(bytes.count, span.length()); }
  /// The ends that send and receive the payload.
  const End& source() const { return verb == Verb::read ? responder : requester; }
  const End& sink() const { return verb == Verb::read ? requester : responder; }
};

/// The name of the flow's verb, as in a scenario, or "flush" or "atomic-write".
std::string verb_name_of(const Flow& flow);

/// A trait of one host, inferred from its packets. A delay includes the round trip between the
/// capture point and the host.
struct InferredTrait {
  IpAddress host;
  Trait trait{};
  Value value;
  /// Whether `value` is only an upper bound.
  bool at_most = false;
  /// The numbers of the frames from which the value was inferred.
  std::vector<std::uint64_t> frames;
};

/// What the network did to the packets from one host to another, between two neighbouring taps.
struct Hop {
  /// A change to the IP header.
  struct Rewrite {
    std::uint64_t packets = 0;
    /// The first such packet's traffic class at the two taps, and its two frames.
    std::array<std::uint8_t, 2> traffic_classes{};
    std::array<std::uint64_t, 2> frames{};
  };

  IpAddress source;
  IpAddress destination;
  /// The names of the upstream and the downstream tap.
  std::string from;
  std::string to;
  /// The packets that both taps saw.
  std::uint64_t packets = 0;
  /// Packets that reached no tap after `from` intact. Either the hop or the captures lost them.
  std::uint64_t missing = 0;
  std::uint64_t marked = 0;
  std::uint64_t reordered = 0;
  Rewrite dscp_rewritten;
  Rewrite ecn_cleared;
  /// How much longer the slowest packet took than the quickest. No clock offset affects it.
  Duration delay_spread{};
  /// The median delay there plus the median delay back, if both taps see both directions.
  std::optional<Duration> round_trip;
};

/// The pauses that one port asked for on one priority.
struct PausedPriority {
  Mac source{};
  Priority priority = 0;
  std::uint64_t frames = 0;
  Duration paused{};
  /// The share of the capture's duration.
  double share = 0;
};

/// The rate that turns a pause frame's quanta into a time.
struct LinkRate {
  enum class Basis : std::uint8_t { given, traffic, pause_refresh, assumed };

  Rate rate = gbps(100);
  Basis basis = Basis::assumed;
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
    /// RoCEv2 frames with an RD, XRC or unknown opcode.
    std::uint64_t opcode = 0;
  } unsupported;
  /// The RoCEv2 frames that were understood.
  std::uint64_t analysed_frames = 0;
  /// Frames with an opcode of MRC, a transport that extends RoCEv2.
  std::uint64_t mrc_frames = 0;
  /// The frames that are neither RoCEv2 nor pauses, by the innermost protocol that was recognised.
  std::map<Dissection::Protocol, std::uint64_t> other_frames;
  /// The totals exclude the duplicates that the mirror or the capturing program made.
  Counts totals;
  Duration duration{};

  /// Defects of the capture itself, as opposed to the network.
  struct {
    /// Frames that were captured more than once.
    std::uint64_t doubled = 0;
    /// Packets that arrived out of order without causing a NAK.
    std::uint64_t reordered = 0;
    /// Drops according to the file's statistics.
    std::uint64_t dropped_by_capturer = 0;
    /// Drops according to ERSPAN's sequence numbers.
    std::uint64_t dropped_by_mirror = 0;
    /// Missing packets, where no ACK or NAK tells whether the network or the capture lost them.
    std::uint64_t unexplained = 0;
    /// RoCEv2 frames with truncated headers.
    std::uint64_t unreadable = 0;
    ClockSteps clock;
  } capture;
  Words warnings;
  /// Why the capture could not be judged, in whole or in part. Without a finding, such a capture is
  /// not a clean one.
  std::optional<std::string> undecided;

  std::vector<Connection> connections;
  /// In the order of their connections.
  std::vector<Flow> flows;
  /// The first few periods in which any priority was paused.
  std::vector<Span> pauses;
  std::vector<PausedPriority> paused_priorities;
  LinkRate link_rate;
  std::vector<Hop> hops;
  /// Ordered by severity, the worst first.
  std::vector<Finding> findings;
  std::vector<InferredTrait> traits;

  bool has(FindingKind kind) const;
  /// The count and the delays of one kind of finding, summed over all flows.
  Finding sum_of(FindingKind kind) const;
};

}  // namespace rocelab::analysis
