#include "workflows/diagnosis/lineup.hpp"

#include <algorithm>

#include "workflows/scenario/run.hpp"

namespace rocelab {
namespace {

bool takes_part(const Incident& incident, std::size_t dut) {
  const Role role = incident.duts[dut].id.role;
  if (role == Role::network_switch) {
    // In line, the tester replaces the switch, which then only joins several senders or receivers.
    const Scenario& scenario = incident.scenario;
    return scenario.play != Play::network_switch || scenario.flows.size() > 1 ||
           scenario.flows.front().senders > 1;
  }
  return std::ranges::any_of(incident.bench_runs.front().qps,
                             [&](const QpResult& qp) { return incident.dut_of(qp, role) == dut; });
}

/// Adds events that mark and drop as large a share of the packets as the tester's own queue did.
void replay_feedback(const RunResult& run, Json& events) {
  const FabricCounts counts = run.fabric.value_or(FabricCounts());
  for (const auto& [action, count] : {std::pair{"mark", counts.marked}, {"drop", counts.dropped}}) {
    if (count == 0 || run.totals.packets == 0) continue;
    const double share = static_cast<double>(count) / static_cast<double>(run.totals.packets);
    events.push_back({{"action", action}, {"chance", std::clamp(share, 1e-6, 1.0)}});
  }
}

}  // namespace

MakeTwins twins_from(MakeLineup make) {
  return [make = std::move(make)](const TwinSet& twins, std::uint64_t seed) {
    return make({.stand_ins = twins, .seed = seed});
  };
}

LineupPlayer::LineupPlayer(const Incident& incident, MakeLineup make, TwinSet stand_ins)
    : incident_(incident), make_(std::move(make)), stand_ins_(std::move(stand_ins)) {
  for (std::size_t dut = 0; dut < incident.duts.size(); ++dut) {
    if (takes_part(incident, dut)) whole_bench_.push_back(dut);
  }
}

bool LineupPlayer::has_real_host(const Lineup& lineup) const {
  return std::ranges::any_of(lineup, [&](std::size_t dut) { return incident_.duts[dut].is_real; });
}

std::vector<DeviceId> LineupPlayer::ids_of(const Lineup& lineup) const {
  std::vector<DeviceId> ids;
  ids.reserve(lineup.size());
  for (const std::size_t dut : lineup) ids.push_back(incident_.duts[dut].id);
  return ids;
}

/// The tester cannot stand in for one real host beside another of the same role. So a host that is
/// kept takes over the flows of those that are not.
void LineupPlayer::move_flows_to(const Lineup& lineup, Role role, ScenarioDraft& draft) const {
  const char* const key = role == Role::sender ? "from" : "to";
  Words kept;
  for (const DeviceId& id : ids_of(lineup)) {
    if (id.role == role) kept.push_back(id.name);
  }
  for (Json& flow : draft.keys()["flow"]) {
    if (!kept.empty() && flow.contains(key) && !has(kept, flow[key].get<std::string>()))
      flow[key] = kept.front();
  }
}

/// Turns a scenario that the tester played as the switch into one that it plays as the other NIC.
void LineupPlayer::leave_the_line(Role kept, ScenarioDraft& draft) const {
  const Scenario& scenario = incident_.scenario;
  const Role played = kept == Role::sender ? Role::receiver : Role::sender;
  Json& keys = draft.keys();
  keys["play"] = name_of(played);
  // Of the replaced NIC the tester takes the kinds of behaviour that its peer must agree with, such
  // as its loss recovery. Its delays stay the reference's.
  keys["tester"] = Json::object();
  for (std::size_t dut = 0; dut < stand_ins_.size(); ++dut) {
    for (const Declaration& declared : all_traits()) {
      const Value value = stand_ins_[dut][declared];
      if (incident_.duts[dut].id.role == played && declared.role == played &&
          has_type<Choice>(declared) && !declared.simulated_only && value != declared.reference)
        keys["tester"][std::string(declared.key)] = to_text(declared, value);
    }
  }

  // An injected NAK or CNP that only the replaced NIC would get says nothing of the other.
  for (std::size_t index = scenario.events.size(); index-- > 0;) {
    const Event& event = scenario.events[index];
    const bool answers_sender = event.selector(scenario.flows.front().workload.verb).forward;
    if (event.injects_frame() && event.action != EventAction::pause &&
        answers_sender == (played == Role::sender))
      keys["event"].erase(index);
  }
  replay_feedback(incident_.bench_runs.front(), keys["event"]);

  // As sender the tester has no limit of its own, and would offer far more than the real one did.
  constexpr int usual_depth = 128;
  for (std::size_t index = 0; played == Role::sender && index < scenario.flows.size(); ++index) {
    const Flow& flow = scenario.flows[index];
    const Workload& workload = flow.workload;
    if (flow.depth || workload.latency || needs_response(workload.verb) ||
        workload.service != Service::rc)
      continue;
    // A software stack limits its packets in flight, where a NIC limits its messages.
    keys["flow"][index][incident_.network.precise_timestamps ? "depth" : "window"] = usual_depth;
  }
}

ScenarioDraft LineupPlayer::scenario_of(const Lineup& lineup) const {
  ScenarioDraft draft(incident_.scenario_text);
  if (!has_real_host(lineup)) return draft;
  std::vector<Role> roles;
  for (const Role role : {Role::sender, Role::receiver}) {
    if (std::ranges::count(ids_of(lineup), role, &DeviceId::role) > 0) roles.push_back(role);
    move_flows_to(lineup, role, draft);
  }
  if (incident_.scenario.play == Play::network_switch && roles.size() == 1)
    leave_the_line(roles.front(), draft);
  return draft;
}

RunResult LineupPlayer::play(const ScenarioDraft& draft, const Lineup& lineup,
                             std::optional<Control> control, std::size_t seed_index,
                             FrameSink tap) const {
  const LineupSetup setup{.kept = control == Control::stand_ins ? Lineup() : lineup,
                          .stand_ins = stand_ins_,
                          .seed = incident_.first_seed + seed_index,
                          .uses_other_host = control == Control::other_host,
                          .tap = std::move(tap)};
  Scenario scenario = draft.scenario();
  if (!has_real_host(setup.kept))
    scenario = for_twins(std::move(scenario), incident_.bench_runs.front(), incident_.network);
  RunResult result = run_scenario(scenario, *make_(setup));
  if (result.outcome == Outcome::invalid) throw RunError("{}", join(result.problems, "; "));
  return result;
}

Runs LineupPlayer::runs(const Lineup& lineup, std::optional<Control> control) {
  // Simulated lineups all play the same scenario, and so share their control.
  const bool is_shared = control == Control::stand_ins && !has_real_host(lineup);
  return [this, lineup = is_shared ? Lineup() : lineup,
          control](std::size_t seed) -> const RunResult& {
    if (!control && lineup == whole_bench_ && seed < incident_.bench_runs.size())
      return incident_.bench_runs[seed];
    const std::tuple key{lineup, control, seed};
    if (const auto known = runs_.find(key); known != runs_.end()) return known->second;
    return runs_.emplace(key, play(scenario_of(lineup), lineup, control, seed)).first->second;
  };
}

}  // namespace rocelab
