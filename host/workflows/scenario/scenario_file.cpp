#include <algorithm>

#include "traits/mechanism.hpp"
#include "traits/personality_file.hpp"
#include "wire/names.hpp"
#include "workflows/scenario/scenario.hpp"

namespace rocelab {
namespace {

constexpr std::size_t max_assertions = 256;

Pace read_pace(const Setting& table) {
  const std::optional<Setting> rate = table.find("rate");
  const std::optional<Setting> gap = table.find("gap");
  if (rate && gap) gap->refuse("`rate` and `gap` both set the pace; keep one");
  if (rate) return rate->rate();
  if (gap) return gap->duration();
  return LineRate{};
}

void read_verb(const Setting& table, Flow& flow) {
  Workload& workload = flow.workload;
  const std::optional<Setting> verb = table.find("verb");
  // The names of the verbs are in the order of Verb, so an index below "atomic" is a Verb.
  Words names;
  for (auto each = Verb::write; each <= Verb::compare_swap; each = Verb(static_cast<int>(each) + 1))
    names.push_back(name_of(each));
  names.insert(names.end(), {"atomic", "rping"});
  const std::size_t index = !verb ? 0 : verb->parsed([&](std::string word) {
    std::ranges::replace(word, '_', '-');
    return choose(word, names);
  });
  flow.rping = names[index] == "rping";
  workload.verb = flow.rping                 ? Verb::write
                  : names[index] == "atomic" ? Verb::fetch_add
                                             : static_cast<Verb>(index);
  if (flow.rping)
    table.allow_only({"verb", "messages", "message_size", "mtu", "vlan", "dscp", "from", "to"},
                     "a key of rping");
  if (const auto service = table.find("service")) {
    workload.service =
        std::array{Service::rc, Service::uc, Service::ud}[service->choice({"rc", "uc", "ud"})];
    if (!offers(workload.service, workload.verb))
      service->refuse("has no {}; UC has writes and sends, and UD only sends", names[index]);
  }
}

void read_messages(const Setting& table, Flow& flow) {
  Workload& workload = flow.workload;
  flow.states_mtu = table.find("mtu").has_value();
  if (const auto mtu = table.find("mtu"))
    workload.mtu = 256U << mtu->choice({"256", "512", "1024", "2048", "4096"});
  const bool atomic = is_atomic(workload.verb);
  const Bytes largest = workload.service == Service::ud               ? Bytes{workload.mtu}
                        : workload.latency && is_write(workload.verb) ? Bytes{32U << 10}
                                                                      : Train::largest_message;
  // Latency flows and rping have small messages by default, and cannot be unlimited.
  const bool small = workload.latency || flow.rping;
  workload.message_size = atomic ? Bytes{8} : std::min(largest, Bytes{small ? 64U : 64U << 10});
  if (const auto size = table.find("message_size")) {
    workload.message_size = size->bytes();
    if (atomic && workload.message_size != Bytes{8}) size->refuse("an atomic has 8B; remove this");
    if (workload.message_size > largest)
      size->refuse("is past the limit of {} for such a message; use less", to_text(largest));
  }

  // The most messages that one QP can send.
  const std::uint64_t limit = Train::max_packets / workload.packets_per_message();
  const std::optional<Setting> messages = table.find("messages");
  flow.endless = messages && messages->parsed([](std::string_view text) {
    return lowercase(trim(text)) == "unlimited";
  });
  if (flow.endless && small) messages->refuse("cannot be unlimited in such a flow; give a number");
  workload.messages = flow.endless ? limit : 100;
  if (!flow.endless) table.read("messages", workload.messages, 1, static_cast<std::int64_t>(limit));
}

void read_window(const Setting& table, Flow& flow, Play play) {
  Workload& workload = flow.workload;
  const bool reads = needs_response(workload.verb);
  for (const char* key : {"window", "depth"}) {
    const std::optional<Setting> setting = table.find(key);
    if (setting && workload.latency)
      setting->refuse("a latency flow has one message in flight; remove this");
  }
  if (const auto window = table.find("window")) {
    if (play != Play::sender || reads)
      window->refuse(
          "is for the tester as sender of writes and sends; use `depth`, which counts messages");
    if (workload.service != Service::rc) window->refuse("needs ACKs; remove it, and use `rate`");
    if (table.find("depth"))
      window->refuse("`window` and `depth` both limit what is in flight; keep one");
  }
  table.read("window", workload.window, 1, Train::widest_window);
  // A QP's limit on outstanding READs and atomics is an 8-bit field.
  table.read("depth", flow.depth, 1, reads ? 255 : 15'000);
}

Flow read_flow(const Setting& table, Play play) {
  table.allow_only({"verb",    "service",  "from",         "to",     "senders",
                    "qps",     "messages", "message_size", "mtu",    "rate",
                    "gap",     "start",    "first_psn",    "ip",     "vlan",
                    "dscp",    "ecn",      "window",       "depth",  "timeout_code",
                    "latency", "cm",       "rkey",         "offset", "first_sender"});
  Flow flow{.place = table.place()};
  Workload& workload = flow.workload;
  for (const auto& [key, value] : {std::pair{"latency", &workload.latency},
                                   {"cm", &workload.cm},
                                   {"ecn", &flow.ecn_capable}}) {
    if (const auto setting = table.find(key)) *value = setting->boolean();
  }
  read_verb(table, flow);
  if (const auto name = table.find("from")) flow.from = name->text();
  if (const auto name = table.find("to")) flow.to = name->text();
  table.read("senders", flow.senders, 1, Port::max_trains);
  table.read("first_sender", flow.first_sender, 0, Port::max_trains - flow.senders);
  table.read("qps", workload.qps, 1, Port::max_trains);
  read_messages(table, flow);
  workload.pace = read_pace(table);
  if (workload.latency && (workload.qps > 1 || !std::holds_alternative<LineRate>(workload.pace)))
    table.refuse(
        "a latency flow has one QP, and its responses set the pace; remove `qps`, `rate` and "
        "`gap`");
  if (const auto start = table.find("start")) flow.start = start->duration();
  table.read("first_psn", workload.first_psn, 0, Psn::modulus - 1);
  if (const auto ip = table.find("ip"))
    flow.ip = std::array{IpVersion::v4, IpVersion::v6}[ip->choice({"4", "6"})];
  table.read("vlan", workload.vlan, 0, 4094);
  table.read("dscp", flow.dscp, 0, 63);
  table.read("timeout_code", flow.timeout_code, 0, 31);
  table.read("rkey", workload.rkey, 0, 0xffff'ffff);
  if (const auto offset = table.find("offset")) workload.offset = offset->bytes();
  read_window(table, flow, play);
  return flow;
}

/// Rejects the traits that the RTL cannot emulate. They are rejected on every engine, so that a
/// scenario means the same everywhere.
void refuse_device_traits(const Setting& table, const Personality& tester) {
  const auto refuse = [&](std::string_view key, Role role) {
    if (const auto setting = table.find(key)) {
      setting->refuse(
          "only a simulated device can play this, and the tester's engine cannot; move it to a "
          "bench's [{}], and play another role or none",
          name_of(role));
    }
  };
  for (const Declaration& declared : all_traits()) {
    if (declared.simulated_only && tester.is_set(declared) &&
        tester[declared] != declared.reference)
      refuse(declared.key, declared.role);
  }
  for (const Mechanism& mechanism : mechanisms()) {
    for (const Mechanism::ModelSetting& setting : mechanism.settings) {
      if (setting.needs_simulation != nullptr && setting.needs_simulation(tester))
        refuse(setting.key, setting.role);
    }
  }
}

void read_tester(const Setting& table, Scenario& scenario) {
  if (scenario.play == Play::none) table.refuse("the tester plays no role here; remove this table");
  // A NIC needs the traits of both roles. For example, the requester of a READ sends the CNPs, and
  // the responder slows down.
  const bool nic = scenario.play != Play::network_switch;
  const std::vector<Role> roles =
      nic ? std::vector{Role::sender, Role::receiver} : std::vector{Role::network_switch};
  Words keys = nic ? Words{"answers"} : Words{};
  for (const Role role : roles) std::ranges::copy(personality_keys(role), std::back_inserter(keys));
  table.allow_only(keys, "a trait or a setting of the role played");
  for (const Role role : roles) read_personality(table, role, scenario.tester);
  refuse_device_traits(table, scenario.tester);
  if (const auto answers = table.find("answers"))
    scenario.answering =
        answers->choice({"reflex", "host"}) == 0 ? Answering::reflex : Answering::host;
  scenario.tester_place = table.place();
}

/// Reads the flows into `scenario`, and returns each QP's workload.
std::vector<const Workload*> read_flows(const Setting& file, Scenario& scenario) {
  std::size_t qp_count = 0;
  for (const Setting& table : file.all("flow")) {
    qp_count += scenario.flows.emplace_back(read_flow(table, scenario.play)).qps();
    if (qp_count > Port::max_trains)
      table.refuse("brings the QPs to {}, past the limit of {}; use fewer", qp_count,
                   Port::max_trains);
  }
  if (scenario.flows.empty()) file.refuse("has no traffic; add a [[flow]]");
  if (std::ranges::all_of(scenario.flows, &Flow::endless)) file.require("duration", "\"10ms\"");
  if (std::ranges::any_of(scenario.flows, &Flow::rping) &&
      (scenario.flows.size() > 1 || file.find("event") || file.find("tester"))) {
    file.refuse("rping runs alone; remove the other flows, the events and the [tester] table");
  }
  std::vector<const Workload*> qps;
  for (const Flow& flow : scenario.flows) qps.insert(qps.end(), flow.qps(), &flow.workload);
  return qps;
}

}  // namespace

Scenario read_scenario(const Setting& file) {
  file.allow_only({"format", "play", "duration", "warmup", "tester", "flow", "event", "assert"},
                  "a key of a scenario");
  check_format(file);
  Scenario scenario;
  scenario.play = static_cast<Play>(file.require("play", "\"sender\"").choice(play_names()));
  if (const auto duration = file.find("duration")) {
    scenario.duration = duration->duration();
    if (scenario.duration == Duration::zero())
      duration->refuse("is zero; give the flows some time");
  }
  if (const auto warmup = file.find("warmup")) {
    scenario.warmup = warmup->duration();
    if (scenario.warmup >= scenario.duration)
      warmup->refuse("takes up the whole duration; shorten it");
  }
  if (const auto tester = file.find("tester")) read_tester(*tester, scenario);
  const std::vector<const Workload*> qps = read_flows(file, scenario);

  std::size_t random_events = 0;
  for (const Setting& table : file.all("event")) {
    if (scenario.events.size() == Port::max_rules)
      table.refuse("is past the limit of {} events; use fewer, or one with `every`",
                   Port::max_rules);
    if (scenario.events.emplace_back(read_event(table, qps)).chance &&
        ++random_events > Rule::max_random)
      table.refuse("is past the limit of {} events with `chance`; use fewer", Rule::max_random);
  }
  for (const Setting& table : file.all("assert")) {
    if (scenario.assertions.size() == max_assertions)
      table.refuse("is past the limit of {} asserts; use fewer", max_assertions);
    scenario.assertions.push_back(read_assertion(table, scenario.flows.size(), qps.size()));
  }
  return scenario;
}

}  // namespace rocelab
