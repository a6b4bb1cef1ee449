#include <algorithm>

#include <fmt/format.h>

#include "report/capture.hpp"
#include "report/table.hpp"
#include "wire/names.hpp"

namespace rocelab {
namespace {

using analysis::Analysis;

std::string end_text(const analysis::End& end) {
  return to_text(end.address) + (end.qp ? fmt::format(" QP {:#x}", number_of(*end.qp)) : "");
}

std::string flows_text(const Analysis& analysis) {
  constexpr std::size_t most_rows = 16;
  std::vector<const analysis::Flow*> flows;
  flows.reserve(analysis.flows.size());
  for (const analysis::Flow& flow : analysis.flows) flows.push_back(&flow);
  std::ranges::stable_sort(flows, std::greater(), [](const analysis::Flow* flow) {
    return std::pair{flow->trigger_count, flow->bytes};
  });
  std::vector<Words> rows{
      {"Requester", "Responder", "Messages", "Goodput", "Resent", "NAKs", "Marks", "CNPs"}};
  for (const analysis::Flow* const flow :
       std::span(flows).first(std::min(flows.size(), most_rows))) {
    const analysis::Counts& counts = analysis.connections[flow->connection].counts;
    rows.push_back({end_text(flow->requester), end_text(flow->responder),
                    flow->requests_seen
                        ? fmt::format("{} {} of {}", flow->messages, name_of(flow->verb),
                                      to_text(flow->message_size))
                        : "not captured",
                    to_text(flow->goodput()), fmt::to_string(counts.retransmitted),
                    fmt::to_string(counts.sequence_naks + counts.rnr_naks + counts.fatal_naks),
                    fmt::to_string(flow->marks.count), fmt::to_string(flow->cnps.count)});
  }
  if (flows.empty()) return "";
  return "\n" + table(rows) +
         (flows.size() > most_rows
              ? fmt::format("  and {} more flows, which --json lists\n", flows.size() - most_rows)
              : "");
}

std::string traits_text(const Analysis& analysis) {
  constexpr std::size_t most_rows = 24;
  if (analysis.traits.empty()) return "";
  std::vector<Words> rows;
  for (const auto& [host, trait, value, at_most, frames] : analysis.traits) {
    if (rows.size() == most_rows) break;
    rows.push_back({to_text(host), name_of(trait),
                    (at_most ? "at most " : "") + to_text(trait, value),
                    fmt::format("frames {}", fmt::join(frames, ", "))});
  }
  return "\nTraits that the capture reveals; a delay includes the way to the host and back:\n" +
         table(rows) +
         (analysis.traits.size() > most_rows ? "  and more, which --json lists\n" : "");
}

}  // namespace

std::string findings_text(const Analysis& analysis, bool with_filters) {
  constexpr std::ptrdiff_t most_of_a_kind = 3;
  constexpr std::size_t most_frames = 9;
  std::string text;
  for (auto finding = analysis.findings.begin(); finding != analysis.findings.end();) {
    const auto end =
        std::ranges::upper_bound(analysis.findings, finding->kind, {}, &analysis::Finding::kind);
    const std::ptrdiff_t shown = std::min(end - finding, most_of_a_kind);
    for (const analysis::Finding& one : std::span(finding, finding + shown)) {
      text += "\n  " + name_of(one.kind);
      if (one.flow) {
        const analysis::Flow& flow = analysis.flows[*one.flow];
        text += fmt::format(", {} to {}", end_text(flow.requester), end_text(flow.responder));
      }
      text += fmt::format(
          "\n    {}\n    Frames: {}{}\n", one.text,
          fmt::join(std::span(one.frames).first(std::min(one.frames.size(), most_frames)), ", "),
          one.frames.size() > most_frames ? ", ..." : "");
      if (with_filters) text += fmt::format("    Filter: {}\n", one.filter);
    }
    if (end - finding > shown)
      text += fmt::format("  and {} more of {}\n", end - finding - shown, name_of(finding->kind));
    finding = end;
  }
  return text;
}

std::string to_text(const Analysis& analysis) {
  const std::size_t count = analysis.findings.size();
  std::string text = count == 0   ? "No finding.\n"
                     : count == 1 ? "One finding.\n"
                                  : fmt::format("{} findings.\n", count);
  text += findings_text(analysis, true) + flows_text(analysis) + traits_text(analysis);
  if (!analysis.warnings.empty()) text += "\n";
  for (const std::string& warning : analysis.warnings)
    text += fmt::format("Warning: {}\n", printable(warning));
  Words totals;
  for (const auto& [name, member] : analysis::count_fields())
    totals.push_back(fmt::format("{} {}", name, analysis.totals.*member));
  return text + fmt::format(
                    "\n{} frames over {}, {} of them RoCEv2. ICRCs: {} right, {} wrong, {} "
                    "unchecked.\n{}\n",
                    analysis.frames, to_text(analysis.duration), analysis.roce_frames,
                    analysis.icrc.ok, analysis.icrc.bad, analysis.icrc.unchecked,
                    join(totals, ", "));
}

}  // namespace rocelab
