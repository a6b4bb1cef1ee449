// The transmit side of the software engine.

#include "engine/soft/soft_engine.hpp"
#include "wire/ethernet.hpp"
#include "wire/frame.hpp"

namespace rocelab {
namespace {

/// Flips a bit in the ICRC's second byte, or in its last if the frame is padded.
void corrupt(Frame& frame) { frame[frame.size() - 3] ^= 1; }

}  // namespace

Time SoftEngine::due_of(Source source) const {
  switch (source) {
    case pause: {
      const bool congested = is_forwarding_ && egress_->queue_.congested();
      // `pause_refresh_` is set while the peer is paused. If the peer is paused and the queue is
      // not congested, or the reverse, a resume or pause frame is due at once (time zero).
      return congested == pause_refresh_.has_value() ? pause_refresh_.value_or(end_of_time)
                                                     : Time();
    }
    case held: return released_.empty() ? end_of_time : Time();
    case raw: return raw_.empty() ? end_of_time : raw_.front().start + from_fine(raw_elapsed_);
    case forwarded: return queue_.next_due(pauses_);
    case reads: return reads_.next_due(pauses_);
    case trains: return trains_.next_due(pauses_);
    default: return pauses_.head_time_of(answers_[source - acks]);
  }
}

SoftEngine::Outgoing SoftEngine::take(Source source, Time now) {
  switch (source) {
    case pause: return take_pause(now);
    case held: return pop(released_);
    case raw: return take_raw();
    case forwarded: return take_forwarded(now);
    case reads: return build(reads_.take(), now);
    case trains: return build(trains_.take(now, pauses_), now);
    default: return build(pop(answers_[source - acks]), now);
  }
}

SoftEngine::Outgoing SoftEngine::take_pause(Time now) {
  const Pausing pausing = forwarding_.pausing.value_or(Pausing());
  const bool congested = is_forwarding_ && egress_->queue_.congested();
  pause_refresh_ = congested ? std::optional(now + pausing.refresh(setup_.rate)) : std::nullopt;
  return {.frame =
              build_pause(setup_.mac, Pause::of(pausing.priorities, congested ? pausing.quanta : 0),
                          workspace_.take())};
}

SoftEngine::Outgoing SoftEngine::take_raw() {
  const Time due = due_of(raw);
  RawFrames& frames = raw_.front();
  raw_elapsed_ += frames.gap;
  if (--frames.count > 0) return {.frame = workspace_.copy_of(frames.frame), .due = due};
  raw_elapsed_ = 0;
  return {.frame = pop(raw_).frame, .due = due};
}

SoftEngine::Outgoing SoftEngine::take_forwarded(Time now) {
  const bool was_congested = queue_.congested();
  ForwardedFrame transit = queue_.take(now);
  if (was_congested && !queue_.congested()) ingress_->backend_.wake();
  if (transit.marked) mark_congested(transit.frame);
  if (transit.corrupted) corrupt(transit.frame);
  return {{.forwarded = true, .marked = transit.marked, .corrupted = transit.corrupted},
          std::move(transit.frame)};
}

Departure SoftEngine::cnp_for(Qpn qp, Qpn peer_qp, Time at) const {
  const std::uint8_t traffic_class = reflexes_.cnp_traffic_class;
  return {at,
          qp,
          priority_of(traffic_class),
          {.opcode = Opcode::cnp, .destination_qp = peer_qp, .traffic_class = traffic_class}};
}

SoftEngine::Outgoing SoftEngine::build(Departure departure, Time now) {
  if (hooks_.on_departure) hooks_.on_departure(departure.packet);
  if (hooks_.is_followed_by_cnp && hooks_.is_followed_by_cnp(departure.packet)) {
    answers_[cnps - acks].push_front(
        cnp_for(departure.connection, departure.packet.destination_qp, now));
  }
  Outgoing outgoing{
      .record = {.first_bit = now, .packet = departure.packet, .connection = departure.connection},
      .due = departure.unscheduled ? std::nullopt : std::optional(departure.at)};
  Record& record = outgoing.record;
  const Rule* const rule = apply_rules(record);
  if (record.marked) {
    departure.packet.traffic_class |= ecn::congested;
    record.packet = departure.packet;
  }
  if (departure.frame_template != nullptr && rule == nullptr && !record.marked &&
      !record.corrupted) {
    outgoing.frame_template = departure.frame_template;
    return outgoing;
  }
  const QpEntry& entry = entries_[Port::index_of(departure.connection)];
  const bool blank = setup_.blank_payloads && !departure.message;
  outgoing.frame = build_frame(entry.responder.connection().route, departure.packet,
                               blank ? blank_payload() : departure.payload(), workspace_.take());
  if (record.corrupted) corrupt(outgoing.frame);
  if (rule == nullptr) return outgoing;

  const bool is_answer = rule->action == Action::answer;
  Outgoing follow_up{.frame = workspace_.copy_of(is_answer ? rule->answer : outgoing.frame),
                     .due = now + rule->after};
  if (!is_answer) {
    follow_up.record = {.packet = record.packet,
                        .connection = record.connection,
                        .marked = record.marked,
                        .corrupted = record.corrupted,
                        .copy = true};
  }
  hold(now + rule->after, std::move(follow_up));
  return outgoing;
}

void SoftEngine::transmit(Outgoing outgoing, Time now) {
  auto& [record, frame, due, frame_template] = outgoing;
  record.length = frame_template != nullptr ? frame_template->length() : frame.size();
  record.first_bit = now;
  record.last_bit = now + ethernet::first_to_last_bit(record.length, setup_.rate);
  record.late = due && now - *due > lateness_allowed;
  if (!record.withheld()) {
    wire_free_ = now + setup_.rate.time_of(ethernet::wire_bytes(record.length));
    if (frame_template != nullptr && record.packet) {
      const PrebuiltFrame prebuilt{
          .frame_template = frame_template,
          .word = FrameTemplate::word_of(record.packet->psn, record.packet->ack_request),
          .first_bit = now};
      backend_.transmit_prebuilt({&prebuilt, 1});
    } else {
      backend_.transmit(frame, now);
    }
  }
  workspace_.give_back(std::move(frame));
  statistics_.count_sent(record, due);
  publish(record);
}

std::span<const PrebuiltFrame> SoftEngine::send_burst(Time now, Time latest, bool gapless) {
  if (!setup_.blank_payloads || has_rules(Path::sent)) return {};
  Time next_other_work = next_change();
  // `trains` is the last Source, so this covers all the others.
  for (unsigned source = 0; source < trains; ++source)
    next_other_work = std::min(next_other_work, due_of(static_cast<Source>(source)));
  const auto [frames, wire_free] = trains_.take_prebuilt(
      burst_, {std::max(now, wire_free_), std::min(latest, next_other_work - Duration(1)), gapless},
      pauses_);
  if (frames.empty()) return {};
  wire_free_ = wire_free;
  backend_.transmit_prebuilt(frames);
  statistics_.count_sent(frames);
  if (!recording_.sent.has(PacketKind::data)) return frames;
  for (const PrebuiltFrame& frame : frames) {
    const std::size_t length = frame.frame_template->length();
    Record record{.first_bit = frame.first_bit,
                  .last_bit = frame.first_bit + ethernet::first_to_last_bit(length, setup_.rate),
                  .length = length,
                  .packet = trains_.packet_of(frame),
                  .connection = frame.connection,
                  .late = frame.first_bit - frame.due > lateness_allowed};
    publish(record);
  }
  return frames;
}

}  // namespace rocelab
