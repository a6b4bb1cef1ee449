#include "fabric/scenario_export.hpp"

#include <algorithm>

#include "common/error.hpp"

namespace rocelab::fabric {
namespace {

std::string ascii_only(std::string text) {
  std::ranges::replace_if(text, [](char ch) { return ch < ' ' || ch > '~'; }, '?');
  return text;
}

}  // namespace

ExportedScenario scenario_of(std::span<const FlowGroup> groups, const std::string& what,
                             Rate tester_rate) {
  constexpr std::uint64_t max_message_bytes = 1 << 30;
  if (groups.size() > ExportedScenario::max_groups)
    throw InputError("{} has too many distinct flows for one scenario; export less", what);
  ExportedScenario exported;
  double total_bps = 0;
  for (const FlowGroup& group : groups) {
    total_bps += static_cast<double>(group.flows) * group.bits_per_second;
    exported.flows += group.flows;
    exported.bytes.count += group.flows * group.size.count;
  }
  // The rates of a scenario's paced QPs must add up to no more than the link rate, even if the QPs
  // send at different times. The 0.1% margin allows for rates being rounded to four digits.
  exported.scale =
      std::min(1.0, 0.999 * static_cast<double>(tester_rate.bits_per_second) / total_bps);
  // A full QP carries `flows_per_qp` flows. Set aside one QP for each group's leftover flows.
  const std::uint64_t full_qps = ExportedScenario::max_qps - groups.size();
  const std::uint64_t flows_per_qp = (exported.flows + full_qps - 1) / full_qps;
  std::string flow_tables;
  Nanoseconds end{};
  for (const FlowGroup& group : groups) {
    const Nanoseconds start = group.start / exported.scale;
    const double scaled_bps = group.bits_per_second * exported.scale;
    const std::uint64_t messages = (group.size.count - 1) / max_message_bytes + 1;
    // The 100 extra bytes allow for the headers of a small flow's packet.
    end = std::max(
        end, start + Nanoseconds(8e9 * static_cast<double>(group.size.count + 100) / scaled_bps));
    if (end > 100h) throw InputError("{} would take the tester over 100 hours; export less", what);
    // Each QP carries `flows_per_qp` flows, and one more QP carries the remainder.
    for (const auto& [qps, qp_flows] :
         {std::pair{group.flows / flows_per_qp, flows_per_qp}, {1, group.flows % flows_per_qp}}) {
      if (qps * qp_flows == 0) continue;
      flow_tables += fmt::format(
          "\n# Job {}\n[[flow]]\nqps = {}\nmessages = {}\nmessage_size = \"{}B\"\nmtu = 4096\nrate "
          "= \"{}\"\n{}",
          ascii_only(group.job), qps, qp_flows * messages, group.size.count / messages,
          to_text(Rate{static_cast<std::uint64_t>(scaled_bps * static_cast<double>(qp_flows)) + 1}),
          start >= 1ns ? fmt::format("start = \"{:.0f}ns\"\n", start.count()) : "");
      exported.qps += qps;
    }
  }
  // The duration is generous: twice the expected time, plus a second.
  exported.scenario = fmt::format(
      "# {}: {} flows, at {:.3g} times their rates in the fabric.\n{}play = \"sender\"\nduration = "
      "\"{:.0f}ms\"\n{}",
      ascii_only(what), exported.flows, exported.scale,
      flows_per_qp > 1 ? fmt::format("# Each QP stands for up to {} flows.\n", flows_per_qp) : "",
      2 * end / 1ms + 1000, flow_tables);
  return exported;
}

}  // namespace rocelab::fabric
