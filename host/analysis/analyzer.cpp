#include "analysis/analyzer.hpp"

#include "analysis/exchanges.hpp"
#include "analysis/pause_watch.hpp"
#include "analysis/summary.hpp"

namespace rocelab::analysis {

class Analyzer::Pass {
 public:
  void add(const CapturedFrame& captured) {
    clock_.advance(captured.since_epoch);
    const Dissection frame = dissect(captured);
    if (frame.mirror) count_mirrored(*frame.mirror);
    switch (frame.kind) {
      using enum Dissection::Kind;
      case roce: take_roce(frame); break;
      case unreadable_roce:
        ++found_.roce_frames;
        ++found_.icrc.unchecked;
        ++found_.capture.unreadable;
        break;
      case pause:
        ++(pauses_.add(frame.source_mac, frame.pause, clock_.now(), link_rate())
               ? found_.totals.pfc_frames
               : found_.capture.doubled);
        break;
      case tcp: exchanges_.take_tcp(frame); break;
      case roce_v1: ++found_.unsupported.roce_v1; break;
      case infiniband: ++found_.unsupported.infiniband; break;
      case unknown_link: ++found_.unsupported.link_type; break;
      case other: break;
    }
  }

  Analysis finish(const Reading& reading) {
    found_.frames = clock_.now().frame;
    found_.duration = clock_.now().time.time_since_epoch();
    found_.capture.clock = clock_.steps();
    found_.capture.dropped_by_capturer = reading.dropped;
    found_.warnings = reading.warnings;
    pauses_.report(found_);
    summarize(ways_, clock_.resolution(), found_);
    return std::move(found_);
  }

 private:
  void count_mirrored(const Dissection::MirrorCount& mirror) {
    constexpr std::int32_t longest_gap = 1 << 24;
    if (mirror_numbers_.size() == Ways::most) mirror_numbers_.clear();
    const auto [newest, is_first] = mirror_numbers_.try_emplace(mirror.session, mirror.number);
    const auto step = static_cast<std::int32_t>(mirror.number - newest->second);
    std::uint64_t& dropped = found_.capture.dropped_by_mirror;
    if (step < 0 && step > -64) {
      dropped -= std::min<std::uint64_t>(dropped, 1);
      return;
    }
    if (step > 0 && step < longest_gap) dropped += static_cast<std::uint64_t>(step - 1);
    newest->second = mirror.number;
  }

  /// The slowest usual link that could have carried what has come, if that was fast enough to tell.
  Rate link_rate() const {
    if (peak_ < gbps(9)) return gbps(100);
    for (const std::uint64_t rate : {10, 25, 40, 50, 100, 200, 400}) {
      if (ratio(peak_, gbps(rate)) < 1.1) return gbps(rate);
    }
    return gbps(800);
  }

  void take_roce(const Dissection& frame) {
    using Icrc = Dissection::Icrc;
    const Packet& packet = frame.packet;
    ++found_.roce_frames;
    ++(frame.icrc == Icrc::ok    ? found_.icrc.ok
       : frame.icrc == Icrc::bad ? found_.icrc.bad
                                 : found_.icrc.unchecked);
    if (packet.manages()) {
      exchanges_.take_cm(frame);
      return;
    }
    const PacketKind kind = packet.kind();
    found_.capture.unreadable += frame.headers_cut && kind != PacketKind::cnp ? 1 : 0;
    found_.unsupported.opcode += kind == PacketKind::other ? 1 : 0;
    if (kind == PacketKind::other || (frame.headers_cut && packet.opcode == Opcode::acknowledge))
      return;

    Way* way = &ways_.find(frame.source, frame.destination, packet.destination_qp);
    const bool asks = kind == PacketKind::data || kind == PacketKind::request;
    if (asks && service_of(packet.opcode) != Service::ud && way->asked.starts_afresh(packet))
      way = &ways_.renew(*way);
    ++way->frames;
    if (kind != PacketKind::cnp) {
      if (!way->traffic_class) meet(*way, frame);
      if (!asks && way->opposite == nullptr) ways_.pair(*way, packet);
    }
    if (!take_packet(*way, frame, kind, asks)) ++found_.capture.doubled;
  }

  static void meet(Way& way, const Dissection& frame) {
    way.traffic_class = frame.packet.traffic_class;
    way.udp_port = frame.source_port;
    way.vlan = frame.vlan;
    way.service = service_of(frame.packet.opcode);
  }

  /// Returns false for a mirror's copy.
  bool take_packet(Way& way, const Dissection& frame, PacketKind kind, bool asks) {
    const Packet& packet = frame.packet;
    Transfer& transfer = asks || kind == PacketKind::cnp ? way.asked : way.answered();
    const Time before = way.destination_host->intake.last_time();
    if (clock_.ends_long_silence() && kind != PacketKind::cnp && transfer.continues(packet) &&
        !pauses_.paused_since(last_roce_) && !is_throttled(way))
      clock_.take_out_silence();
    const Moment& now = clock_.now();
    last_roce_ = way.source_host->last_sent = now.time;
    // Until one ICRC is right, a wrong one may be an anonymiser's doing.
    const bool wrong_icrc = frame.icrc == Dissection::Icrc::bad;
    const Passing passing{.moment = now,
                          .psn = packet.psn,
                          .ip_id = frame.ip_id,
                          .vantages = way.doubles.meet(frame),
                          .corrupt = wrong_icrc && found_.icrc.ok > 0,
                          .awaits_answer = packet.ack_request || kind == PacketKind::request,
                          .payloads_before = payloads_};

    if (asks || kind == PacketKind::response) {
      if (!take_numbered(way, transfer, frame, passing, asks, before)) return false;
    } else if (way.doubles.is_copy(packet, passing, copy_lag_)) {
      return false;
    } else if (kind == PacketKind::cnp) {
      take_cnp(way, packet, now);
    } else {
      way.counts.sequence_naks += packet.is_sequence_nak() ? 1 : 0;
      way.counts.rnr_naks += packet.aeth.is_rnr_nak() ? 1 : 0;
      way.counts.fatal_naks += packet.aeth.is_fatal() ? 1 : 0;
      if (!passing.corrupt) transfer.take_ack(packet, now);
    }
    way.counts.ce_marked += packet.is_marked() ? 1 : 0;
    if (wrong_icrc) transfer.findings().of(Kind::bad_icrc).seen({now}, packet.psn);
    return true;
  }

  /// A few CNPs can cut a sender's rate so far that its next packet ends a long silence.
  bool is_throttled(const Way& way) const {
    const auto is_many = [&](const Signals& cnps) {
      return cnps.count >= 5 && last_roce_ - cnps.last.time < 10ms;
    };
    return is_many(way.cnps) || (way.opposite != nullptr && is_many(way.opposite->cnps));
  }

  /// Of a request or a response. `before` is when its destination last had payload.
  bool take_numbered(Way& way, Transfer& transfer, const Dissection& frame, const Passing& passing,
                     bool asks, Time before) {
    const Packet& packet = frame.packet;
    const Moment& now = passing.moment;
    Passings& passings = asks ? transfer.requests() : way.responses;
    const bool is_atomic_ack = packet.opcode == Opcode::atomic_acknowledge;
    if (passings.is_behind(packet.psn)) {
      Passing* const earlier = passings.find(packet.psn);
      if (earlier != nullptr &&
          way.doubles.is_copy(*earlier, passing, transfer.may_resend(*earlier, asks), copy_lag_))
        return false;
      way.counts.retransmitted +=
          service_of(packet.opcode) == Service::rc && !is_atomic_ack ? 1 : 0;
    }

    const bool was_idle = transfer.is_idle();
    bool recovers = transfer.is_recovering();
    bool is_new = false;
    if (asks) {
      is_new = transfer.take_request(packet, passing,
                                     way.opposite != nullptr ? way.opposite->responses : none_);
    } else {
      passings.note(passing);
      passings.settle(packet.psn - 1024);
      is_new = transfer.take_response(packet, now, passings);
    }
    if (packet.opcode == Opcode::read_request || is_atomic_ack) return true;

    ++payloads_;
    recovers = recovers || !is_new;
    if (is_new)
      (asks ? way.request_progress : way.response_progress)
          .add(now, packet.payload_bytes, frame.wire_bytes);
    const std::uint64_t cnps = way.opposite != nullptr ? way.opposite->cnps.count : 0;
    way.feedback.add(now, frame.wire_bytes, packet.is_marked(), cnps, clock_.resolution());
    std::optional<Intake::Trouble> trouble;
    if (recovers) trouble = Intake::Trouble::recovery;
    if (pauses_.paused_since(before + Duration(1))) trouble = Intake::Trouble::pause;
    if (cnps > 0 || packet.is_marked() || trouble == Intake::Trouble::pause)
      transfer.note_congestion();
    Intake& intake = way.destination_host->intake;
    intake.add(now, {is_new ? packet.payload_bytes : 0U, frame.wire_bytes, was_idle && !recovers,
                     trouble});
    peak_ = std::max(peak_, intake.peak());
    return true;
  }

  static void take_cnp(Way& way, const Packet& packet, const Moment& now) {
    Host& host = *way.source_host;
    host.clues.fact(Trait::receiver_cnp_dscp, Count{packet.traffic_class >> 2}, {}, now);
    if (way.opposite != nullptr) {
      const Signals& marks = way.opposite->feedback.marks();
      // A CNP that follows a NAK may be about the loss, and then heeds no interval.
      if (way.opposite->asked.last_nak().frame <= way.cnps.last.frame) {
        host.clues.delay(Trait::receiver_cnp_interval, way.cnps.last, now);
        if (way.cnps.count == 0) host.clues.delay(Trait::receiver_cnp_delay, marks.first, now);
      }
    }
    host.sends_cnps = true;
    host.intake.note_cnp(now);
    way.cnps.add(now);
    ++way.counts.cnps;
  }

  Analysis found_;
  CaptureClock clock_;
  Ways ways_;
  Exchanges exchanges_{ways_};
  PauseWatch pauses_;
  Passings none_;
  std::unordered_map<std::uint64_t, std::uint32_t> mirror_numbers_;
  std::optional<Duration> copy_lag_;
  Time last_roce_;
  std::uint64_t payloads_ = 0;
  Rate peak_;
};

Analyzer::Analyzer() : pass_(std::make_unique<Pass>()) {}
Analyzer::~Analyzer() = default;

void Analyzer::add(const CapturedFrame& frame) { pass_->add(frame); }
Analysis Analyzer::finish(const Reading& reading) { return pass_->finish(reading); }

Analysis analyze(const Words& paths, const FrameVisitor& also) {
  Analyzer analyzer;
  return analyzer.finish(read_captures(paths, [&](const CapturedFrame& frame) {
    analyzer.add(frame);
    if (also) also(frame);
  }));
}

}  // namespace rocelab::analysis
