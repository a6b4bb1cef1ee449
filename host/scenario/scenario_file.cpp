#include "port/port.hpp"
#include "scenario/scenario.hpp"

namespace rocelab {
namespace {

template <typename Number>
void read_number(const Setting& table, const char* key, Number& value, std::int64_t least,
                 std::int64_t most) {
  if (const auto found = table.find(key)) value = static_cast<Number>(found->integer(least, most));
}

template <typename Number>
void read_number(const Setting& table, const char* key, std::optional<Number>& value,
                 std::int64_t least, std::int64_t most) {
  if (const auto found = table.find(key)) value = static_cast<Number>(found->integer(least, most));
}

/// Reads one of `known`, of which this release offers the first `offered`.
std::size_t read_offered(const Setting& setting, const Words& known, std::ptrdiff_t offered) {
  const std::size_t index = setting.choice(known);
  if (index >= static_cast<std::size_t>(offered)) {
    setting.refuse("this release does not offer \"{}\"; use {}", known[index],
                   one_of({known.begin(), known.begin() + offered}));
  }
  return index;
}

Pace read_pace(const Setting& table) {
  const std::optional<Setting> rate = table.find("rate");
  const std::optional<Setting> gap = table.find("gap");
  if (rate && gap) gap->refuse("rate and gap both set the pace; keep one");
  if (rate) return rate->rate();
  if (gap) return gap->duration();
  return LineRate{};
}

void read_messages(const Setting& table, Workload& workload) {
  workload.messages = 100;
  workload.message_size = {std::uint64_t{64} << 10};
  if (const auto size = table.find("message_size")) {
    workload.message_size = size->bytes();
    if (workload.message_size > Train::largest_message) {
      size->refuse("is past InfiniBand's limit of {}; use less", to_text(Train::largest_message));
    }
  }
  if (const auto mtu = table.find("mtu")) {
    workload.mtu = 256U << mtu->choice({"256", "512", "1024", "2048", "4096"});
  }
  const std::uint64_t most = Train::most_packets / packets_in(workload.message_size, workload.mtu);
  read_number(table, "messages", workload.messages, 1, static_cast<std::int64_t>(most));
}

Flow read_flow(const Setting& table, Role play) {
  table.allow_only({"verb", "senders", "qps", "messages", "message_size", "mtu", "rate", "gap",
                    "first_psn", "ip", "vlan", "window", "depth", "timeout_code"});
  Flow flow{.place = table.place()};
  Workload& workload = flow.workload;
  if (const auto verb = table.find("verb")) read_offered(*verb, {"write", "send", "read"}, 1);
  if (const auto senders = table.find("senders"); senders && senders->integer(1, 1 << 20) != 1) {
    senders->refuse("this release offers one sender; use 1, with more qps");
  }
  read_number(table, "qps", workload.qps, 1, Port::most_trains);
  read_messages(table, workload);
  workload.pace = read_pace(table);
  read_number(table, "first_psn", workload.first_psn, 0, Psn::modulus - 1);
  if (const auto ip = table.find("ip"))
    workload.ip = static_cast<IpVersion>(ip->choice({"4", "6"}));
  read_number(table, "vlan", workload.vlan, 0, 4094);
  read_number(table, "timeout_code", flow.timeout_code, 0, 31);

  if (const auto window = table.find("window"); window && play != Role::sender) {
    window->refuse("is for the tester as sender; a device takes a depth, in messages");
  }
  if (const auto depth = table.find("depth"); depth && play == Role::sender) {
    depth->refuse("is for a device as sender; the tester takes a window, in packets");
  }
  read_number(table, "window", flow.window, 1, Train::widest_window);
  read_number(table, "depth", workload.depth, 1, 15'000);
  return flow;
}

/// `packets` holds each QP's packet count.
Event read_event(const Setting& table, const std::vector<std::uint64_t>& packets) {
  table.allow_only({"action", "qp", "packet", "round", "every", "delay"});
  const Words actions{"drop",    "mark", "corrupt", "delay", "duplicate",
                      "reorder", "nak",  "rnr",     "cnp",   "pause"};
  Event event{
      .place = table.place(),
      .action = static_cast<Action>(read_offered(table.require("action", "\"drop\""), actions, 5))};
  const std::optional<Setting> delay =
      event.action == Action::delay ? table.require("delay", "\"5us\"") : table.find("delay");
  if (delay) {
    if (event.action < Action::delay)
      delay->refuse("is for the actions delay and duplicate; remove it");
    event.delay = delay->duration();
    if (event.delay < Rule::soonest || event.delay > Reflexes::longest) {
      delay->refuse("is {}; use {} to {}", to_text(event.delay), to_text(Rule::soonest),
                    to_text(Reflexes::longest));
    }
  }
  read_number(table, "qp", event.qp, 0, static_cast<std::int64_t>(packets.size()) - 1);

  if (const auto every = table.find("every")) {
    if (table.find("packet") || table.find("round")) {
      every->refuse("stands instead of packet and round; keep one way of choosing");
    }
    event.nth = static_cast<std::uint32_t>(every->integer(1, Rule::largest_nth));
    return event;
  }
  const std::size_t qp = event.qp.value_or(0);
  // Past one turn of the PSN, two packets would share a number.
  const auto count = static_cast<std::int64_t>(std::min<std::uint64_t>(packets[qp], Psn::modulus));
  event.qp = qp;
  event.packet = static_cast<std::uint32_t>(table.require("packet", "5").integer(0, count - 1));
  read_number(table, "round", event.nth, 1, Rule::largest_nth);
  return event;
}

std::vector<Setting> tables(const Setting& file, const char* key) {
  const std::optional<Setting> found = file.find(key);
  return found ? found->items() : std::vector<Setting>{};
}

}  // namespace

Scenario read_scenario(const Setting& file) {
  file.allow_only({"format", "play", "duration", "flow", "event"}, "a key of a scenario");
  check_format(file);
  Scenario scenario;
  const std::size_t play =
      read_offered(file.require("play", "\"sender\""), {"sender", "receiver", "switch", "none"}, 2);
  scenario.play = play == 0 ? Role::sender : Role::receiver;
  if (const auto duration = file.find("duration")) {
    scenario.duration = duration->duration();
    if (scenario.duration == Duration::zero())
      duration->refuse("is zero; give the flows some time");
  }

  std::vector<std::uint64_t> packets;
  for (const Setting& table : tables(file, "flow")) {
    const Workload& workload =
        scenario.flows.emplace_back(read_flow(table, scenario.play)).workload;
    packets.insert(packets.end(), workload.qps,
                   workload.messages * packets_in(workload.message_size, workload.mtu));
    if (packets.size() > Port::most_trains) {
      table.refuse("brings the QPs to {}, past the limit of {}; use fewer", packets.size(),
                   Port::most_trains);
    }
  }
  if (scenario.flows.empty()) file.refuse("has no traffic; add a [[flow]]");

  for (const Setting& table : tables(file, "event")) {
    if (scenario.events.size() == Port::most_rules) {
      table.refuse("is past the limit of {} events; use fewer, or one with every",
                   Port::most_rules);
    }
    scenario.events.push_back(read_event(table, packets));
  }
  return scenario;
}

}  // namespace rocelab
