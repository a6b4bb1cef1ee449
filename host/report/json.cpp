#include <nlohmann/json.hpp>

#include "report/report.hpp"

namespace rocelab {
namespace {

using Json = nlohmann::ordered_json;

constexpr int format_version = 1;

std::string dump(const Json& json) {
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

Json nanoseconds(Duration duration) {
  if (duration % 1ns == Duration::zero()) return duration / 1ns;
  return std::chrono::duration<double, std::nano>(duration).count();
}

Json json_of(Trait trait, const Value& value) {
  if (const auto* duration = std::get_if<Duration>(&value)) return nanoseconds(*duration);
  if (const auto* count = std::get_if<Count>(&value)) return count->number;
  return to_text(trait, value);
}

Json json_of(Trait trait, const Range& range) {
  return {{"low", json_of(trait, range.low)}, {"high", json_of(trait, range.high)}};
}

Json json_of(Trait trait, const Measurement& measurement) {
  if (!measurement.value) {
    return {{"value", nullptr}, {"reason", measurement.reason}, {"hidden", measurement.hidden}};
  }
  Json json{{"value", json_of(trait, *measurement.value)}};
  json.update(json_of(trait, measurement.interval));
  const Value& kind = declaration(trait).reference;
  if (std::holds_alternative<Duration>(kind)) json["unit"] = "ns";
  if (std::holds_alternative<Count>(kind)) json["unit"] = "count";
  json["evidence"] = Json::array();
  for (const Evidence& frame : measurement.evidence) {
    json["evidence"].push_back({{"from", frame.from_tester ? "tester" : "device"},
                                {"packet", frame.packet},
                                {"psn", frame.psn.value()},
                                {"time_ns", nanoseconds(frame.time.time_since_epoch())}});
  }
  return json;
}

Json header(const Provenance& provenance) {
  return {{"format", format_version}, {"engine", provenance.engine}, {"seed", provenance.seed}};
}

Json json_of(const Fingerprint& fingerprint, const Provenance& provenance) {
  Json json = header(provenance);
  json["traits"] = Json::object();
  for (const auto& [trait, measurement] : fingerprint)
    json["traits"][name_of(trait)] = json_of(trait, measurement);
  return json;
}

Json findings(const Localization& localization, Standing standing) {
  Json list = Json::array();
  for (const Trait trait : localization.diagnosis.traits_that_are(standing)) {
    list.push_back({{"role", name_of(declaration(trait).role)}, {"trait", name_of(trait)}});
  }
  return list;
}

Json json_of(const Traffic& traffic, Duration time) {
  return {{"messages", traffic.messages},
          {"bytes", traffic.bytes.count},
          {"goodput_bps", goodput(traffic, time).bits_per_second},
          {"packets", traffic.packets},
          {"retransmitted", traffic.retransmitted},
          {"dropped", traffic.dropped},
          {"ce_marked", traffic.ce_marked},
          {"acks", traffic.acks},
          {"sequence_naks", traffic.sequence_naks},
          {"cnps", traffic.cnps},
          {"timeouts", traffic.timeouts}};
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

std::string to_json(const Fingerprint& fingerprint, const Provenance& provenance) {
  return dump(json_of(fingerprint, provenance));
}

std::string to_json(const Localization& localization, const Provenance& provenance) {
  Json json = json_of(localization.fingerprint, provenance);
  json["expected"] = Json::object();
  for (const auto& [trait, expectation] : localization.expected) {
    if (localization.fingerprint.contains(trait))
      json["expected"][name_of(trait)] = json_of(trait, expectation.range);
  }
  json["verdict"] = name_of(localization.diagnosis.verdict);
  json["causes"] = findings(localization, Standing::deviates);
  json["other_deviations"] = Json::array();
  json["undecided"] = findings(localization, Standing::undecided);
  return dump(json);
}

std::string to_json(const RunResult& result, const Provenance& provenance) {
  Json json = header(provenance);
  json["play"] = name_of(result.play);
  json["outcome"] = name_of(result.outcome);
  json["problems"] = result.problems;
  json["elapsed_ns"] = nanoseconds(result.elapsed);
  json["totals"] = json_of(result.totals, result.elapsed);
  json["qps"] = Json::array();
  for (const QpResult& qp : result.qps) {
    Json entry{{"qp", json["qps"].size()},
               {"flow", qp.flow},
               {"completion_ns", qp.completion ? nanoseconds(*qp.completion) : Json()}};
    entry.update(json_of(qp.traffic, qp.completion.value_or(result.elapsed)));
    json["qps"].push_back(std::move(entry));
  }
  json["events"] = Json::array();
  for (const std::uint64_t hits : result.event_hits) json["events"].push_back({{"hits", hits}});
  for (const auto& [name, member] : counter_fields())
    json["counters"][std::string(name)] = result.counters.*member;
  json["round_trips"] = json_of(result.round_trips);
  return dump(json);
}

std::string to_json(const Checkup& checkup, const Provenance& provenance) {
  Json json = header(provenance);
  json["ready"] = checkup.ready();
  for (const auto& [name, result, detail] : checkup.checks) {
    json["checks"].push_back({{"name", name}, {"result", name_of(result)}, {"detail", detail}});
  }
  return dump(json);
}

std::string error_to_json(const std::string& message) {
  return dump({{"format", format_version}, {"error", message}});
}

}  // namespace rocelab
