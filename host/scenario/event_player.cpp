#include "scenario/event_player.hpp"

#include <cmath>
#include <numeric>
#include <set>

#include "wire/frame.hpp"

namespace rocelab {
namespace {

using Deed = Event::Deed;

// That of a reference receiver's NAKs and CNPs.
constexpr Duration usual_answer_delay = 2us;

Duration quantum_of(const Port& port) { return port.rate().time_of(Pause::quantum_bytes); }
Time time_of(const Record& record) { return record.sent() ? record.first_bit : record.last_bit; }

bool shows(const Record& record, const Rule& rule) {
  switch (rule.action) {
    case Action::drop: return record.dropped;
    case Action::mark: return record.marked;
    case Action::corrupt: return record.corrupted;
    default: return record.sequel == rule.sequel();
  }
}

/// In line, a NAK lets its packet pass: the receiver would otherwise send a second.
Action action_of(Deed deed, Path path) {
  switch (deed) {
    case Deed::drop: return Action::drop;
    case Deed::mark: return Action::mark;
    case Deed::corrupt: return Action::corrupt;
    case Deed::delay:
    case Deed::reorder: return Action::delay;
    case Deed::duplicate: return Action::duplicate;
    case Deed::nak: return path == Path::received ? Action::refuse : Action::answer;
    case Deed::rnr: return Action::refuse;
    default: return Action::answer;
  }
}

}  // namespace

EventPlayer::EventPlayer(const std::vector<Event>& events, Rig& rig, const Wiring& wiring,
                         std::uint64_t seed)
    : events_(events),
      rig_(rig),
      wiring_(wiring),
      random_(seed),
      states_(events.size()),
      forged_(wiring.circuits().size()),
      timer_(rig.loop(), [this] { run_agenda(); }) {
  for (const Circuit& circuit : wiring.circuits()) expected_.push_back(circuit.sender.first_psn);
  for (const bool by_chance : {true, false}) {
    for (std::size_t index = 0; index < events.size(); ++index) {
      if (!events[index].at && events[index].chance.has_value() == by_chance) arm(index, Time());
    }
  }
}

void EventPlayer::begin(Time origin) {
  for (std::size_t index = 0; index < events_.size(); ++index) {
    const Event& event = events_[index];
    if (!event.at) continue;
    states_[index].too_soon = origin + *event.at < rig_.loop().now() + rig_.round_trip();
    event.unprompted() ? send_unprompted(index, origin + *event.at) : arm(index, origin);
  }
}

std::vector<std::size_t> EventPlayer::qps_of(const Event& event) const {
  if (event.qp) return {*event.qp};
  std::vector<std::size_t> all(wiring_.circuits().size());
  std::iota(all.begin(), all.end(), 0);
  return all;
}

Event::Aim EventPlayer::aim_of(const Event& event) const {
  return event.aim(wiring_.circuits()[event.qp.value_or(0)].stream->workload.verb);
}

void EventPlayer::arm(std::size_t index, Time origin) {
  const Event& event = events_[index];
  std::set<Port*> armed;
  for (const std::size_t qp : qps_of(event)) {
    const Wiring::Passage passage = wiring_.passage(qp, aim_of(event).forward);
    if (!armed.insert(passage.port).second) continue;
    const Rule rule = rule_for(event, passage, origin);
    const bool answered = !rule.answer.empty();
    const bool ruled = answered || rule.action != Action::answer;
    if (ruled) passage.port->add_rule(rule);
    posts_.push_back({index, passage.port, RuleCounter(rule), ruled, answered});
  }
}

Rule EventPlayer::rule_for(const Event& event, const Wiring::Passage& passage, Time origin) {
  Rule rule{
      .path = passage.path,
      .kind = aim_of(event).kind,
      .nth = event.nth,
      .repeats = event.repeats,
      .action = action_of(event.deed, passage.path),
      .after = event.delay.value_or(event.answers()               ? usual_answer_delay
                                    : event.deed == Deed::reorder ? time_to_be_overtaken(event)
                                                                  : Rule::soonest)};
  if (event.qp) rule.qp = passage.qp;
  if (event.qp && event.packet)
    rule.psn = wiring_.circuits()[*event.qp].sender.first_psn + *event.packet;
  if (event.chance && *event.chance < 1) {
    rule.nth = std::min(static_cast<std::uint32_t>(std::lround(*event.chance * Psn::modulus)),
                        Rule::largest_nth);
    rule.seed = Psn(random_.next()).value();
  }
  if (event.at) rule.from = origin + *event.at;
  if (event.until) rule.until = origin + *event.until;

  if (event.deed == Deed::pause) {
    rule.answer = pause_frame(event, *passage.port, event.length);
  } else if (event.qp &&
             (event.deed == Deed::cnp || (event.naks() && rule.psn && !may_be_in_gap(event)))) {
    rule.answer = answer_for(event, *event.qp, rule.psn.value_or(Psn()));
  }
  return rule;
}

/// Whether another event may have kept an earlier packet of its QP from coming.
bool EventPlayer::may_be_in_gap(const Event& event) const {
  return std::ranges::any_of(events_, [&](const Event& other) {
    const bool harmless =
        other.deed == Deed::mark || other.deed == Deed::duplicate || other.deed >= Deed::cnp;
    const bool elsewhere = (other.qp && other.qp != event.qp) || other.packet > event.packet;
    return &other != &event && !harmless && !elsewhere && aim_of(other) == aim_of(event);
  });
}

/// Half as long again as the next such packet should take to come.
Duration EventPlayer::time_to_be_overtaken(const Event& event) const {
  if (rig_.live()) return 50ms;
  Duration longest{};
  for (const std::size_t qp : qps_of(event)) {
    const Stream& stream = *wiring_.circuits()[qp].stream;
    const TrainShape shape = stream.workload.payload_shape(stream.line_rate);
    Duration gap = from_fine(shape.gap_after(0));
    if (!shape.paced()) gap *= std::ssize(wiring_.circuits());
    const bool per_packet = aim_of(event) == Event{}.aim(stream.workload.verb);
    longest = std::max(
        longest, std::min<Duration>(gap, 1s) * (per_packet ? 1 : shape.packets_per_message()));
  }
  return std::clamp<Duration>(longest * 3 / 2, Rule::soonest, Reflexes::longest);
}

void EventPlayer::send_unprompted(std::size_t index, Time at) {
  const Event& event = events_[index];
  std::set<Port*> served;
  for (const std::size_t qp : qps_of(event)) {
    Port& port = *wiring_.passage(qp, aim_of(event).forward).port;
    if (!served.insert(&port).second) continue;
    ahead_of(at, [this, &event, &port, index, qp, at] {
      const bool pause = event.deed == Deed::pause;
      port.send(pause ? pause_frame(event, port, event.length) : answer_for(event, qp, Psn()), at);
      if (pause) renew_pause(event, port, at, at + event.length);
      count_hit(index, at, event.qp, std::nullopt);
    });
  }
}

void EventPlayer::take(const Sighting& sighting) {
  const Record& record = sighting.record;
  for (Post& post : posts_) {
    if (post.port != sighting.port) continue;
    const bool fired = fires(post, record);
    if (!sighting.qp || !record.packet || record.copy || record.kind() != post.counter.rule().kind)
      continue;
    if (!fired && sighting.passed()) {
      std::erase_if(post.held, [&](const Held& held) {
        const bool in_time = time_of(record) < held.until;
        if (in_time && held.qp == sighting.qp) count_hit(post.event, held.since, held.qp, held.psn);
        return !in_time || held.qp == sighting.qp;
      });
    }
    if (fired) act(post, sighting, *sighting.qp);
  }
  if (sighting.port == nullptr || !sighting.qp || !sighting.forward || !record.packet) return;
  Psn& expected = expected_[*sighting.qp];
  if (record.packet->asks() && record.packet->psn == expected && sighting.passed())
    expected =
        expected + psns_of(*record.packet, wiring_.circuits()[*sighting.qp].stream->workload.mtu);
}

/// The engine's own flag must agree, so a hit is what happened and not what was planned.
bool EventPlayer::fires(Post& post, const Record& record) const {
  const Rule& rule = post.counter.rule();
  if (!post.ruled) return post.counter.fires_on(record);
  if (!events_[post.event].at || post.port->resolution() == Duration::zero())
    return post.counter.fires_on(record) && shows(record, rule);
  // The RTL decides on a frame before it knows to the cycle when that will leave.
  constexpr Duration early = 50ns;
  constexpr Duration late = 5us;
  const Time time = time_of(record);
  const bool spent = !rule.repeats && (states_[post.event].result.hits > 0 || !post.held.empty());
  return !spent && time + early >= rule.from && time - late < rule.until &&
         post.counter.matches(record) && shows(record, rule);
}

void EventPlayer::act(Post& post, const Sighting& sighting, std::size_t qp) {
  const Event& event = events_[post.event];
  const Time time = time_of(sighting.record);
  const Time later = time + post.counter.rule().after;
  Psn psn = sighting.record.packet.value_or(Packet()).psn;
  if (event.deed == Deed::reorder) {
    std::erase_if(post.held, [&](const Held& held) { return held.until <= time; });
    post.held.push_back({qp, psn, time, later});
    return;
  }
  count_hit(post.event, time, qp, psn);
  Port& port = *post.port;
  if (event.deed == Deed::pause) renew_pause(event, port, later, later + event.length);
  if (!event.answers() || post.answered) return;
  // A NAK acknowledges all before its PSN, so it must not pass over a gap.
  if (psn.distance_from(expected_[qp]) > 0) psn = expected_[qp];
  ahead_of(later, [&port, later, frame = answer_for(event, qp, psn)] { port.send(frame, later); });
}

void EventPlayer::count_hit(std::size_t index, Time time, std::optional<std::size_t> qp,
                            std::optional<Psn> psn) {
  if (const Event& event = events_[index]; qp) {
    Traffic& forged = forged_[*qp];
    forged.cnps += event.deed == Deed::cnp ? 1 : 0;
    if (event.naks())
      ++(event.deed == Deed::rnr           ? forged.rnr_naks
         : Aeth{event.syndrome}.is_fatal() ? forged.fatal_naks
                                           : forged.sequence_naks);
  }
  State& state = states_[index];
  if (state.result.hits++ > 0) return;
  state.first_hit = time;
  state.result.qp = qp;
  state.result.psn = psn;
}

Frame EventPlayer::answer_for(const Event& event, std::size_t qp, Psn psn) const {
  const Circuit& circuit = wiring_.circuits()[qp];
  const Connection connection = wiring_.forged(qp, !aim_of(event).forward);
  Packet packet{.opcode = Opcode::cnp, .destination_qp = connection.peer_qp};
  if (event.naks()) {
    const auto packets_before = (psn - circuit.sender.first_psn.value()).value();
    packet.opcode = Opcode::acknowledge;
    packet.psn = psn;
    packet.traffic_class = connection.traffic_class;
    packet.aeth = {event.syndrome, packets_before / circuit.stream->workload.packets_per_message()};
  } else if (const std::optional<std::uint8_t> dscp = rig_.network().dscp) {
    packet.traffic_class = ecn_capable_class(*dscp);
  } else {
    packet.traffic_class = wiring_.passage(qp, true).port->reflexes().cnp_traffic_class;
  }
  return build_frame(connection.route, packet);
}

Frame EventPlayer::pause_frame(const Event& event, const Port& port, Duration length) const {
  Priorities priorities = 0;
  for (const std::size_t qp : qps_of(event))
    priorities |= only(priority_of(wiring_.circuits()[qp].stream->workload.traffic_class));
  const std::int64_t quanta = (length + quantum_of(port) - Duration(1)) / quantum_of(port);
  constexpr Mac splice{0x0200'0000'00fc};
  return build_pause(port.mac() == Mac{} ? splice : port.mac(),
                     Pause::of(priorities, static_cast<std::uint16_t>(std::min<std::int64_t>(
                                               quanta, Pause::most_quanta))));
}

void EventPlayer::renew_pause(const Event& event, Port& port, Time sent, Time end) {
  const Duration longest = Pause::most_quanta * quantum_of(port);
  if (end - sent <= longest) return;
  const Time next = sent + longest / 2;
  ahead_of(next, [this, &event, &port, next, end] {
    port.send(pause_frame(event, port, end - next), next);
    renew_pause(event, port, next, end);
  });
}

void EventPlayer::ahead_of(Time time, std::function<void()> action) {
  agenda_.emplace(time - rig_.round_trip(), std::move(action));
  timer_.set(agenda_.begin()->first);
}

void EventPlayer::run_agenda() {
  while (!agenda_.empty() && agenda_.begin()->first <= rig_.loop().now())
    agenda_.extract(agenda_.begin()).mapped()();
  if (!agenda_.empty()) timer_.set(agenda_.begin()->first);
}

std::vector<EventResult> EventPlayer::results(std::optional<Time> first_frame) const {
  std::vector<EventResult> results;
  results.reserve(states_.size());
  for (const State& state : states_)
    results.emplace_back(state.result).time =
        state.first_hit - first_frame.value_or(state.first_hit);
  return results;
}

Words EventPlayer::problems() const {
  Words lines;
  for (std::size_t index = 0; index < events_.size(); ++index) {
    const Event& event = events_[index];
    if (states_[index].too_soon) {
      lines.push_back(fmt::format(
          "{}: the host learns of a real sender's start too late for this; put it {} or more in",
          event.place, to_text(2 * rig_.round_trip())));
    } else if (states_[index].result.hits == 0) {
      lines.push_back(event.place +
                      (event.unprompted() ? ": the run was over before its time"
                       : event.deed == Deed::reorder
                           ? ": its packet never came, or none overtook it; try a longer delay"
                           : ": its packet never came"));
    }
  }
  return lines;
}

}  // namespace rocelab
