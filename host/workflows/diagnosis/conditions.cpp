#include "workflows/diagnosis/conditions.hpp"

#include <algorithm>
#include <cmath>

#include "common/interrupt.hpp"
#include "wire/names.hpp"

namespace rocelab {
namespace {

using Condition = Conditions::Condition;

/// Names an event by its action and its trigger, as in "drop, every = 500".
std::string event_text(const Json& event) {
  Words parts{event["action"].get<std::string>()};
  for (const auto& item : event.items()) {
    if (item.key() != "action") parts.push_back(item.key() + " = " + item.value().dump());
  }
  return join(parts, ", ");
}

class ConditionFinder {
 public:
  ConditionFinder(const LineupPlayer& player, const Culprit& culprit, Control control)
      : player_(player),
        culprit_(culprit),
        control_(control),
        metric_(culprit.trial.metric),
        result_{player.scenario_of(culprit.lineup)},
        runs_left_(player.has_real_host(culprit.lineup) ? 24 : 160) {
    result_.scenario.keys()["assert"].clear();
    // A run that never completes has no finite excess.
    least_excess_ = std::clamp(culprit.trial.excess / 2, std::log(1.2), std::log(4.0));
  }

  Conditions find() {
    // A device can break an assert and yet be little worse than its control.
    if (has_symptom(result_.scenario) != true) return std::move(result_);
    // A metric of one flow or QP, or the fairness among them, keeps its meaning only while they all
    // stay.
    const bool may_remove_qps = !metric_.needs_every_qp();
    for (std::size_t index = scenario().events.size(); index-- > 0;) remove_event(index);
    for (std::size_t index = scenario().flows.size(); may_remove_qps && index-- > 0;)
      remove_flow(index);
    if (may_remove_qps) {
      reduce("senders", [](const Flow& flow) { return flow.senders; });
      reduce("qps", [](const Flow& flow) { return flow.workload.qps; });
    }
    vary_messages();
    while (halve_messages()) {
    }
    return std::move(result_);
  }

 private:
  Scenario scenario() const { return result_.scenario.scenario(); }

  /// Whether the draft still has the symptom. Returns nothing if it could not be played.
  std::optional<bool> has_symptom(const ScenarioDraft& draft) {
    // A real host's runs are slow, and one that fails may take the scenario's whole duration.
    constexpr Duration longest_wire_time = 90s;
    if (runs_left_ < 2 || wire_time_ > longest_wire_time) return {};
    try {
      runs_left_ -= 2;
      const std::size_t seed = culprit_.trial.typical_seed;
      const RunResult run = player_.play(draft, culprit_.lineup, {}, seed);
      const RunResult control = player_.play(draft, culprit_.lineup, control_, seed);
      if (player_.has_real_host(culprit_.lineup)) wire_time_ += run.elapsed + control.elapsed;
      if (control.outcome != Outcome::complete) return {};
      return metric_.excess(run, control) >= least_excess_;
    } catch (const Error&) {
      if (is_interrupted()) throw;
      return {};
    }
  }

  /// Keeps the draft if it still has the symptom, and returns whether it has.
  std::optional<bool> adopt(ScenarioDraft draft) {
    const std::optional<bool> symptom = has_symptom(draft);
    if (symptom == true) result_.scenario = std::move(draft);
    return symptom;
  }

  void try_change(ScenarioDraft draft, Condition condition) {
    const std::optional<bool> symptom = adopt(std::move(draft));
    if (!symptom) return;
    condition.matters = !*symptom;
    result_.conditions.push_back(std::move(condition));
  }

  void remove_event(std::size_t index) {
    ScenarioDraft draft = result_.scenario;
    const std::string text = event_text(draft.keys()["event"][index]);
    draft.keys()["event"].erase(index);
    try_change(std::move(draft), {"event", text});
  }

  /// The events of the flow go with it, and those of later flows follow their QPs' new numbers.
  void remove_flow(std::size_t index) {
    const Scenario before = scenario();
    if (before.flows.size() == 1) return;
    std::size_t first_qp = 0;
    for (const Flow& flow : std::span(before.flows).first(index)) first_qp += flow.qps();
    const std::size_t qps = before.flows[index].qps();
    ScenarioDraft draft = result_.scenario;
    draft.keys()["flow"].erase(index);
    for (std::size_t event = before.events.size(); event-- > 0;) {
      const std::optional<std::size_t> qp = before.events[event].qp;
      if (qp >= first_qp + qps)
        draft.keys()["event"][event]["qp"] = qp.value_or(0) - qps;
      else if (qp >= first_qp)
        draft.keys()["event"].erase(event);
    }
    try_change(std::move(draft), {"flow", std::to_string(index)});
  }

  /// Bisects for the lowest count that still has the symptom, as a cap on every flow's own.
  void reduce(const char* key, std::uint32_t (*count_of)(const Flow&)) {
    const Scenario before = scenario();
    const std::uint32_t stated = count_of(std::ranges::max(before.flows, {}, count_of));
    std::uint32_t enough = stated;
    std::uint32_t too_few = 0;
    while (enough - too_few > std::max(1U, enough / 8)) {
      const std::uint32_t count = too_few == 0 ? 1 : (too_few + enough) / 2;
      ScenarioDraft draft = result_.scenario;
      for (std::size_t index = 0; index < before.flows.size(); ++index)
        draft.keys()["flow"][index][key] = std::min(count, count_of(before.flows[index]));
      const std::optional<bool> symptom = adopt(std::move(draft));
      if (!symptom) break;
      (*symptom ? enough : too_few) = count;
    }
    if (too_few > 0)
      result_.conditions.push_back({key, std::to_string(enough), std::to_string(too_few), true});
    else if (enough < stated)
      result_.conditions.push_back({key, std::to_string(stated), std::to_string(enough)});
  }

  /// Gives every flow the `usual` value of a key, or `other` if they all have that already. A value
  /// that is only different, and no plainer, does not stay in the scenario.
  void vary(const std::string& key, const std::function<std::string(const Workload&)>& value_of,
            const std::string& usual, const std::string& other) {
    const Scenario before = scenario();
    Words values;
    for (const Flow& flow : before.flows) {
      if (!has(values, value_of(flow.workload))) values.push_back(value_of(flow.workload));
    }
    const bool is_usual = values == Words{usual};
    const std::string& tried = is_usual ? other : usual;
    if (tried.empty()) return;
    ScenarioDraft draft = result_.scenario;
    draft.set_in_flows(key, tried);
    for (std::size_t index = 0; key == "message_size" && index < before.flows.size(); ++index) {
      const Workload& workload = before.flows[index].workload;
      // The flow keeps its total size.
      if (!before.flows[index].endless)
        draft.keys()["flow"][index]["messages"] = std::max<std::uint64_t>(
            workload.messages * workload.message_size.count / parse_bytes(tried).count,
            fewest_messages);
    }
    const ScenarioDraft plain = result_.scenario;
    try_change(std::move(draft), {key, join(values, " and "), tried});
    if (is_usual) result_.scenario = plain;
  }

  void vary_messages() {
    vary("verb", [](const Workload& one) { return name_of(one.verb); }, "write", "read");
    vary(
        "message_size", [](const Workload& one) { return to_text(one.message_size); },
        to_text(Bytes{64U << 10}), to_text(Bytes{4096}));
    // Through an operating system, the path may not carry a larger MTU.
    vary(
        "mtu", [](const Workload& one) { return std::to_string(one.mtu); }, "1024",
        player_.incident().network.jumbo_frames ? "4096" : "512");
    if (std::ranges::count(scenario().flows, IpVersion::v6, &Flow::ip) > 0)
      vary("ip", [](const Workload&) { return std::string("6"); }, "4", "");
  }

  bool halve_messages() {
    const Scenario before = scenario();
    ScenarioDraft draft = result_.scenario;
    for (std::size_t index = 0; index < before.flows.size(); ++index) {
      const Flow& flow = before.flows[index];
      if (!flow.endless && flow.workload.messages >= 2 * fewest_messages)
        draft.keys()["flow"][index]["messages"] = flow.workload.messages / 2;
    }
    return draft.keys() != result_.scenario.keys() && adopt(std::move(draft)) == true;
  }

  /// perftest sends no fewer.
  static constexpr std::uint64_t fewest_messages = 5;

  const LineupPlayer& player_;
  const Culprit& culprit_;
  Control control_;
  SymptomMetric metric_;
  Conditions result_;
  /// How much worse than its control the culprit must stay, as a log ratio.
  double least_excess_ = 0;
  std::size_t runs_left_;
  Duration wire_time_{};
};

}  // namespace

Conditions find_conditions(const LineupPlayer& player, const Culprit& culprit, Control control) {
  return ConditionFinder(player, culprit, control).find();
}

}  // namespace rocelab
