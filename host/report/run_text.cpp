#include <algorithm>

#include <fmt/core.h>

#include "report/table.hpp"

namespace rocelab {
namespace {

std::string role_text(Play play) {
  return play == Play::none ? "in no role" : "as " + play_names()[static_cast<std::size_t>(play)];
}

std::string qp_table(const RunResult& result) {
  std::vector<Words> rows{{"qp", "messages", "completed", "goodput", "packets", "resent", "dropped",
                           "marked", "NAKs", "CNPs", "timeouts"}};
  const auto add = [&](std::string name, const Figures& figures) {
    Words row{std::move(name), std::to_string(figures.messages),
              figures.completion ? to_text(*figures.completion) : "-", to_text(figures.goodput)};
    for (const std::uint64_t count :
         {figures.packets, figures.retransmitted, figures.dropped, figures.ce_marked,
          figures.sequence_naks + figures.rnr_naks + figures.fatal_naks, figures.cnps,
          figures.timeouts}) {
      row.push_back(std::to_string(count));
    }
    rows.push_back(std::move(row));
  };
  constexpr std::size_t most_rows = 16;
  for (std::size_t index = 0; index < std::min(result.qps.size(), most_rows); ++index)
    add(std::to_string(index), result.qps[index]);
  if (result.qps.size() > most_rows)
    rows.push_back(
        {fmt::format("({} more; --json lists them all)", result.qps.size() - most_rows)});
  if (result.qps.size() > 1) add("all", result.totals);
  return table(rows);
}

Words summary(const RunResult& result) {
  Words lines;
  if (const std::optional<Latencies>& latency = result.totals.latency) {
    lines.push_back(fmt::format("Messages: half within {}, 99% within {}, all within {}.",
                                to_text(latency->p50), to_text(latency->p99),
                                to_text(latency->max)));
  }
  if (const Histogram& trips = result.round_trips; trips.total() > 0) {
    const auto within = [&](double share) { return to_text(trips.high(trips.quantile(share))); };
    lines.push_back(fmt::format("Round trips: half within {}, 99% within {}, all within {}.",
                                within(0.5), within(0.99), within(1)));
  }
  if (result.qps.size() > 1 && result.totals.fairness)
    lines.push_back(
        fmt::format("Fairness among the QPs, by Jain's index: {:.3f}.", *result.totals.fairness));
  if (const std::optional<FabricCounts>& fabric = result.fabric) {
    lines.push_back(fmt::format("Switch: {} frames dropped and {} marked{}.", fabric->dropped,
                                fabric->marked,
                                result.play == Play::network_switch
                                    ? ""
                                    : fmt::format("; {} pauses; a queue of up to {}",
                                                  fabric->pauses, to_text(fabric->deepest))));
  }
  const Counters& counters = result.counters;
  Words damage;
  for (const auto& [count, what] : {std::pair{counters.runts, "too short"},
                                    {counters.giants, "too long"},
                                    {counters.bad_fcs, "with a bad FCS"},
                                    {counters.bad_icrc, "with a bad ICRC"},
                                    {counters.bad_payloads, "with the wrong payload"}}) {
    if (count > 0) damage.push_back(fmt::format("{} {}", count, what));
  }
  if (!damage.empty()) lines.push_back(fmt::format("Damaged frames: {}.", join(damage, ", ")));
  if (!result.assertions.empty()) {
    lines.push_back(fmt::format("Asserts: {} of {} hold.",
                                std::ranges::count_if(result.assertions, &AssertionResult::holds),
                                result.assertions.size()));
  }
  lines.insert(lines.end(), result.notes.begin(), result.notes.end());
  return lines;
}

}  // namespace

std::string name_of(Outcome outcome) {
  return std::array{"complete", "incomplete", "not-met", "invalid",
                    "failed"}[static_cast<std::size_t>(outcome)];
}

std::string to_text(const RunResult& result, const Provenance& provenance) {
  const Words lines = summary(result);
  return fmt::format("Run: {} after {}, with the tester {}.\n{}\n{}{}{}{}", name_of(result.outcome),
                     to_text(result.elapsed), role_text(result.play), indented(result.problems),
                     qp_table(result), lines.empty() ? "" : "\n", indented(lines),
                     footer(provenance));
}

std::string to_text(const Rerouting& rerouting) {
  return fmt::format(
      "The tester is on one arm. Before the run, as root:\n{}Afterwards, or the hosts cannot reach "
      "each other:\n{}",
      indented(rerouting.set), indented(rerouting.undo));
}

std::string to_text(const Plan& plan, const Provenance& provenance) {
  std::string text =
      fmt::format("Dry run, with the tester {} on the {} engine. Nothing was sent.\n\n",
                  role_text(plan.cabling.play), provenance.engine);
  text += plan.commands.empty() ? "The devices are simulated, and no command is run.\n"
                                : "Commands:\n" + indented(plan.commands);
  if (!plan.rerouting.set.empty()) text += "\n" + to_text(plan.rerouting);

  std::vector<Words> rows{{"flow", "QPs", "messages", "size", "DSCP", "rate of each QP"}};
  for (const Stream& stream : plan.streams) {
    const Workload& workload = stream.workload;
    const TrainShape shape = workload.payload_shape(stream.line_rate);
    if (stream.copy > 0) continue;
    rows.push_back({std::to_string(stream.flow_index), std::to_string(stream.flow->qps()),
                    stream.flow->endless ? "unlimited" : std::to_string(workload.messages),
                    to_text(workload.message_size), std::to_string(workload.traffic_class >> 2),
                    shape.paced() ? to_text(shape.mean_rate()) : "line rate"});
  }
  text += fmt::format("\nTraffic, at up to {}:\n{}", to_text(plan.peak_rate), table(rows));
  if (plan.packets > 0)
    text += fmt::format(
        "  The flows that end have {} packets, {} on the wire, before ACKs and resends.\n",
        plan.packets, to_text(plan.wire_bytes));
  text += indented(plan.notes);
  if (plan.least_time > plan.most_time) {
    return text +
           fmt::format(
               "\nTime: the flows need {} or more, and would be cut short at the duration of {}.\n",
               to_text(plan.least_time), to_text(plan.most_time));
  }
  return text +
         fmt::format(
             "\nTime: {} to {} on the wire{}.\n", to_text(plan.least_time), to_text(plan.most_time),
             plan.commands.empty() ? "" : ", after a second or two for each command to connect");
}

}  // namespace rocelab
