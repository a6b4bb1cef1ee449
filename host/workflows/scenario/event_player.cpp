#include "workflows/scenario/event_player.hpp"

#include <cmath>
#include <numeric>
#include <set>

#include "wire/frame.hpp"

namespace rocelab {
namespace {

// The delay with which a reference receiver sends its NAKs and CNPs.
constexpr Duration default_reply_delay = 2us;

Duration quantum_of(const Port& port) { return port.rate().time_of(Pause::quantum_bytes); }
/// The time from which a rule's delay counts: a sent frame's first bit, or a received one's last.
Time time_of(const Record& record) { return record.sent() ? record.first_bit : record.last_bit; }

/// Whether the record's flags confirm that the engine applied the rule's action.
bool shows_action(const Record& record, const Rule& rule) {
  switch (rule.action) {
    case Action::drop: return record.dropped;
    case Action::mark: return record.marked;
    case Action::corrupt: return record.corrupted;
    default: return record.follow_up == rule.follow_up();
  }
}

/// The engine's action for an event. When the tester is in line, a NAKed packet is still forwarded.
/// Otherwise the real receiver would see a gap and send a second NAK.
Action action_of(EventAction action, Path path) {
  switch (action) {
    case EventAction::drop: return Action::drop;
    case EventAction::mark: return Action::mark;
    case EventAction::corrupt: return Action::corrupt;
    case EventAction::delay:
    case EventAction::reorder: return Action::delay;
    case EventAction::duplicate: return Action::duplicate;
    case EventAction::nak: return path == Path::received ? Action::refuse : Action::answer;
    case EventAction::rnr: return Action::refuse;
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
      injected_(wiring.qp_pairs().size()),
      timer_(rig.loop(), [this] { run_schedule(); }) {
  for (const QpPair& qp_pair : wiring.qp_pairs()) next_psns_.push_back(qp_pair.sender.first_psn);
  // Arm the events with a `chance` first, since only a Port's first rules may be random.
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
    states_[index].too_early = origin + *event.at < rig_.loop().now() + rig_.round_trip();
    event.is_unsolicited() ? send_unsolicited(index, origin + *event.at) : arm(index, origin);
  }
}

std::vector<std::size_t> EventPlayer::qps_of(const Event& event) const {
  if (event.qp) return {*event.qp};
  std::vector<std::size_t> all(wiring_.qp_pairs().size());
  std::iota(all.begin(), all.end(), 0);
  return all;
}

Event::Selector EventPlayer::selector_of(const Event& event) const {
  return event.selector(wiring_.qp_pairs()[event.qp.value_or(0)].stream->workload.verb);
}

void EventPlayer::arm(std::size_t index, Time origin) {
  const Event& event = events_[index];
  std::set<Port*> ports;
  for (const std::size_t qp : qps_of(event)) {
    const Wiring::RuleSite rule_site = wiring_.rule_site(qp, selector_of(event).forward);
    if (!ports.insert(rule_site.port).second) continue;
    const Rule rule = rule_for(event, rule_site, origin);
    // Action::answer does nothing but send its frame, so without a frame the engine needs no rule.
    const bool has_frame = !rule.answer.empty();
    const bool has_rule = has_frame || rule.action != Action::answer;
    if (has_rule) rule_site.port->add_rule(rule);
    armed_.push_back({index, rule_site.port, RuleCounter(rule), has_rule, has_frame});
  }
}

Rule EventPlayer::rule_for(const Event& event, const Wiring::RuleSite& rule_site, Time origin) {
  Rule rule{
      .path = rule_site.path,
      .kind = selector_of(event).kind,
      .nth = event.nth,
      .repeats = event.repeats,
      .action = action_of(event.action, rule_site.path),
      .after = event.delay.value_or(event.injects_frame()                  ? default_reply_delay
                                    : event.action == EventAction::reorder ? reorder_delay(event)
                                                                           : Rule::min_delay)};
  if (event.qp) rule.qp = rule_site.qp;
  if (event.qp && event.packet)
    rule.psn = wiring_.qp_pairs()[*event.qp].sender.first_psn + *event.packet;
  if (event.chance && *event.chance < 1) {
    // A rule with a 24-bit seed fires with probability nth / 2^24. Psn serves as a 24-bit number.
    rule.nth = std::min(static_cast<std::uint32_t>(std::lround(*event.chance * Psn::modulus)),
                        Rule::largest_nth);
    rule.seed = Psn(random_.next()).value();
  }
  if (event.at) rule.from = origin + *event.at;
  if (event.until) rule.until = origin + *event.until;

  // Give the rule its frame if that can be built in advance. Otherwise `handle_hit` builds it.
  if (event.action == EventAction::pause) {
    rule.answer = pause_frame(event, *rule_site.port, event.length);
  } else if (event.qp && (event.action == EventAction::cnp ||
                          (event.injects_nak() && rule.psn && !may_follow_gap(event)))) {
    rule.answer = reply_frame(event, *event.qp, rule.psn.value_or(Psn()));
  }
  return rule;
}

/// Whether another event may have removed or delayed an earlier packet of this event's QP. The PSN
/// of a NAK is then not known in advance.
bool EventPlayer::may_follow_gap(const Event& event) const {
  using enum EventAction;
  return std::ranges::any_of(events_, [&](const Event& other) {
    // `harmless` events remove and delay nothing. `elsewhere` is another QP, or a later packet.
    const bool harmless =
        other.action == mark || other.action == duplicate || other.injects_cnp_or_pause();
    const bool elsewhere = (other.qp && other.qp != event.qp) || other.packet > event.packet;
    return &other != &event && !harmless && !elsewhere && selector_of(other) == selector_of(event);
  });
}

/// The default hold time of a reorder event: 1.5 times the expected gap to the next matching
/// packet.
Duration EventPlayer::reorder_delay(const Event& event) const {
  if (rig_.capabilities().software_driven) return 50ms;
  Duration longest{};
  for (const std::size_t qp : qps_of(event)) {
    const Stream& stream = *wiring_.qp_pairs()[qp].stream;
    const TrainShape shape = stream.workload.payload_shape(stream.line_rate);
    Duration gap = from_fine(shape.gap_after(/*position=*/0));
    // Unpaced QPs take turns on the link.
    if (!shape.paced()) gap *= std::ssize(wiring_.qp_pairs());
    // A data packet is followed by another after one gap. Other kinds may come only once per
    // message. A default Event selects the data packets.
    const bool per_packet = selector_of(event) == Event{}.selector(stream.workload.verb);
    longest = std::max(
        longest, std::min<Duration>(gap, 1s) * (per_packet ? 1 : shape.packets_per_message()));
  }
  return std::clamp<Duration>(longest * 3 / 2, Rule::min_delay, Reflexes::max_delay);
}

void EventPlayer::send_unsolicited(std::size_t index, Time at) {
  const Event& event = events_[index];
  std::set<Port*> ports;
  for (const std::size_t qp : qps_of(event)) {
    Port& port = *wiring_.rule_site(qp, selector_of(event).forward).port;
    if (!ports.insert(&port).second) continue;
    schedule_for(at, [this, &event, &port, index, qp, at] {
      const bool pause = event.action == EventAction::pause;
      port.send(pause ? pause_frame(event, port, event.length) : reply_frame(event, qp, Psn()), at);
      if (pause) renew_pause(event, port, at, at + event.length);
      count_hit(index, at, event.qp, std::nullopt);
    });
  }
}

void EventPlayer::take(const Observation& observed) {
  const Record& record = observed.record;
  for (ArmedEvent& armed : armed_) {
    if (armed.port != observed.port) continue;
    const bool fired = fires(armed, record);
    if (!observed.qp || !record.packet || record.copy || record.kind() != armed.counter.rule().kind)
      continue;
    // A packet that passes overtakes the packets of its QP that a reorder event still holds, and
    // each of those is a hit. Held packets whose delay has run out are forgotten.
    if (!fired && observed.passed()) {
      std::erase_if(armed.held, [&](const Held& held) {
        const bool still_held = time_of(record) < held.until;
        if (still_held && held.qp == observed.qp)
          count_hit(armed.event, held.since, held.qp, held.psn);
        return !still_held || held.qp == observed.qp;
      });
    }
    if (fired) handle_hit(armed, observed, *observed.qp);
  }
  // Track the PSN that the responder expects, for the NAKs that the host builds.
  if (observed.port == nullptr || !observed.qp || !observed.forward || !record.packet) return;
  Psn& expected = next_psns_[*observed.qp];
  if (record.packet->is_from_requester() && record.packet->psn == expected && observed.passed())
    expected =
        expected + psns_of(*record.packet, wiring_.qp_pairs()[*observed.qp].stream->workload.mtu);
}

/// Whether the event fired on this record. The engine's flag in the record must agree, so that a
/// hit reflects what happened rather than what was planned.
bool EventPlayer::fires(ArmedEvent& armed, const Record& record) const {
  const Rule& rule = armed.counter.rule();
  if (!armed.has_rule) return armed.counter.fires_on(record);
  if (!events_[armed.event].at || armed.port->resolution() == Duration::zero())
    return armed.counter.fires_on(record) && shows_action(record, rule);
  // The RTL applies a rule before it knows the frame's exact departure time, so allow some slack at
  // both ends of the window.
  constexpr Duration early_slack = 50ns;
  constexpr Duration late_slack = 5us;
  const Time time = time_of(record);
  const bool has_fired =
      !rule.repeats && (states_[armed.event].result.hits > 0 || !armed.held.empty());
  return !has_fired && time + early_slack >= rule.from && time - late_slack < rule.until &&
         armed.counter.matches(record) && shows_action(record, rule);
}

void EventPlayer::handle_hit(ArmedEvent& armed, const Observation& observed, std::size_t qp) {
  const Event& event = events_[armed.event];
  const Time time = time_of(observed.record);
  // When the delayed packet or the injected frame is to leave.
  const Time due = time + armed.counter.rule().after;
  Psn psn = observed.record.packet.value_or(Packet()).psn;
  if (event.action == EventAction::reorder) {
    std::erase_if(armed.held, [&](const Held& held) { return held.until <= time; });
    armed.held.push_back({qp, psn, time, due});
    return;
  }
  count_hit(armed.event, time, qp, psn);
  Port& port = *armed.port;
  if (event.action == EventAction::pause) renew_pause(event, port, due, due + event.length);
  if (!event.injects_frame() || armed.has_frame) return;
  // A NAK implicitly acknowledges every earlier PSN, so it must not name a PSN beyond a gap.
  if (psn.distance_from(next_psns_[qp]) > 0) psn = next_psns_[qp];
  schedule_for(due, [&port, due, frame = reply_frame(event, qp, psn)] { port.send(frame, due); });
}

void EventPlayer::count_hit(std::size_t index, Time time, std::optional<std::size_t> qp,
                            std::optional<Psn> psn) {
  if (const Event& event = events_[index]; qp) {
    Traffic& injected = injected_[*qp];
    injected.cnps += event.action == EventAction::cnp ? 1 : 0;
    if (event.injects_nak())
      ++(event.action == EventAction::rnr  ? injected.rnr_naks
         : Aeth{event.syndrome}.is_fatal() ? injected.fatal_naks
                                           : injected.sequence_naks);
  }
  EventState& state = states_[index];
  if (state.result.hits++ > 0) return;
  state.first_hit = time;
  state.result.qp = qp;
  state.result.psn = psn;
}

Frame EventPlayer::reply_frame(const Event& event, std::size_t qp, Psn psn) const {
  const QpPair& qp_pair = wiring_.qp_pairs()[qp];
  const Connection connection = wiring_.headers_for(qp, !selector_of(event).forward);
  Packet packet{.opcode = Opcode::cnp, .destination_qp = connection.peer_qp};
  if (event.injects_nak()) {
    const auto packets_before = (psn - qp_pair.sender.first_psn.value()).value();
    packet.opcode = Opcode::acknowledge;
    packet.psn = psn;
    packet.traffic_class = connection.traffic_class;
    // The AETH's MSN is the number of whole messages before the NAKed PSN.
    packet.aeth = {event.syndrome, packets_before / qp_pair.stream->workload.packets_per_message()};
  } else if (const std::optional<std::uint8_t> dscp = rig_.capabilities().dscp) {
    packet.traffic_class = ecn_capable_class(*dscp);
  } else {
    packet.traffic_class = wiring_.rule_site(qp, true).port->reflexes().cnp_traffic_class;
  }
  return build_frame(connection.route, packet);
}

Frame EventPlayer::pause_frame(const Event& event, const Port& port, Duration length) const {
  Priorities priorities = 0;
  for (const std::size_t qp : qps_of(event))
    priorities |= only(priority_of(wiring_.qp_pairs()[qp].stream->workload.traffic_class));
  // Round up to whole quanta.
  const std::int64_t quanta = (length + quantum_of(port) - Duration(1)) / quantum_of(port);
  constexpr Mac fallback_mac{0x0200'0000'00fc};
  return build_pause(port.mac() == Mac{} ? fallback_mac : port.mac(),
                     Pause::of(priorities, static_cast<std::uint16_t>(
                                               std::min<std::int64_t>(quanta, Pause::max_quanta))));
}

/// Keeps a pause going until `end`. One pause frame lasts at most 65,535 quanta, so a new one is
/// sent whenever half of that time has passed.
void EventPlayer::renew_pause(const Event& event, Port& port, Time last_sent, Time end) {
  const Duration longest = Pause::max_quanta * quantum_of(port);
  if (end - last_sent <= longest) return;
  const Time next = last_sent + longest / 2;
  schedule_for(next, [this, &event, &port, next, end] {
    port.send(pause_frame(event, port, end - next), next);
    renew_pause(event, port, next, end);
  });
}

void EventPlayer::schedule_for(Time time, std::function<void()> action) {
  schedule_.emplace(time - rig_.round_trip(), std::move(action));
  timer_.set(schedule_.begin()->first);
}

void EventPlayer::run_schedule() {
  while (!schedule_.empty() && schedule_.begin()->first <= rig_.loop().now())
    schedule_.extract(schedule_.begin()).mapped()();
  if (!schedule_.empty()) timer_.set(schedule_.begin()->first);
}

std::vector<EventResult> EventPlayer::results(std::optional<Time> first_frame) const {
  std::vector<EventResult> results;
  results.reserve(states_.size());
  for (const EventState& state : states_)
    results.emplace_back(state.result).time =
        state.first_hit - first_frame.value_or(state.first_hit);
  return results;
}

Words EventPlayer::problems() const {
  Words lines;
  for (std::size_t index = 0; index < events_.size(); ++index) {
    const Event& event = events_[index];
    if (states_[index].too_early) {
      lines.push_back(fmt::format(
          "{}: is earlier than the host can learn that a real sender has started; use {} or more",
          event.place, to_text(2 * rig_.round_trip())));
    } else if (states_[index].result.hits == 0) {
      lines.push_back(event.place +
                      (event.is_unsolicited() ? ": the run ended before its time"
                       : event.action == EventAction::reorder
                           ? ": no packet matched, or none overtook it; try a longer `delay`"
                           : ": no packet matched this event"));
    }
  }
  return lines;
}

}  // namespace rocelab
