#include <algorithm>

#include "scenario/event.hpp"

namespace rocelab {
namespace {

using Deed = Event::Deed;
using Target = Event::Target;

void read_deed(const Setting& table, Event& event) {
  event.deed = static_cast<Deed>(table.require("action", "\"drop\"")
                                     .choice({"drop", "mark", "corrupt", "delay", "duplicate",
                                              "reorder", "nak", "rnr", "cnp", "pause"}));
  const auto only_for = [&](const char* key, bool fits, const char* deeds) {
    std::optional<Setting> setting = table.find(key);
    if (setting && !fits) setting->refuse("is for {}; remove it", deeds);
    return setting;
  };
  if (event.deed == Deed::delay) table.require("delay", "\"5us\"");
  if (const auto delay = only_for("delay", event.deed >= Deed::delay, "the actions that take time"))
    event.delay = delay->duration(Rule::soonest, Reflexes::longest);

  constexpr std::uint8_t perftest_rnr_timer = 12;
  event.syndrome =
      event.deed == Deed::rnr ? Aeth::rnr_nak | perftest_rnr_timer : Aeth::sequence_nak;
  if (const auto code = only_for("code", event.deed == Deed::nak, "the action nak")) {
    event.syndrome = static_cast<std::uint8_t>(
        Aeth::sequence_nak +
        code->choice({"sequence", "invalid-request", "access-error", "operational-error"}));
  }
  if (const auto timer = only_for("rnr_timer", event.deed == Deed::rnr, "the action rnr"))
    event.syndrome = static_cast<std::uint8_t>(Aeth::rnr_nak | timer->integer(0, 31));
  event.length = 100us;
  if (const auto length = only_for("length", event.deed == Deed::pause, "the action pause"))
    event.length = length->duration(100ns, Reflexes::longest);

  event.target = event.naks() ? Target::request : Target::data;
  if (const auto on = table.find("on")) {
    const auto target = static_cast<Target>(on->choice({"data", "request", "ack", "nak", "cnp"}));
    if (event.naks() && target > Target::request)
      on->refuse("a NAK answers only a request; remove this");
    if (!event.naks()) event.target = target;
  }
}

void read_packet(const Setting& table, std::span<const Workload* const> qps, Event& event) {
  const Setting packet = table.require("packet", "5");
  if (event.target == Target::cnp)
    packet.refuse("a CNP names no packet; use nth, every, chance or at");
  event.qp = event.qp.value_or(0);
  const Workload& workload = *qps[*event.qp];
  // Past one turn of the PSN, two packets would share a number.
  const std::uint64_t count =
      std::min<std::uint64_t>(workload.messages * workload.packets_per_message(), Psn::modulus);
  event.packet =
      static_cast<std::uint32_t>(packet.integer(0, static_cast<std::int64_t>(count) - 1));
  table.read("round", event.nth, 1, Rule::largest_nth);
}

void read_choice(const Setting& table, std::span<const Workload* const> qps, Event& event) {
  Words ways;
  for (const char* key : {"packet", "every", "nth", "chance", "at"}) {
    if (table.find(key)) ways.emplace_back(key);
  }
  if (ways.size() > 1)
    table.refuse("has both {} and {}; keep one way of choosing", ways[0], ways[1]);
  for (const auto& [key, needs] : {std::pair{"round", "packet"}, {"until", "at"}}) {
    if (const auto setting = table.find(key); setting && !table.find(needs))
      setting->refuse("goes with {0}; add {0}, or remove this", needs);
  }
  if (ways.empty() || ways[0] == "packet") read_packet(table, qps, event);
  for (const char* key : {"every", "nth"}) table.read(key, event.nth, 1, Rule::largest_nth);
  event.repeats = table.find("every") || table.find("chance") || table.find("until");
  if (const auto chance = table.find("chance")) {
    event.chance = chance->share();
    if (*event.chance < 1e-6) chance->refuse("is under one in a million; use more, or every");
  }
  if (const auto at = table.find("at")) event.at = at->duration();
  if (const auto until = table.find("until")) {
    event.until = until->duration();
    if (event.until <= event.at) until->refuse("is not after at; make it later");
  }
}

void check_aim(const Setting& table, std::span<const Workload* const> qps, const Event& event) {
  const std::span<const Workload* const> aimed = event.qp ? qps.subspan(*event.qp, 1) : qps;
  for (const Workload* const workload : aimed) {
    if (event.aim(workload->verb) != event.aim(aimed.front()->verb))
      table.refuse("would mean different kinds of packet in flows of different verbs; name a qp");
    const bool acknowledging =
        event.naks() || event.target == Target::ack || event.target == Target::nak;
    if (acknowledging && workload->service != Service::rc)
      table.refuse("needs ACKs and NAKs, which only a reliable connection has; name the qp of one");
  }
}

}  // namespace

Event::Aim Event::aim(Verb verb) const {
  const Aim request{needs_response(verb) ? PacketKind::request : PacketKind::data, true};
  const Aim answer{needs_response(verb) ? PacketKind::response : PacketKind::ack, false};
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
  read_deed(table, event);
  table.read("qp", event.qp, 0, std::ssize(qps) - 1);
  if (qps.size() == 1) event.qp = 0;
  read_choice(table, qps, event);
  if (event.unprompted() && event.deed == Deed::cnp) event.qp = event.qp.value_or(0);
  check_aim(table, qps, event);
  return event;
}

}  // namespace rocelab
