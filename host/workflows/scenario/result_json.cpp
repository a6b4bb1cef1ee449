#include "workflows/scenario/result_json.hpp"

#include "traits/survey_json.hpp"

namespace rocelab {
namespace {

Json json_of(const Figures& figures) {
  Json json{{"completion_ns", figures.completion ? nanoseconds(*figures.completion) : Json()},
            {"bytes", figures.bytes.count},
            {"goodput_bps", figures.goodput.bits_per_second},
            {"steady_goodput_bps",
             figures.steady_goodput ? Json(figures.steady_goodput->bits_per_second) : Json()}};
  for (const auto& [name, member] : traffic_fields()) json[name] = figures.*member;
  return json;
}

/// For a flow or a whole run, which also have fairness and latency.
Json json_of_group(const Figures& figures) {
  Json json = json_of(figures);
  json["fairness"] = or_null(figures.fairness);
  json["latency_ns"] = Json();
  if (const std::optional<Latencies>& latency = figures.latency) {
    json["latency_ns"] = {{"p50", nanoseconds(latency->p50)},
                          {"p90", nanoseconds(latency->p90)},
                          {"p99", nanoseconds(latency->p99)},
                          {"p999", nanoseconds(latency->p999)},
                          {"max", nanoseconds(latency->max)}};
  }
  return json;
}

Json json_of(const QpResult& qp, std::size_t number) {
  Json json{{"qp", number}, {"flow", qp.flow}};
  json.update(json_of(qp));
  json["rates_bps"] = Json::array();
  for (const Rate rate : qp.rates) json["rates_bps"].push_back(rate.bits_per_second);
  return json;
}

Json json_of(const EventResult& event) {
  Json json{{"hits", event.hits}, {"first", nullptr}};
  if (event.hits > 0) {
    json["first"] = {{"time_ns", nanoseconds(event.time)},
                     {"qp", or_null(event.qp)},
                     {"psn", event.psn ? Json(event.psn->value()) : Json()}};
  }
  return json;
}

Json json_of(const FabricCounts& fabric, bool has_queue_stats) {
  return {{"dropped", fabric.dropped},
          {"marked", fabric.marked},
          {"pauses", has_queue_stats ? Json(fabric.pauses) : Json()},
          {"deepest_bytes", has_queue_stats ? Json(fabric.deepest.count) : Json()}};
}

Json json_of(const Histogram& histogram) {
  Json buckets = Json::array();
  for (std::size_t bucket = 0; bucket < Histogram::buckets; ++bucket) {
    if (histogram.count(bucket) == 0) continue;
    buckets.push_back({{"low_ns", nanoseconds(histogram.low(bucket))},
                       {"high_ns", nanoseconds(histogram.high(bucket))},
                       {"count", histogram.count(bucket)}});
  }
  return buckets;
}

}  // namespace

std::string name_of(Outcome outcome) {
  // These are in the order of Outcome.
  constexpr std::array names{"complete", "incomplete", "not-met", "invalid", "failed"};
  return names.at(static_cast<std::size_t>(outcome));
}

Json json_of(const RunResult& result) {
  Json json;
  json["play"] = play_names()[static_cast<std::size_t>(result.play)];
  json["outcome"] = name_of(result.outcome);
  json["problems"] = result.problems;
  json["notes"] = result.notes;
  json["elapsed_ns"] = nanoseconds(result.elapsed);
  json["totals"] = json_of_group(result.totals);
  json["step_ns"] = nanoseconds(result.step);
  for (const char* list : {"flows", "qps", "events", "asserts"}) json[list] = Json::array();
  for (const Figures& flow : result.flows) json["flows"].push_back(json_of_group(flow));
  for (const QpResult& qp : result.qps) json["qps"].push_back(json_of(qp, json["qps"].size()));
  for (const EventResult& event : result.events) json["events"].push_back(json_of(event));
  for (const auto& [metric, value, holds, text] : result.assertions)
    json["asserts"].push_back(
        {{"metric", metric}, {"value", or_null(value)}, {"holds", holds}, {"text", text}});
  json["switch"] =
      result.fabric ? json_of(*result.fabric, result.play != Play::network_switch) : Json();
  if (result.play == Play::none) return json;
  for (const auto& [name, member] : counter_fields())
    json["counters"][std::string(name)] = result.counters.*member;
  json["round_trips"] = json_of(result.round_trips);
  return json;
}

}  // namespace rocelab
