// The software engine's sources of frames, and its way to the wire.

#include "port/soft/soft_port.hpp"
#include "wire/ethernet.hpp"
#include "wire/frame.hpp"

namespace rocelab {
namespace {

// Two cycles of the RTL, so that both engines call the same frames late.
constexpr Duration lateness_allowed{6206};

/// The ICRC's second byte, or its last if the frame is padded.
void corrupt(Frame& frame) { frame[frame.size() - 3] ^= 1; }

}  // namespace

Time SoftPort::due_of(Source source) const {
  switch (source) {
    case pause: {
      const bool congested = forwards_ && egress_->queue_.congested();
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

SoftPort::Outgoing SoftPort::take(Source source, Time now) {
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

SoftPort::Outgoing SoftPort::take_pause(Time now) {
  const Pausing pausing = forwarding_.pausing.value_or(Pausing());
  const bool congested = forwards_ && egress_->queue_.congested();
  pause_refresh_ = congested ? std::optional(now + pausing.refresh(rate())) : std::nullopt;
  return {.frame =
              build_pause(mac(), Pause::of(pausing.priorities, congested ? pausing.quanta : 0))};
}

SoftPort::Outgoing SoftPort::take_raw() {
  const Time due = due_of(raw);
  RawFrames& frames = raw_.front();
  raw_elapsed_ += frames.gap;
  if (--frames.count > 0) return {.frame = frames.frame, .due = due};
  raw_elapsed_ = 0;
  return {.frame = pop(raw_).frame, .due = due};
}

SoftPort::Outgoing SoftPort::take_forwarded(Time now) {
  const bool was_congested = queue_.congested();
  Parcel parcel = queue_.take(now);
  if (was_congested && !queue_.congested()) ingress_->set_timer();
  if (parcel.marked) mark_congested(parcel.frame);
  if (parcel.corrupted) corrupt(parcel.frame);
  return {{.forwarded = true, .marked = parcel.marked, .corrupted = parcel.corrupted},
          std::move(parcel.frame)};
}

Departure SoftPort::cnp_for(Qpn qp, Qpn peer_qp, Time at) const {
  const std::uint8_t traffic_class = reflexes().cnp_traffic_class;
  return {at,
          qp,
          priority_of(traffic_class),
          {.opcode = Opcode::cnp, .destination_qp = peer_qp, .traffic_class = traffic_class}};
}

SoftPort::Outgoing SoftPort::build(Departure departure, Time now) {
  departure.packet.migreq0 = quirks_.sends_migreq0 && !departure.packet.is_cnp();
  if (quirks_.cnp_with_nak && departure.packet.is_sequence_nak()) {
    answers_[cnps - acks].push_front(
        cnp_for(departure.connection, departure.packet.destination_qp, now));
  }
  Outgoing outgoing{
      .record = {.first_bit = now, .packet = departure.packet, .connection = departure.connection},
      .due = departure.eager ? std::nullopt : std::optional(departure.at)};
  Record& record = outgoing.record;
  const Rule* const rule = apply_rules(record);
  if (record.marked) {
    departure.packet.traffic_class |= ecn::congested;
    record.packet = departure.packet;
  }
  outgoing.frame = build_frame(entries_[index_of(departure.connection)].route, departure.packet,
                               departure.payload());
  if (record.corrupted) corrupt(outgoing.frame);
  if (rule == nullptr) return outgoing;

  Outgoing later{.frame = rule->answer, .due = now + rule->after};
  if (rule->action != Action::answer) {
    later.frame = outgoing.frame;
    later.record = {.packet = record.packet,
                    .connection = record.connection,
                    .marked = record.marked,
                    .corrupted = record.corrupted,
                    .copy = true};
  }
  hold(now + rule->after, std::move(later));
  return outgoing;
}

void SoftPort::transmit(Outgoing outgoing, Time now) {
  auto& [record, frame, due] = outgoing;
  record.length = frame.size();
  record.first_bit = now;
  record.last_bit = now + ethernet::first_to_last_bit(frame.size(), rate());
  record.late = due && now - *due > lateness_allowed;
  if (!record.withheld()) {
    wire_free_ = now + rate().time_of(ethernet::wire_bytes(frame.size()));
    link_.transmit(std::move(frame));
  }
  statistics_.count_sent(record, due);
  publish(record);
}

}  // namespace rocelab
