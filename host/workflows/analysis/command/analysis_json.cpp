#include "traits/survey_json.hpp"
#include "wire/names.hpp"
#include "workflows/analysis/command/analysis_document.hpp"
#include "workflows/analysis/warnings.hpp"

namespace rocelab {
namespace {

using analysis::Analysis;

Json json_of(const analysis::Counts& counts) {
  Json json;
  for (const auto& [name, member] : analysis::count_fields()) json[name] = counts.*member;
  return json;
}

Json json_of(const analysis::End& end) {
  return {{"address", to_text(end.address)}, {"qp", end.qp ? Json(number_of(*end.qp)) : Json()}};
}

Json json_of(const analysis::Delays& delays) {
  const std::optional<Duration> mean = delays.mean();
  if (!mean) return {};
  return {{"min", nanoseconds(delays.min_delay)},
          {"mean", nanoseconds(*mean)},
          {"max", nanoseconds(delays.max_delay)}};
}

Json json_of(const analysis::Reordering& reordering) {
  if (reordering.packets + reordering.naks == 0) return {};
  return {{"packets", reordering.packets},
          {"max_depth", reordering.max_depth},
          {"max_delay_ns", nanoseconds(reordering.max_delay)},
          {"naks", reordering.naks}};
}

Json hops_json(const Analysis& analysis) {
  Json list = Json::array();
  for (const analysis::Hop& hop : analysis.hops) {
    list.push_back(
        {{"source", to_text(hop.source)},
         {"destination", to_text(hop.destination)},
         {"from", hop.from},
         {"to", hop.to},
         {"packets", hop.packets},
         {"missing", hop.missing},
         {"marked", hop.marked},
         {"reordered", hop.reordered},
         {"dscp_rewritten", hop.dscp_rewritten.packets},
         {"ecn_cleared", hop.ecn_cleared.packets},
         {"delay_spread_ns", nanoseconds(hop.delay_spread)},
         {"round_trip_ns", hop.round_trip ? Json(nanoseconds(*hop.round_trip)) : Json()}});
  }
  return list;
}

Json pauses_json(const Analysis& analysis) {
  Json list = Json::array();
  for (const auto& [source, priority, frames, paused, share] : analysis.paused_priorities) {
    list.push_back({{"source", to_text(source)},
                    {"priority", priority},
                    {"frames", frames},
                    {"paused_ns", nanoseconds(paused)},
                    {"share", share}});
  }
  return list;
}

Json link_rate_json(const analysis::LinkRate& link) {
  constexpr std::array bases{"given", "traffic", "pause-refresh", "assumed"};
  return {{"bps", link.rate.bits_per_second},
          {"basis", bases.at(static_cast<std::size_t>(link.basis))}};
}

Json other_frames_json(const Analysis& analysis) {
  Json json = Json::object();
  for (const auto& [protocol, count] : analysis::most_common_protocols(analysis))
    json[analysis::name_of(protocol)] = count;
  return json;
}

Json json_of(const analysis::Flow& flow) {
  const auto if_requests_seen = [&](const Json& value) {
    return flow.requests_seen ? value : Json();
  };
  return {{"requester", json_of(flow.requester)},
          {"responder", json_of(flow.responder)},
          {"requests_seen", flow.requests_seen},
          {"answers_seen", flow.answers_seen},
          {"service", name_of(flow.service)},
          {"verb", if_requests_seen(verb_name_of(flow))},
          {"message_size", if_requests_seen(flow.message_size.count)},
          {"messages", if_requests_seen(flow.messages)},
          {"first_psn", if_requests_seen(flow.first_psn.value())},
          {"mtu", or_null(flow.mtu)},
          {"vlan", or_null(flow.vlan)},
          {"dscp", flow.traffic_class >> 2},
          {"packets", flow.packets},
          {"bytes", flow.bytes.count},
          {"estimated_packets", flow.estimated_packets},
          {"reordering", json_of(flow.reordering)},
          {"start_ns", nanoseconds(flow.span.from.time_since_epoch())},
          {"duration_ns", nanoseconds(flow.span.length())},
          {"goodput_bps", flow.goodput().bits_per_second}};
}

Json json_of(const analysis::Connection& connection, std::span<const analysis::Flow> flows) {
  constexpr std::array pairings{"none", "cm", "perftest", "psn", "guess"};
  Json json = Json::object();
  // An object that grows copies all that it holds.
  json.get_ref<Json::object_t&>().reserve(16);
  json["ends"] = Json::array({json_of(connection.ends[0]), json_of(connection.ends[1])});
  json["paired_by"] = pairings.at(static_cast<std::size_t>(connection.pairing));
  json["frames"] = connection.frames;
  for (const auto& [name, member] : analysis::count_fields()) {
    if (member != &analysis::Counts::pfc_frames) json[name] = connection.counts.*member;
  }
  json["filter"] = connection.filter;
  Json& list = json["flows"] = Json::array();
  for (const analysis::Flow& flow : flows) list.push_back(json_of(flow));
  return json;
}

/// The members of the list of connections, one to a line. They are written one by one, since a tree
/// of 100,000 takes seconds to build and to free.
std::string connections_text(const Analysis& analysis) {
  std::string text;
  for (std::size_t index = 0; index < analysis.connections.size(); ++index) {
    const auto flows =
        std::ranges::equal_range(analysis.flows, index, {}, &analysis::Flow::connection);
    text += index == 0 ? "\n    " : ",\n    ";
    text += json_of(analysis.connections[index], flows).dump();
  }
  return text.empty() ? text : text + "\n  ";
}

}  // namespace

Json findings_json(const Analysis& analysis) {
  constexpr std::array sides{"unknown", "before", "after"};
  Json list = Json::array();
  for (const analysis::Finding& finding : analysis.findings) {
    const bool is_loss = finding.kind == analysis::FindingKind::loss;
    list.push_back(
        {{"kind", name_of(finding.kind)},
         {"connection", finding.flow ? Json(analysis.flows[*finding.flow].connection) : Json()},
         {"count", finding.count},
         {"side", is_loss ? Json(sides.at(static_cast<std::size_t>(finding.side))) : Json()},
         {"hop", or_null(finding.hop)},
         {"psn", finding.psn ? Json(finding.psn->value()) : Json()},
         {"nak_delay_ns", json_of(finding.nak_delay)},
         {"delay_ns", json_of(finding.delay)},
         {"text", finding.text},
         {"frames", finding.frames},
         {"filter", finding.filter}});
  }
  return list;
}

std::string analysis_json(const Analysis& analysis) {
  Json traits = Json::array();
  for (const auto& [host, trait, value, at_most, frames] : analysis.traits) {
    traits.push_back({{"host", to_text(host)},
                      {"trait", name_of(trait)},
                      {"value", json_of(trait, value)},
                      {"at_most", at_most},
                      {"frames", frames}});
  }
  const auto& [ok, bad, unchecked] = analysis.icrc;
  const auto& [roce_v1, infiniband, link_type, opcode] = analysis.unsupported;
  const auto& capture = analysis.capture;
  const Json json{{"format", format_version},
                  {"frames", analysis.frames},
                  {"roce_frames", analysis.roce_frames},
                  {"duration_ns", nanoseconds(analysis.duration)},
                  {"icrc", {{"ok", ok}, {"bad", bad}, {"unchecked", unchecked}}},
                  {"totals", json_of(analysis.totals)},
                  {"unsupported",
                   {{"roce_v1", roce_v1},
                    {"infiniband", infiniband},
                    {"link_type", link_type},
                    {"opcode", opcode}}},
                  {"capture",
                   {{"doubled", capture.doubled},
                    {"reordered", capture.reordered},
                    {"dropped_by_capturer", capture.dropped_by_capturer},
                    {"dropped_by_mirror", capture.dropped_by_mirror},
                    {"unexplained", capture.unexplained},
                    {"unreadable", capture.unreadable},
                    {"clock_steps_back", capture.clock.back},
                    {"clock_steps_forward", capture.clock.forward}}},
                  {"other_frames", other_frames_json(analysis)},
                  {"undecided", or_null(analysis.undecided)},
                  {"warnings", analysis.warnings},
                  {"link_rate", link_rate_json(analysis.link_rate)},
                  {"pauses", pauses_json(analysis)},
                  {"hops", hops_json(analysis)},
                  {"connections", Json::array()},
                  {"findings", findings_json(analysis)},
                  {"revealed_traits", traits}};
  std::string text = dump(json);
  constexpr std::string_view list_start = "\n  \"connections\": [";
  return text.insert(text.find(list_start) + list_start.size(), connections_text(analysis));
}

}  // namespace rocelab
