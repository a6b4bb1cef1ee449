#include <algorithm>

#include <fmt/core.h>

#include "report/page/drawing.hpp"

namespace rocelab {
namespace {

void put(Bars& bars, const std::string& series, const Json& value) {
  if (std::ranges::count(bars.series, series, &Bars::Series::name) == 0)
    bars.series.push_back({series});
  std::ranges::find(bars.series, series, &Bars::Series::name)->values.push_back(value);
}

void draw_topologies(const Json& result, Pictures& pictures) {
  Bars times{"Iteration time", "At equal bandwidth for a GPU.", {"", "ns"}};
  Bars costs{"Cost for each GPU", "Of the fabric alone.", {result.value("currency", "")}};
  Bars power{"Power for each GPU", "Of the fabric alone.", {"watts"}};
  Bars cuts{"Bisection",
            "As a multiple of a full fat-tree's, by the narrowest cut that was found.",
            {"", "times"}};
  for (const Json& one : member_of(result, "topologies")) {
    for (Bars* bars : {&times, &costs, &power, &cuts}) bars->rows.push_back(one["topology"]);
    for (std::size_t job = 0; job < std::min<std::size_t>(one["jobs"].size(), 8); ++job)
      put(times, one["jobs"][job]["name"], one["jobs"][job]["iteration_ns"]);
    put(costs, "cost", one["cost"].get<double>() / one["gpus"].get<double>());
    put(power, "watts", one["watts"].get<double>() / one["gpus"].get<double>());
    put(cuts, "at equal link rates", one["bisection"]["at_equal_link_rate"]["high"]);
    put(cuts, "at equal GPU rates", one["bisection"]["at_equal_gpu_rate"]["high"]);
  }
  for (const Bars* bars : {&times, &cuts, &costs, &power}) draw(*bars, pictures);
}

void draw_policies(const Json& result, Pictures& pictures) {
  for (const std::string phases : {"apart", "together"}) {
    Bars bars{"Mean flow completion time, with phases " + phases, "", {"", "ns"}};
    for (const Json& row : member_of(result, "comparisons")) {
      if (member_of(row, "phases") != phases) continue;
      bars.rows.push_back(row["workload"]);
      for (const auto& [policy, figures] : row["policies"].items()) {
        if (policy.find(" without ") == std::string::npos)
          put(bars, policy, figures["mean_fct_ns"]);
      }
    }
    draw(bars, pictures);
  }
}

void draw_stages(const Json& result, Pictures& pictures) {
  Bars bars{"Completion time at each stage",
            "By the share of the traffic that is on the new fabric.",
            {"", "ns"}};
  for (const Json& stage : member_of(result, "stages")) {
    bars.rows.push_back(fmt::format("{:.0f}%", 100 * stage["traffic_share"].get<double>()));
    put(bars, "mean", stage["mean_fct_ns"]);
    put(bars, "p99", stage["p99_fct_ns"]);
  }
  draw(bars, pictures);
}

void draw_recoveries(const Json& result, Pictures& pictures) {
  Plot plot{"Detection and reconvergence",
            "One dot for each failure.",
            {"detection", "ns"},
            {"reconvergence", "ns"},
            {{"failure", {}, "dots"}}};
  for (const Json& failure : member_of(result, "failures")) {
    if (result.contains("parts"))
      plot.series[0].points.push_back({failure["detection_ns"], failure["reconvergence_ns"]});
  }
  draw(plot, pictures);
}

}  // namespace

Pictures planning_pictures(const Json& result) {
  Pictures pictures;
  for (const auto part : {draw_topologies, draw_policies, draw_stages, draw_recoveries})
    part(result, pictures);
  return pictures;
}

}  // namespace rocelab
