#include "workflows/analysis/command/analysis_document.hpp"

#include <algorithm>

#include <fmt/format.h>

namespace rocelab {
namespace {

using analysis::Analysis;

std::string end_text(const analysis::End& end) {
  return to_text(end.address) + (end.qp ? fmt::format(" QP {:#x}", number_of(*end.qp)) : "");
}

/// Adds the table of flows, sorted by their number of impairments and then by their size.
void add_flows(Document& document, const Analysis& analysis) {
  constexpr std::size_t max_flow_rows = 16;
  std::vector<const analysis::Flow*> flows;
  flows.reserve(analysis.flows.size());
  for (const analysis::Flow& flow : analysis.flows) flows.push_back(&flow);
  std::ranges::stable_sort(flows, std::greater(), [](const analysis::Flow* flow) {
    return std::pair{flow->impairment_count, flow->bytes};
  });
  Table table{
      {"Requester", "Responder", "Messages", "Goodput", "Retransmitted", "NAKs", "Marks", "CNPs"}};
  for (const analysis::Flow* const flow : flows) {
    const analysis::Counts& counts = analysis.connections[flow->connection].counts;
    table.add({end_text(flow->requester), end_text(flow->responder),
               flow->requests_seen ? fmt::format("{} {} of {}", flow->messages, verb_name_of(*flow),
                                                 to_text(flow->message_size))
                                   : "not captured",
               (flow->estimated_packets > 0 ? "about " : "") + to_text(flow->goodput()),
               fmt::to_string(counts.retransmitted),
               fmt::to_string(counts.sequence_naks + counts.rnr_naks + counts.fatal_naks),
               fmt::to_string(flow->marks.count), fmt::to_string(flow->cnps.count)});
  }
  table.truncate(max_flow_rows);
  document.details().table(std::move(table));
}

/// Adds the table of what happened between the taps, with the hops that did the most first.
void add_hops(Document& document, const Analysis& analysis) {
  constexpr std::size_t max_hop_rows = 16;
  std::vector<analysis::Hop> hops = analysis.hops;
  std::ranges::stable_sort(hops, std::greater(), [](const analysis::Hop& hop) {
    return std::tuple{hop.missing, hop.marked, hop.delay_spread};
  });
  Table table{{"Packets", "Between", "Seen at both", "Missing", "Marked", "Reordered",
               "Delay varies by", "Round trip"}};
  for (const analysis::Hop& hop : hops) {
    table.add({to_text(hop.source) + " to " + to_text(hop.destination), hop.from + " and " + hop.to,
               fmt::to_string(hop.packets), fmt::to_string(hop.missing), fmt::to_string(hop.marked),
               fmt::to_string(hop.reordered), to_text(hop.delay_spread),
               hop.round_trip ? to_text(*hop.round_trip) : "unknown"});
  }
  table.truncate(max_hop_rows);
  document.section("What happened between the taps:").table(std::move(table));
}

void add_revealed_traits(Document& document, const Analysis& analysis) {
  constexpr std::size_t max_trait_rows = 24;
  Table table;
  for (const auto& [host, trait, value, at_most, frames] : analysis.traits) {
    table.add({to_text(host), name_of(trait), (at_most ? "at most " : "") + to_text(trait, value),
               fmt::format("frames {}", fmt::join(frames, ", "))});
  }
  table.truncate(max_trait_rows);
  document.section("Traits that the capture reveals; a delay includes the round trip to the host:")
      .table(std::move(table));
}

void add_finding(Document& document, const analysis::Finding& finding, const Analysis& analysis,
                 bool with_filter) {
  constexpr std::size_t max_frames_listed = 9;
  std::string title = name_of(finding.kind);
  if (finding.flow) {
    const analysis::Flow& flow = analysis.flows[*finding.flow];
    title += fmt::format(", {} to {}", end_text(flow.requester), end_text(flow.responder));
  }
  const auto frames =
      std::span(finding.frames).first(std::min(finding.frames.size(), max_frames_listed));
  document.section().list({title}).note("{}", finding.text);
  document.note("Frames: {}{}", fmt::join(frames, ", "),
                finding.frames.size() > max_frames_listed ? ", ..." : "");
  if (with_filter) document.note("Filter: {}", finding.filter);
}

}  // namespace

void add_findings(Document& document, const Analysis& analysis, bool with_filters) {
  constexpr std::ptrdiff_t max_findings_per_kind = 3;
  for (auto first = analysis.findings.begin(); first != analysis.findings.end();) {
    const auto end =
        std::ranges::upper_bound(analysis.findings, first->kind, {}, &analysis::Finding::kind);
    const std::ptrdiff_t shown = std::min(end - first, max_findings_per_kind);
    for (const analysis::Finding& finding : std::span(first, first + shown))
      add_finding(document, finding, analysis, with_filters);
    if (end - first > shown)
      document.item("and {} more of {}", end - first - shown, name_of(first->kind));
    first = end;
  }
}

void add_warnings(Document& document, const Analysis& analysis) {
  for (const std::string& warning : analysis.warnings) document.paragraph("Warning: {}", warning);
}

Document document_of(const Analysis& analysis) {
  const std::size_t count = analysis.findings.size();
  Document document{.tone = count == 0 ? Tone::good : Tone::bad};
  document.set_headline("{} findings.", count);
  if (count < 2) document.headline = count == 0 ? "No finding." : "One finding.";
  if (count == 0 && analysis.undecided) {
    document.tone = Tone::warning;
    document.set_headline("Inconclusive: {}.", *analysis.undecided);
  }
  add_findings(document, analysis, true);
  add_flows(document, analysis);
  add_hops(document, analysis);
  add_revealed_traits(document, analysis);
  add_warnings(document.section(), analysis);
  Words totals;
  for (const auto& [name, member] : analysis::count_fields())
    totals.push_back(fmt::format("{} {}", name, analysis.totals.*member));
  document.section().paragraph(
      "{} frames over {}, {} of them RoCEv2. ICRCs: {} right, {} wrong, {} unchecked.",
      analysis.frames, to_text(analysis.duration), analysis.roce_frames, analysis.icrc.ok,
      analysis.icrc.bad, analysis.icrc.unchecked);
  document.paragraph("{}", join(totals, ", "));
  return document;
}

}  // namespace rocelab
