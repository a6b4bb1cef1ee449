#include "workflows/analysis/analyzer.hpp"

#include "mechanisms/cnp/traits.hpp"
#include "workflows/analysis/flow_direction.hpp"
#include "workflows/analysis/handshake_tracker.hpp"
#include "workflows/analysis/pause_monitor.hpp"

namespace rocelab::analysis {

/// The analyzer's state. Each RoCE packet is assigned to its FlowDirection, discarded if it is a
/// mirror's duplicate, and then fed to the trackers of loss recovery, congestion and goodput.
class Analyzer::Pass {
 public:
  void add(const CapturedFrame& captured) {
    clock_.advance(captured.since_epoch);
    const Dissection frame = dissect(captured);
    if (frame.mirror) count_erspan_drops(*frame.mirror);
    switch (frame.kind) {
      using enum Dissection::Kind;
      case roce: take_roce(frame); break;
      case unreadable_roce:
        ++result_.roce_frames;
        ++result_.icrc.unchecked;
        ++result_.capture.unreadable;
        break;
      case pause:
        ++(pauses_.add(frame.source_mac, frame.pause, clock_.now(), link_rate())
               ? result_.totals.pfc_frames
               : result_.capture.doubled);
        break;
      case tcp: handshakes_.take_tcp(frame); break;
      case roce_v1: ++result_.unsupported.roce_v1; break;
      case infiniband: ++result_.unsupported.infiniband; break;
      case unknown_link: ++result_.unsupported.link_type; break;
      case other: break;
    }
  }

  Analysis finish(const CaptureSummary& summary) {
    result_.frames = clock_.now().frame;
    result_.duration = clock_.now().time.time_since_epoch();
    result_.capture.clock = clock_.steps();
    result_.capture.dropped_by_capturer = summary.dropped;
    result_.warnings = summary.warnings;
    pauses_.report(result_);
    summarize(directions_, clock_.resolution(), result_);
    return std::move(result_);
  }

 private:
  /// Counts the gaps in an ERSPAN session's sequence numbers as drops. A small step back is a late
  /// frame, which cancels one drop. A huge step is taken for a restart of the session.
  void count_erspan_drops(const Dissection::ErspanSequence& mirror) {
    constexpr std::int32_t max_reordering = 64;
    constexpr std::int32_t max_step = 1 << 24;
    if (erspan_sequences_.size() == DirectionTable::max_size) erspan_sequences_.clear();
    const auto [newest, is_first] = erspan_sequences_.try_emplace(mirror.session, mirror.number);
    const auto step = static_cast<std::int32_t>(mirror.number - newest->second);
    std::uint64_t& dropped = result_.capture.dropped_by_mirror;
    if (step < 0 && step > -max_reordering) {
      dropped -= std::min<std::uint64_t>(dropped, 1);
      return;
    }
    if (step > 0 && step < max_step) dropped += static_cast<std::uint64_t>(step - 1);
    newest->second = mirror.number;
  }

  /// Guesses the link rate: the slowest standard rate that could carry the peak seen so far. If the
  /// traffic is too slow to tell, it assumes 100 Gb/s.
  Rate link_rate() const {
    if (peak_rate_ < gbps(9)) return gbps(100);
    for (const std::uint64_t rate : {10, 25, 40, 50, 100, 200, 400}) {
      if (ratio(peak_rate_, gbps(rate)) < 1.1) return gbps(rate);
    }
    return gbps(800);
  }

  void take_roce(const Dissection& frame) {
    using Icrc = Dissection::Icrc;
    const Packet& packet = frame.packet;
    ++result_.roce_frames;
    ++(frame.icrc == Icrc::ok    ? result_.icrc.ok
       : frame.icrc == Icrc::bad ? result_.icrc.bad
                                 : result_.icrc.unchecked);
    if (packet.is_management()) {
      handshakes_.take_cm(frame);
      return;
    }
    const PacketKind kind = packet.kind();
    result_.capture.unreadable += frame.headers_truncated && kind != PacketKind::cnp ? 1 : 0;
    result_.unsupported.opcode += kind == PacketKind::other ? 1 : 0;
    if (kind == PacketKind::other ||
        (frame.headers_truncated && packet.opcode == Opcode::acknowledge))
      return;

    FlowDirection* dir = &directions_.find(frame.source, frame.destination, packet.destination_qp);
    const bool is_request = packet.is_from_requester();
    if (is_request && service_of(packet.opcode) != Service::ud &&
        dir->transfer.implies_qp_reset(packet))
      dir = &directions_.renew(*dir);
    ++dir->frames;
    if (kind != PacketKind::cnp) {
      if (!dir->traffic_class) note_headers(*dir, frame);
      if (!is_request && dir->opposite == nullptr) directions_.pair(*dir, packet);
    }
    if (!take_packet(*dir, frame, kind, is_request)) ++result_.capture.doubled;
  }

  static void note_headers(FlowDirection& dir, const Dissection& frame) {
    dir.traffic_class = frame.packet.traffic_class;
    dir.udp_port = frame.source_port;
    dir.vlan = frame.vlan;
    dir.service = service_of(frame.packet.opcode);
  }

  /// Returns false if the packet is a duplicate made by the mirror.
  bool take_packet(FlowDirection& dir, const Dissection& frame, PacketKind kind, bool is_request) {
    const Packet& packet = frame.packet;
    Transfer& transfer =
        is_request || kind == PacketKind::cnp ? dir.transfer : dir.answered_transfer();
    const Time last_payload_time = dir.destination_host->goodput.last_time();
    // If a transfer resumes after a long silence as if nothing had happened, and neither PFC nor
    // CNPs explain that, then the capture's clock has jumped.
    if (clock_.ends_long_silence() && kind != PacketKind::cnp && transfer.continues(packet) &&
        !pauses_.paused_since(last_roce_time_) && !is_throttled(dir))
      clock_.remove_silence();
    const FrameTime& now = clock_.now();
    last_roce_time_ = dir.source_host->last_sent = now.time;
    // An anonymiser invalidates every ICRC, so a bad one means corruption only after a good one has
    // been seen.
    const bool wrong_icrc = frame.icrc == Dissection::Icrc::bad;
    const Transmission tx{.when = now,
                          .psn = packet.psn,
                          .ip_id = frame.ip_id,
                          .capture_points = dir.deduplicator.observe(frame),
                          .corrupt = wrong_icrc && result_.icrc.ok > 0,
                          .expects_answer = packet.ack_request || kind == PacketKind::request,
                          .payloads_before = payload_packets_};

    if (is_request || kind == PacketKind::response) {
      if (!take_request_or_response(dir, transfer, frame, tx, is_request, last_payload_time))
        return false;
    } else if (dir.deduplicator.is_duplicate(packet, tx, max_duplicate_delay_)) {
      return false;
    } else if (kind == PacketKind::cnp) {
      take_cnp(dir, packet, now);
    } else {
      dir.counts.sequence_naks += packet.is_sequence_nak() ? 1 : 0;
      dir.counts.rnr_naks += packet.aeth.is_rnr_nak() ? 1 : 0;
      dir.counts.fatal_naks += packet.aeth.is_fatal() ? 1 : 0;
      if (!tx.corrupt) transfer.take_ack(packet, now);
    }
    dir.counts.ce_marked += packet.is_marked() ? 1 : 0;
    if (wrong_icrc) transfer.findings().of(FindingKind::bad_icrc).note({now}, packet.psn);
    return true;
  }

  /// Whether recent CNPs may have cut the sender's rate so far as to explain a long silence.
  bool is_throttled(const FlowDirection& dir) const {
    const auto is_recent_burst = [&](const CongestionSignals& cnps) {
      return cnps.count >= 5 && last_roce_time_ - cnps.last.time < 10ms;
    };
    return is_recent_burst(dir.cnps) ||
           (dir.opposite != nullptr && is_recent_burst(dir.opposite->cnps));
  }

  /// Takes a packet that has its own PSN: a request or a response. `last_payload_time` is when its
  /// destination last received payload. Returns false for a mirror's duplicate.
  bool take_request_or_response(FlowDirection& dir, Transfer& transfer, const Dissection& frame,
                                const Transmission& tx, bool is_request, Time last_payload_time) {
    const Packet& packet = frame.packet;
    const FrameTime& now = tx.when;
    PacketHistory& history = is_request ? transfer.requests() : dir.responses;
    const bool is_atomic_ack = packet.opcode == Opcode::atomic_acknowledge;
    if (history.is_behind(packet.psn)) {
      Transmission* const earlier = history.find(packet.psn);
      if (earlier != nullptr &&
          dir.deduplicator.is_duplicate(*earlier, tx, transfer.may_retransmit(*earlier, is_request),
                                        max_duplicate_delay_))
        return false;
      dir.counts.retransmitted +=
          service_of(packet.opcode) == Service::rc && !is_atomic_ack ? 1 : 0;
    }

    const bool was_idle = transfer.is_idle();
    bool in_recovery = transfer.is_recovering();
    bool is_new = false;
    if (is_request) {
      const auto& responses = dir.opposite != nullptr ? dir.opposite->responses : empty_history_;
      is_new = transfer.take_request(packet, tx, responses);
    } else {
      history.note(tx);
      // Nothing acknowledges a response, so keep those of the last 1024 PSNs.
      history.release_before(packet.psn - 1024);
      is_new = transfer.take_response(packet, now, history);
    }
    if (packet.opcode == Opcode::read_request || is_atomic_ack) return true;

    ++payload_packets_;
    in_recovery = in_recovery || !is_new;
    if (is_new)
      (is_request ? dir.request_progress : dir.response_progress)
          .add(now, packet.payload_bytes, frame.wire_bytes);
    const std::uint64_t cnps = dir.opposite != nullptr ? dir.opposite->cnps.count : 0;
    dir.congestion.add(now, frame.wire_bytes, packet.is_marked(), cnps, clock_.resolution());
    std::optional<Disturbance> disturbance;
    if (in_recovery) disturbance = Disturbance::recovery;
    // Adding 1 ps leaves out a pause that ended exactly at the previous payload packet.
    if (pauses_.paused_since(last_payload_time + Duration(1))) disturbance = Disturbance::pause;
    if (cnps > 0 || packet.is_marked() || disturbance == Disturbance::pause)
      transfer.note_congestion();
    GoodputMonitor& goodput = dir.destination_host->goodput;
    goodput.add(now, {is_new ? packet.payload_bytes : 0U, frame.wire_bytes,
                      was_idle && !in_recovery, disturbance});
    peak_rate_ = std::max(peak_rate_, goodput.peak());
    return true;
  }

  static void take_cnp(FlowDirection& dir, const Packet& packet, const FrameTime& now) {
    Host& host = *dir.source_host;
    host.evidence.note_value(trait::receiver_cnp_dscp, Count{packet.traffic_class >> 2}, {}, now);
    if (dir.opposite != nullptr) {
      const CongestionSignals& marks = dir.opposite->congestion.marks();
      // Some NICs send a CNP on loss, regardless of their CNP interval. So take no timing from this
      // CNP if there has been a NAK since the previous one.
      if (dir.opposite->transfer.last_nak().frame <= dir.cnps.last.frame) {
        host.evidence.note_delay(trait::receiver_cnp_interval, dir.cnps.last, now);
        if (dir.cnps.count == 0)
          host.evidence.note_delay(trait::receiver_cnp_delay, marks.first, now);
      }
    }
    host.sends_cnps = true;
    host.goodput.note_cnp(now);
    dir.cnps.add(now);
    ++dir.counts.cnps;
  }

  Analysis result_;
  CaptureClock clock_;
  DirectionTable directions_;
  HandshakeTracker handshakes_{directions_};
  PauseMonitor pauses_;
  /// An empty history, for a direction whose opposite is unknown.
  PacketHistory empty_history_;
  /// The newest sequence number of each ERSPAN session.
  std::unordered_map<std::uint64_t, std::uint32_t> erspan_sequences_;
  /// The longest delay seen between a packet and its mirrored duplicate.
  std::optional<Duration> max_duplicate_delay_;
  Time last_roce_time_;
  std::uint64_t payload_packets_ = 0;
  /// The highest wire rate seen to any one host.
  Rate peak_rate_;
};

Analyzer::Analyzer() : pass_(std::make_unique<Pass>()) {}
Analyzer::~Analyzer() = default;

void Analyzer::add(const CapturedFrame& frame) { pass_->add(frame); }
Analysis Analyzer::finish(const CaptureSummary& summary) { return pass_->finish(summary); }

Analysis analyze(const Words& paths, const FrameVisitor& on_frame) {
  Analyzer analyzer;
  return analyzer.finish(read_captures(paths, [&](const CapturedFrame& frame) {
    analyzer.add(frame);
    if (on_frame) on_frame(frame);
  }));
}

}  // namespace rocelab::analysis
