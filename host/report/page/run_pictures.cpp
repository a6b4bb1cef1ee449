#include <algorithm>

#include <fmt/core.h>

#include "report/page/drawing.hpp"

namespace rocelab {
namespace {

constexpr std::size_t most_series = 8;

void draw_rates(const Json& result, Pictures& pictures) {
  const Json& qps = member_of(result, "qps");
  if (!qps.is_array() || !member_of(result, "step_ns").is_number()) return;
  const double step = result["step_ns"];
  Plot plot{"Each QP's rate",
            "Of its payload's frames on the wire, resends included.",
            {"time", "ns"},
            {"", "bit/s"}};
  const std::size_t stride = qps.size() / (most_series + 1) + 1;
  if (stride > 1) plot.caption += fmt::format(" One QP in {} is shown.", stride);
  for (std::size_t qp = 0; qp < qps.size(); qp += stride) {
    Points& points =
        plot.series.emplace_back(Plot::Series{fmt::format("QP {}", qp), {}, "steps"}).points;
    for (const Json& rate : member_of(qps[qp], "rates_bps"))
      points.push_back({step * static_cast<double>(points.size()), rate});
  }
  draw(plot, pictures);
}

void draw_latencies(const Json& result, Pictures& pictures) {
  Bars bars{"Message latency",
            "From a message's first bit to the last bit of the answer that completes it.",
            {"", "ns"},
            {},
            {{"latency"}}};
  for (const auto& [percentile, time] :
       member_of(member_of(result, "totals"), "latency_ns").items()) {
    bars.rows.push_back(percentile);
    bars.series[0].values.push_back(time);
  }
  draw(bars, pictures);

  Points points;
  double count = 0;
  for (const Json& bucket : member_of(result, "round_trips")) {
    points.push_back({bucket["low_ns"], count});
    points.push_back({bucket["high_ns"], count += bucket["count"].get<double>()});
  }
  for (auto& [time, share] : points) share /= count;
  draw(Plot{"Round trips",
            "The engine's histogram, from a request's first bit to its ACK's last.",
            {"", "ns", false, false},
            {"share within", "share"},
            {{"round trips", points}}},
       pictures);
}

std::string cell_text(const Json& value) {
  return value.is_string() ? value.get<std::string>() : value.dump();
}

/// The first key that was varied goes across, and the others make the series.
void draw_sweep(const Json& result, const char* figure, const char* title, const char* unit,
                Pictures& pictures) {
  const Json& varied = result["varied"];
  const std::string across = varied[0];
  Plot plot{title, "", {across, "", false, false}, {"", unit}};
  Bars bars{title, "", {"", unit}, {}, {{title}}};
  for (const Json& point : member_of(result, "points")) {
    Words others;
    for (std::size_t key = 1; key < varied.size(); ++key)
      others.push_back(cell_text(varied[key]) + " " + cell_text(member_of(point, varied[key])));
    const std::string name = join(others, ", ");
    Json x = member_of(point, across);
    for (const auto& [ending, own] :
         {std::pair{"_ns", "ns"}, {"_bps", "bit/s"}, {"_bytes", "bytes"}}) {
      if (point.contains(across + ending))
        std::tie(x, plot.x.unit) = std::pair{point[across + ending], own};
    }
    if (!member_of(point, figure).is_number()) continue;
    if (!x.is_number()) {
      bars.rows.push_back(cell_text(point[across]) + (name.empty() ? "" : ", " + name));
      bars.series[0].values.push_back(point[figure]);
      continue;
    }
    if (std::ranges::count(plot.series, name, &Plot::Series::name) == 0)
      plot.series.push_back({name});
    if (const auto own = std::ranges::find(plot.series, name, &Plot::Series::name);
        own - plot.series.begin() < std::ptrdiff_t{most_series}) {
      own->points.push_back({x, point[figure]});
    } else {
      plot.series.pop_back();
      plot.caption = "Only the first series are shown.";
    }
  }
  for (Plot::Series& series : plot.series) std::ranges::sort(series.points);
  draw(plot, pictures);
  draw(bars, pictures);
}

}  // namespace

Pictures run_pictures(const Json& result) {
  Pictures pictures;
  draw_rates(result, pictures);
  draw_latencies(result, pictures);
  if (result.contains("varied")) {
    draw_sweep(result, "goodput_bps", "Goodput", "bit/s", pictures);
    draw_sweep(result, "completion_ns", "Completion time", "ns", pictures);
    draw_sweep(result, "latency_p99_ns", "99th percentile of latency", "ns", pictures);
  }
  return pictures;
}

}  // namespace rocelab
