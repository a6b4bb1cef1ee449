#include "workflows/scenario/command/run_document.hpp"

#include <algorithm>

#include "common/result/text_renderer.hpp"
#include "traits/survey_json.hpp"
#include "workflows/scenario/result_json.hpp"

namespace rocelab {
namespace {

std::string role_text(Play play) {
  return play == Play::none ? "in no role" : "as " + play_names()[static_cast<std::size_t>(play)];
}

Table qp_table(const RunResult& result) {
  Table table{{"qp", "messages", "completed", "goodput", "packets", "retransmitted", "dropped",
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
    table.add(std::move(row));
  };
  constexpr std::size_t max_rows = 16;
  for (std::size_t index = 0; index < result.qps.size(); ++index)
    add(std::to_string(index), result.qps[index]);
  table.truncate(max_rows);
  if (result.qps.size() > 1) add("all", result.totals);
  return table;
}

void add_run_summary(Document& document, const RunResult& result) {
  if (const std::optional<Latencies>& latency = result.totals.latency) {
    document.item("Messages: half within {}, 99% within {}, all within {}.", to_text(latency->p50),
                  to_text(latency->p99), to_text(latency->max));
  }
  if (const Histogram& trips = result.round_trips; trips.total() > 0) {
    const auto within = [&](double share) { return to_text(trips.high(trips.quantile(share))); };
    document.item("Round trips: half within {}, 99% within {}, all within {}.", within(0.5),
                  within(0.99), within(1));
  }
  if (result.qps.size() > 1 && result.totals.fairness)
    document.item("Fairness among the QPs, by Jain's index: {:.3f}.", *result.totals.fairness);
  if (const std::optional<FabricCounts>& fabric = result.fabric) {
    document.item("Switch: {} frames dropped and {} marked{}.", fabric->dropped, fabric->marked,
                  result.play == Play::network_switch
                      ? ""
                      : fmt::format("; {} pauses; a queue of up to {}", fabric->pauses,
                                    to_text(fabric->deepest)));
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
  if (!damage.empty()) document.item("Damaged frames: {}.", join(damage, ", "));
  if (!result.assertions.empty()) {
    document.item("Asserts: {} of {} hold.",
                  std::ranges::count_if(result.assertions, &AssertionResult::holds),
                  result.assertions.size());
  }
  document.list(result.notes);
}

Plot qp_rate_chart(const RunResult& result) {
  constexpr std::size_t max_series = 8;
  Plot plot{"Each QP's rate",
            "The wire rate of its data frames, retransmissions included.",
            {"time", "ns"},
            {"", "bit/s"}};
  const std::size_t stride = result.qps.size() / (max_series + 1) + 1;
  if (stride > 1) plot.caption += fmt::format(" One QP in {} is shown.", stride);
  for (std::size_t qp = 0; qp < result.qps.size(); qp += stride) {
    Points points;
    for (const Rate rate : result.qps[qp].rates)
      points.push_back({nanoseconds(result.step).get<double>() * static_cast<double>(points.size()),
                        static_cast<double>(rate.bits_per_second)});
    plot.series.push_back({fmt::format("QP {}", qp), points, "steps"});
  }
  return plot;
}

/// Charts the message latencies and the round trips. `percentiles` and `buckets` are taken from the
/// run's JSON.
void add_latency_charts(Charts& charts, const Json& percentiles, const Json& buckets) {
  Bars bars{"Message latency",
            "From a message's first bit to the last bit of the response that completes it.",
            {"", "ns"}};
  for (const auto& [percentile, time] : percentiles.items()) bars.add_row(percentile, time);
  charts.emplace_back(bars);

  Points points;
  double count = 0;
  // Draw the cumulative count at both edges of each bucket, and then scale it to a share.
  for (const Json& bucket : buckets) {
    points.push_back({bucket["low_ns"], count});
    count += bucket["count"].get<double>();
    points.push_back({bucket["high_ns"], count});
  }
  for (auto& [time, share] : points) share /= count;
  charts.emplace_back(Plot{"Round trips",
                           "The engine's histogram, from a request's first bit to its ACK's last.",
                           {.unit = "ns", .from_zero = false},
                           {"cumulative share", "share"},
                           {{"round trips", points}}});
}

void add_rerouting(Document& document, const Rerouting& rerouting) {
  if (rerouting.set.empty()) return;
  document.section("The tester is on one arm. Before the run, as root:").commands(rerouting.set);
  document.paragraph("Afterwards, or the hosts cannot reach each other:").commands(rerouting.undo);
}

Table traffic_table(const Plan& plan) {
  Table table{{"flow", "QPs", "messages", "size", "DSCP", "rate of each QP"}};
  for (const Stream& stream : plan.streams) {
    const Workload& workload = stream.workload;
    const TrainShape shape = workload.payload_shape(stream.line_rate);
    // One row for each flow: skip the streams of its other senders.
    if (stream.copy > 0) continue;
    table.add({std::to_string(stream.flow_index), std::to_string(stream.flow->qps()),
               stream.flow->endless ? "unlimited" : std::to_string(workload.messages),
               to_text(workload.message_size), std::to_string(workload.traffic_class >> 2),
               shape.paced() ? to_text(shape.mean_rate()) : "line rate"});
  }
  return table;
}

void add_duration(Document& document, const Plan& plan) {
  const std::string least = to_text(plan.min_time);
  const std::string most = to_text(plan.max_time);
  if (plan.min_time > plan.max_time) {
    document.paragraph(
        "Time: the flows need {} or more, and would be cut short at the duration of {}.", least,
        most);
  } else {
    document.paragraph(
        "Time: {} to {} on the wire{}.", least, most,
        plan.commands.empty() ? "" : ", after a second or two for each command to connect");
  }
}

Json plan_json(const Plan& plan) {
  return {{"play", play_names()[static_cast<std::size_t>(plan.cabling.play)]},
          {"dry_run", true},
          {"commands", plan.commands},
          {"before", plan.rerouting.set},
          {"afterwards", plan.rerouting.undo},
          {"notes", plan.notes},
          {"packets", plan.packets},
          {"wire_bytes", plan.wire_bytes.count},
          {"peak_rate_bps", plan.peak_rate.bits_per_second},
          {"least_ns", nanoseconds(plan.min_time)},
          {"most_ns", nanoseconds(plan.max_time)}};
}

Tone outcome_tone(Outcome outcome) {
  if (outcome == Outcome::complete) return Tone::good;
  return outcome == Outcome::incomplete || outcome == Outcome::failed ? Tone::bad : Tone::warning;
}

}  // namespace

Document document_of(const RunResult& result) {
  const Json json = json_of(result);
  Document document{
      .tone = outcome_tone(result.outcome), .json = json, .charts = {qp_rate_chart(result)}};
  document.set_headline("Run: {} after {}, with the tester {}.", name_of(result.outcome),
                        to_text(result.elapsed), role_text(result.play));
  add_latency_charts(document.charts, json["totals"]["latency_ns"],
                     json.value("round_trips", Json()));
  document.list(result.problems);
  document.section().table(qp_table(result));
  add_run_summary(document.section(), result);

  return document;
}

Document document_of(const Plan& plan, const std::string& engine) {
  Document document{.json = plan_json(plan)};
  document.set_headline("Dry run, with the tester {} on the {} engine. Nothing was sent.",
                        role_text(plan.cabling.play), engine);
  document.section("Commands:").commands(plan.commands);
  if (plan.commands.empty())
    document.section().paragraph("The devices are simulated, and no command is run.");
  add_rerouting(document, plan.rerouting);
  document.section(fmt::format("Traffic, at up to {}:", to_text(plan.peak_rate)))
      .table(traffic_table(plan));
  if (plan.packets > 0) {
    document.item(
        "The flows that end have {} packets, {} on the wire, before ACKs and retransmissions.",
        plan.packets, to_text(plan.wire_bytes));
  }
  document.list(plan.notes);
  add_duration(document.section(), plan);
  return document;
}

void announce_rerouting(const Rerouting& rerouting) {
  Document document;
  add_rerouting(document, rerouting);
  fmt::print(stderr, "{}", render_text(document));
}

}  // namespace rocelab
