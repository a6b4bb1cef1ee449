#include "workflows/analysis/command/frame_charts.hpp"

#include <algorithm>
#include <utility>

#include "wire/capture/dissect.hpp"
#include "workflows/analysis/analyzer.hpp"

namespace rocelab {
namespace {

constexpr std::size_t max_flows_tracked = 100'000;
constexpr std::size_t max_time_steps = 600;

FrameSummary::Event event_of(const Dissection& frame) {
  const Packet& packet = frame.packet;
  if (frame.icrc == Dissection::Icrc::bad) return FrameSummary::Event::bad_icrc;
  if (packet.is_cnp()) return FrameSummary::Event::cnp;
  if (packet.kind() == PacketKind::nak)
    return packet.aeth.is_rnr_nak() ? FrameSummary::Event::rnr_nak
           : packet.aeth.is_fatal() ? FrameSummary::Event::fatal_nak
                                    : FrameSummary::Event::nak;
  return packet.is_marked() ? FrameSummary::Event::mark : FrameSummary::Event::none;
}

}  // namespace

/// The time step that contains `time`, in the given line. If `time` lies past the last possible
/// step, the steps of all lines are merged in pairs until it fits.
FrameCharts::Step& FrameCharts::step_of(std::size_t line, double time) {
  for (; time >= step_ns_ * max_time_steps; step_ns_ *= 2) {
    for (std::vector<Step>& steps : lines_) {
      std::vector<Step> merged((steps.size() + 1) / 2);
      for (std::size_t index = 0; index < steps.size(); ++index) {
        merged[index / 2].bits += steps[index].bits;
        for (const auto& extreme : steps[index].extremes) merged[index / 2].take(extreme);
      }
      steps = std::move(merged);
    }
  }
  std::vector<Step>& steps = lines_.at(line);
  const auto index = static_cast<std::size_t>(time / step_ns_);
  steps.resize(std::max(steps.size(), index + 1));
  return steps[index];
}

/// Adds the frame to its flow's line, and marks it as a gap or a retransmission if it is one.
void FrameCharts::track(FrameSummary& summary, double bits) {
  const Packet& packet = summary.packet;
  step_of(totals_line, summary.time_ns).bits += bits;
  const std::tuple key{summary.source, summary.destination, packet.destination_qp,
                       packet.is_from_requester()};
  if (flows_.size() == max_flows_tracked && !flows_.contains(key)) return;
  const auto [entry, is_new] = flows_.try_emplace(key, Flow{packet.psn, 0, line_names_.size()});
  if (is_new && line_names_.size() < max_flows_drawn)
    line_names_.push_back(
        fmt::format("{}{} QP {:#x}", packet.is_from_requester() ? "" : "responses to ",
                    to_text(summary.destination), number_of(packet.destination_qp)));
  Flow& flow = entry->second;
  const std::int64_t advance = packet.psn.distance_from(std::exchange(flow.last_psn, packet.psn));
  // A READ request takes one PSN for each response, so a jump after it is no gap.
  const bool after_read = std::exchange(flow.last_was_read, packet.opcode == Opcode::read_request);
  flow.relative_psn += advance;
  if (flow.relative_psn < flow.highest_end) {
    // One frame does not show whether a packet that fills a gap is late or retransmitted.
    summary.event = flow.gaps.fill(flow.relative_psn) ? FrameSummary::Event::fills_gap
                                                      : FrameSummary::Event::retransmission;
  } else if (flow.relative_psn > flow.highest_end && !after_read) {
    summary.event = FrameSummary::Event::gap;
    flow.gaps.add(flow.highest_end, flow.relative_psn, {summary.number});
  }
  flow.highest_end = std::max(flow.highest_end, flow.relative_psn + 1);
  if (flow.line < max_flows_drawn)
    step_of(flow.line, summary.time_ns)
        .take({summary.time_ns, static_cast<double>(flow.relative_psn)});
}

void FrameCharts::add(const CapturedFrame& frame) {
  if (frames_ == 0) first_stamp_ = frame.since_epoch;
  add(frames_ + 1, std::max(0.0, static_cast<double>((frame.since_epoch - first_stamp_).count())),
      dissect(frame));
}

void FrameCharts::add(std::uint64_t number, double time_ns, const Dissection& frame) {
  ++frames_;
  FrameSummary summary{number, time_ns};
  if (frame.kind == Dissection::Kind::pause && std::ranges::max(frame.pause.quanta) > 0) {
    summary.event = FrameSummary::Event::pause;
  } else if (frame.kind == Dissection::Kind::roce && !frame.packet.is_management()) {
    summary = {
        summary.number, summary.time_ns, IpAddress(frame.source), IpAddress(frame.destination),
        frame.packet,   event_of(frame)};
    if (frame.packet.is_from_requester() || frame.packet.kind() == PacketKind::response)
      track(summary, 8.0 * frame.wire_bytes);
  } else {
    return;
  }
  ladders_.add(summary);
}

void FrameCharts::draw(Charts& charts) {
  ladders_.draw(charts);
  Plot psns{"PSN over time",
            "Relative to each flow's first PSN. A fall is a retransmission or a late packet, and a "
            "flat stretch is "
            "a stall.",
            {"time", "ns"},
            {"packets"}};
  if (flows_.size() > max_flows_drawn)
    psns.caption +=
        fmt::format(" These are the first {} flows of {}.", max_flows_drawn, flows_.size());
  for (std::size_t line = 0; line < line_names_.size(); ++line) {
    Points& points = psns.series.emplace_back(Plot::Series{line_names_[line], {}, "steps"}).points;
    for (Step& step : lines_.at(line)) {
      std::ranges::sort(step.extremes);
      points.insert(points.end(), step.extremes.begin(), step.extremes.end());
    }
  }
  charts.emplace_back(std::move(psns));

  // Merge steps until each holds about eight frames or more, or the plotted rate would only
  // alternate between zero and the line rate. The chart has at most 150 points.
  const std::vector<Step>& sum = lines_[totals_line];
  const std::size_t steps_per_point = sum.size() / std::clamp<std::size_t>(frames_ / 8, 1, 150) + 1;
  Points rates;
  for (std::size_t index = 0; index < sum.size() / steps_per_point * steps_per_point; ++index) {
    if (index % steps_per_point == 0) rates.push_back({step_ns_ * static_cast<double>(index), 0});
    rates.back()[1] += 1e9 * sum[index].bits / step_ns_ / static_cast<double>(steps_per_point);
  }
  charts.emplace_back(Plot{"Rate over time",
                           "The wire rate of all requests and responses.",
                           {"time", "ns"},
                           {"", "bit/s"},
                           {{"all flows", rates, "steps"}}});
}

analysis::Analysis analyze_and_draw(const Words& paths, Charts& charts,
                                    std::optional<Rate> link_rate) {
  FrameCharts frames;
  const auto draw = [&](const analysis::FrameTime& when, const Dissection& frame) {
    frames.add(when.frame,
               std::chrono::duration<double, std::nano>(when.time.time_since_epoch()).count(),
               frame);
  };
  analysis::Analysis found = analysis::analyze(paths, {.link_rate = link_rate, .observer = draw});
  frames.draw(charts);
  return found;
}

}  // namespace rocelab
