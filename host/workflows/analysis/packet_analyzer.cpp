#include "workflows/analysis/packet_analyzer.hpp"

#include "mechanisms/cnp/traits.hpp"

namespace rocelab::analysis {
namespace {

/// Notes an ACK or a response whose MSN is below an earlier one's, or an ACK whose PSN is.
void check_order_of_answer(FlowDirection& dir, const Packet& answer) {
  const auto [psn, msn] = dir.newest_answer.value_or(std::pair{answer.psn, answer.aeth.msn});
  const bool has_older_psn = answer.psn.distance_from(psn) < 0;
  if ((has_older_psn && answer.is_ack()) || Psn(answer.aeth.msn).distance_from(Psn(msn)) < 0)
    ++dir.stale_answers;
  dir.newest_answer = {has_older_psn ? psn : answer.psn, answer.aeth.msn};
}

}  // namespace

void PacketAnalyzer::add(std::uint64_t number, std::chrono::nanoseconds stamp,
                         const Dissection& frame, const Hindsight& hindsight) {
  clock_.advance(number, stamp);
  switch (frame.kind) {
    using enum Dissection::Kind;
    case roce: take_roce(frame, hindsight); break;
    case pause:
      if (pauses_.add(frame.source_mac, frame.pause, clock_.now())) {
        ++result_.totals.pfc_frames;
        if (observer_) observer_(clock_.now(), frame);
      } else {
        ++result_.capture.doubled;
      }
      break;
    case tcp: handshakes_.take_tcp(frame); break;
    case misdirected_answer: misdirected_.add(frame, clock_.now()); break;
    default: break;
  }
}

Doubts PacketAnalyzer::finish() {
  result_.duration = clock_.now().time.time_since_epoch();
  result_.capture.clock = clock_.steps();
  pauses_.report(result_);
  connection_attempts_.report(result_, last_roce_time_ > Time() || payload_packets_ > 0);
  misdirected_.report(result_);
  Doubts doubts = summarize(directions_, resolution_, result_);
  doubts.has_several_taps = has_several_taps_;
  return doubts;
}

void PacketAnalyzer::take_roce(const Dissection& frame, const Hindsight& hindsight) {
  const Packet& packet = frame.packet;
  if (packet.is_management()) {
    handshakes_.take_cm(frame);
    connection_attempts_.add(frame, clock_.now());
    return;
  }
  const PacketKind kind = packet.kind();
  if (kind == PacketKind::other ||
      (frame.headers_truncated && packet.opcode == Opcode::acknowledge))
    return;

  FlowDirection* dir = &directions_.find(frame.source, frame.destination, packet.destination_qp);
  const bool is_request = kind == PacketKind::data || kind == PacketKind::request;
  if (is_request && service_of(packet.opcode) != Service::ud &&
      ((hindsight.starts_new_run && !dir->transfer.requests().empty()) ||
       dir->transfer.implies_qp_reset(packet)))
    dir = &directions_.renew(*dir);
  if (dir->frames++ == 0) dir->capture_point = frame.capture_point();
  has_several_taps_ = has_several_taps_ || dir->capture_point != frame.capture_point();
  if (kind != PacketKind::cnp) {
    if (!dir->traffic_class) note_headers(*dir, frame);
    if (!is_request && dir->opposite == nullptr) directions_.pair(*dir, packet, hindsight);
  }
  if (is_request) note_request(*dir, frame);
  if (!take_packet(*dir, frame, hindsight, kind, is_request)) {
    ++result_.capture.doubled;
  } else if (observer_) {
    observer_(clock_.now(), frame);
  }
}

void PacketAnalyzer::note_request(FlowDirection& dir, const Dissection& frame) {
  const Packet& packet = frame.packet;
  const bool is_first = dir.transfer.requests().empty();
  if (is_first || frame.placement == Dissection::Placement::none) dir.placement = frame.placement;
  if (dir.opposite != nullptr) return;
  if (is_first && service_of(packet.opcode) == Service::rc)
    directions_.offer_for_pairing(dir, packet.psn, clock_.now().order);
  directions_.note_unpaired_request(dir, packet.psn, psns_of(packet, /*mtu=*/256));
}

void PacketAnalyzer::note_headers(FlowDirection& dir, const Dissection& frame) {
  dir.traffic_class = frame.packet.traffic_class;
  dir.udp_port = frame.source_port;
  dir.vlan = frame.vlan;
  dir.service = service_of(frame.packet.opcode);
}

Transmission PacketAnalyzer::transmission_of(const FlowDirection& dir, const Dissection& frame,
                                             const Hindsight& hindsight, bool is_request) {
  const Packet& packet = frame.packet;
  // An anonymiser invalidates every ICRC, so a bad one means corruption only after a good one has
  // been seen.
  const bool wrong_icrc = frame.icrc == Dissection::Icrc::bad;
  has_good_icrc_ = has_good_icrc_ || frame.icrc == Dissection::Icrc::ok;
  Transmission tx{
      .when = clock_.now(),
      .psn = packet.psn,
      .ip_id = frame.ip_id,
      .corrupt = wrong_icrc && has_good_icrc_,
      .marked = packet.is_marked(),
      .late = hindsight.overtaken,
      // If the pairing is a guess, an answer's time may be that of another QP's.
      .has_estimated_time = hindsight.has_estimated_time ||
                            (dir.pairing == Pairing::guess && packet.opcode == Opcode::acknowledge),
      .expects_answer = packet.ack_request || info(packet.opcode).kind == PacketKind::request,
      .vanished_in = hindsight.vanished_in,
      .payloads_before = payload_packets_};
  // Times of different epochs are never compared.
  if (hindsight.has_other_clock) tx.when.epoch ^= 1U << 31;
  if (is_request && !tx.corrupt && !frame.headers_truncated)
    tx.request = RequestSummary::of(packet);
  return tx;
}

/// Returns false if the packet is a duplicate made by the mirror.
bool PacketAnalyzer::take_packet(FlowDirection& dir, const Dissection& frame,
                                 const Hindsight& hindsight, PacketKind kind, bool is_request) {
  const Packet& packet = frame.packet;
  Transfer& transfer =
      is_request || kind == PacketKind::cnp ? dir.transfer : dir.answered_transfer();
  const Time last_payload_time = dir.destination_host->goodput.last_time();
  // If a transfer resumes after a long silence as if nothing had happened, and neither PFC nor
  // CNPs explain that, then the capture's clock has jumped.
  if (clock_.ends_long_silence() && kind != PacketKind::cnp && transfer.continues(packet) &&
      !pauses_.paused_since(last_roce_time_) && !is_throttled(dir))
    clock_.remove_silence();
  const Transmission tx = transmission_of(dir, frame, hindsight, is_request);
  const FrameTime& now = tx.when;
  last_roce_time_ = dir.source_host->last_sent = now.time;
  dir.deduplicator.observe(frame.ip_id);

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
    if (!tx.corrupt) transfer.take_ack(packet, tx);
  }
  if (!is_request && info(packet.opcode).aeth && !frame.headers_truncated)
    check_order_of_answer(dir, packet);
  dir.counts.ce_marked += packet.is_marked() ? 1 : 0;
  if (frame.icrc == Dissection::Icrc::bad)
    transfer.findings()
        .of(FindingKind::bad_icrc, LossSide::unknown, tx.vanished_in)
        .note({now}, packet.psn);
  return true;
}

/// Whether recent CNPs may have cut the sender's rate so far as to explain a long silence.
bool PacketAnalyzer::is_throttled(const FlowDirection& dir) const {
  const auto is_recent_burst = [&](const CongestionSignals& cnps) {
    return cnps.count >= 5 && last_roce_time_ - cnps.last.time < 10ms;
  };
  return is_recent_burst(dir.cnps) ||
         (dir.opposite != nullptr && is_recent_burst(dir.opposite->cnps));
}

/// Takes a packet that has its own PSN: a request or a response. `last_payload_time` is when its
/// destination last received payload. Returns false for a mirror's duplicate.
bool PacketAnalyzer::take_request_or_response(FlowDirection& dir, Transfer& transfer,
                                              const Dissection& frame, const Transmission& tx,
                                              bool is_request, Time last_payload_time) {
  const Packet& packet = frame.packet;
  const FrameTime& now = tx.when;
  PacketHistory& history = is_request ? transfer.requests() : dir.responses;
  if (Transmission* const earlier =
          history.is_behind(packet.psn) ? history.find(packet.psn) : nullptr;
      earlier != nullptr &&
      dir.deduplicator.is_duplicate(*earlier, tx, transfer.min_time_to_resend(*earlier, is_request),
                                    max_duplicate_delay_)) {
    // A switch may have marked the packet between the two copies.
    if (tx.marked && !std::exchange(earlier->marked, true)) {
      ++dir.counts.ce_marked;
      dir.congestion.note_mark(now);
    }
    return false;
  }

  const bool was_idle = transfer.is_idle();
  const bool was_recovering = transfer.is_recovering();
  const auto [novelty, skipped] =
      is_request
          ? transfer.take_request(
                packet, tx, dir.opposite != nullptr ? dir.opposite->responses : empty_history_)
          : transfer.take_response(packet, tx, dir.responses);
  if (packet.opcode == Opcode::read_request || packet.opcode == Opcode::atomic_acknowledge)
    return true;

  ++payload_packets_;
  const bool has_highest_psn = novelty == Novelty::Kind::highest_psn;
  const bool in_recovery = was_recovering || novelty == Novelty::Kind::repeat ||
                           (!has_highest_psn && transfer.is_recovering());
  ByteProgress& progress = is_request ? dir.request_progress : dir.response_progress;
  if (has_highest_psn) progress.add(now, packet.payload_bytes, frame.wire_bytes, skipped);
  if (novelty == Novelty::Kind::fills_gap)
    progress.add_skipped(packet.payload_bytes, frame.wire_bytes);

  // Rates count a skipped packet at once, so that neither holes in the capture nor reordering lower
  // them.
  const std::uint64_t packets = novelty == Novelty::Kind::fills_gap ? 0 : 1 + skipped;
  const std::uint64_t cnps = dir.opposite != nullptr ? dir.opposite->cnps.count : 0;
  dir.congestion.add(now, packets * frame.wire_bytes, packet.is_marked(), cnps, resolution_);
  std::optional<Disturbance> disturbance;
  if (in_recovery) disturbance = Disturbance::recovery;
  // Adding 1 ps leaves out a pause that ended exactly at the previous payload packet.
  if (pauses_.paused_since(last_payload_time + Duration(1))) disturbance = Disturbance::pause;
  if (cnps > 0 || packet.is_marked() || disturbance == Disturbance::pause)
    transfer.note_congestion();
  GoodputMonitor& goodput = dir.destination_host->goodput;
  goodput.add(now, {has_highest_psn ? packets * packet.payload_bytes : 0, frame.wire_bytes,
                    was_idle && !in_recovery && skipped == 0, disturbance});
  pauses_.note_payload(frame.source_mac, packet.traffic_class, now.time, goodput.peak());
  return true;
}

void PacketAnalyzer::take_cnp(FlowDirection& dir, const Packet& packet, const FrameTime& now) {
  Host& host = *dir.source_host;
  host.evidence.note_value(trait::receiver_cnp_dscp, Count{packet.traffic_class >> 2}, {}, now);
  if (dir.opposite != nullptr) {
    const CongestionSignals& marks = dir.opposite->congestion.marks();
    // Some NICs send a CNP on loss, regardless of their CNP interval. So take no timing from this
    // CNP if there has been a NAK since the previous one.
    if (!dir.cnps.last.precedes(dir.opposite->transfer.last_nak())) {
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

}  // namespace rocelab::analysis
