#include <algorithm>

#include "workflows/scenario/event.hpp"

namespace rocelab {
namespace {

using Target = Event::Target;

void read_action(const Setting& table, Event& event) {
  using enum EventAction;
  event.action = table.require("action", "\"drop\"")
                     .one_of<EventAction>({{"drop", drop},
                                           {"mark", mark},
                                           {"corrupt", corrupt},
                                           {"delay", delay},
                                           {"duplicate", duplicate},
                                           {"reorder", reorder},
                                           {"nak", nak},
                                           {"rnr", rnr},
                                           {"cnp", cnp},
                                           {"pause", pause}});
  // Finds a key that only some actions take, and refuses it unless it `fits` this action.
  const auto only_for = [&](const char* key, bool fits, const char* actions) {
    std::optional<Setting> setting = table.find(key);
    if (setting && !fits) setting->refuse("is for {}; remove it", actions);
    return setting;
  };
  const bool takes_delay = event.action != drop && event.action != mark && event.action != corrupt;
  if (event.action == delay) table.require("delay", "\"5us\"");
  if (const auto time = only_for("delay", takes_delay, "actions other than drop, mark and corrupt"))
    event.delay = time->duration(Rule::min_delay, Reflexes::max_delay);

  constexpr std::uint8_t perftest_rnr_timer = 12;
  event.syndrome = event.action == rnr ? Aeth::rnr_nak | perftest_rnr_timer : Aeth::sequence_nak;
  if (const auto code = only_for("code", event.action == nak, "the action nak")) {
    // The choices are in the order of their NAK codes, 0 to 3.
    event.syndrome = static_cast<std::uint8_t>(
        Aeth::sequence_nak +
        code->choice({"sequence", "invalid-request", "access-error", "operational-error"}));
  }
  if (const auto timer = only_for("rnr_timer", event.action == rnr, "the action rnr"))
    event.syndrome = static_cast<std::uint8_t>(Aeth::rnr_nak | timer->integer(0, 31));
  event.length = 100us;
  if (const auto length = only_for("length", event.action == pause, "the action pause"))
    event.length = length->duration(100ns, Reflexes::max_delay);

  event.target = event.injects_nak() ? Target::request : Target::data;
  if (const auto on = table.find("on")) {
    using enum Event::Target;
    const auto target = on->one_of<Target>(
        {{"data", data}, {"request", request}, {"ack", ack}, {"nak", nak}, {"cnp", cnp}});
    if (event.injects_nak() && target != Target::data && target != Target::request)
      on->refuse("a NAK answers only a request; remove this key");
    if (!event.injects_nak()) event.target = target;
  }
}

void read_packet(const Setting& table, std::span<const Workload* const> qps, Event& event) {
  const Setting packet = table.require("packet", "5");
  if (event.target == Target::cnp)
    packet.refuse("a CNP has no PSN to select it by; use `nth`, `every`, `chance` or `at`");
  event.qp = event.qp.value_or(0);
  const Workload& workload = *qps[*event.qp];
  // Once the PSN wraps, it no longer identifies a single packet.
  const std::uint64_t count =
      std::min<std::uint64_t>(workload.messages * workload.packets_per_message(), Psn::modulus);
  event.packet =
      static_cast<std::uint32_t>(packet.integer(0, static_cast<std::int64_t>(count) - 1));
  table.read("round", event.nth, 1, Rule::largest_nth);
}

/// Reads the keys that say which of the matching packets the event fires on.
void read_trigger(const Setting& table, std::span<const Workload* const> qps, Event& event) {
  Words keys;
  for (const char* key : {"packet", "every", "nth", "chance", "at"}) {
    if (table.find(key)) keys.emplace_back(key);
  }
  if (keys.size() > 1)
    table.refuse("has both `{}` and `{}`; keep one way of choosing packets", keys[0], keys[1]);
  for (const auto& [key, needs] : {std::pair{"round", "packet"}, {"until", "at"}}) {
    if (const auto setting = table.find(key); setting && !table.find(needs))
      setting->refuse("goes with `{0}`; add that key, or remove this one", needs);
  }
  if (keys.empty() || keys[0] == "packet") read_packet(table, qps, event);
  for (const char* key : {"every", "nth"}) table.read(key, event.nth, 1, Rule::largest_nth);
  event.repeats = table.find("every") || table.find("chance") || table.find("until");
  if (const auto chance = table.find("chance")) {
    event.chance = chance->share();
    if (*event.chance < 1e-6)
      chance->refuse("is under one in a million; use a higher chance, or `every`");
  }
  if (const auto at = table.find("at")) event.at = at->duration();
  if (const auto until = table.find("until")) {
    event.until = until->duration();
    if (event.until <= event.at) until->refuse("is not after `at`; make it later");
  }
}

/// Checks that the event is meaningful on every QP that it can match.
void check_targets(const Setting& table, std::span<const Workload* const> qps, const Event& event) {
  const std::span<const Workload* const> targeted = event.qp ? qps.subspan(*event.qp, 1) : qps;
  for (const Workload* const workload : targeted) {
    if (event.selector(workload->verb) != event.selector(targeted.front()->verb))
      table.refuse(
          "would mean different kinds of packet in flows of different verbs; select one QP with "
          "`qp`");
    const bool needs_acks =
        event.injects_nak() || event.target == Target::ack || event.target == Target::nak;
    if (needs_acks && workload->service != Service::rc)
      table.refuse(
          "needs ACKs and NAKs, which only a reliable connection has; select an RC QP with `qp`");
  }
}

}  // namespace

Event::Selector Event::selector(Verb verb) const {
  const Selector request{needs_response(verb) ? PacketKind::request : PacketKind::data, true};
  const Selector answer{needs_response(verb) ? PacketKind::response : PacketKind::ack, false};
  switch (target) {
    case Target::data: return verb == Verb::read ? answer : request;
    case Target::request: return request;
    case Target::ack: return answer;
    case Target::nak: return {PacketKind::nak, false};
    case Target::cnp: break;
  }
  return {PacketKind::cnp, verb == Verb::read};
}

Event read_event(const Setting& table, std::span<const Workload* const> qps) {
  table.allow_only({"action", "on", "qp", "packet", "round", "every", "nth", "chance", "at",
                    "until", "delay", "code", "rnr_timer", "length"});
  Event event{.place = table.place()};
  read_action(table, event);
  table.read("qp", event.qp, 0, std::ssize(qps) - 1);
  if (qps.size() == 1) event.qp = 0;
  read_trigger(table, qps, event);
  if (event.is_unsolicited() && event.action == EventAction::cnp) event.qp = event.qp.value_or(0);
  check_targets(table, qps, event);
  return event;
}

}  // namespace rocelab
