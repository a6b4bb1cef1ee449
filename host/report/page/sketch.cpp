#include "report/page/sketch.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "capture/dissect.hpp"
#include "report/page/ladders.hpp"

namespace rocelab {
namespace {

constexpr std::size_t most_drawn = 8;
constexpr std::size_t most_followed = 100'000;
constexpr std::size_t most_steps = 600;

Glimpse::Event event_of(const Dissection& frame) {
  const Packet& packet = frame.packet;
  if (frame.icrc == Dissection::Icrc::bad) return Glimpse::Event::bad_icrc;
  if (packet.is_cnp()) return Glimpse::Event::cnp;
  if (packet.kind() == PacketKind::nak)
    return packet.aeth.is_rnr_nak() ? Glimpse::Event::rnr_nak
           : packet.aeth.is_fatal() ? Glimpse::Event::fatal_nak
                                    : Glimpse::Event::nak;
  return packet.is_marked() ? Glimpse::Event::mark : Glimpse::Event::none;
}

}  // namespace

struct Sketch::Parts {
  /// What one flow did in one step of time.
  struct Step {
    double bits = 0;
    /// Its packets of the lowest and the highest PSN: each a time and a PSN.
    Points corners;

    void take(const std::array<double, 2>& point) {
      if (corners.empty()) corners.assign(2, point);
      if (point[1] < corners[0][1]) corners[0] = point;
      if (point[1] > corners[1][1]) corners[1] = point;
    }
  };

  struct Flow {
    Psn last;
    /// Of `last`, from the flow's first.
    std::int64_t index = 0;
    /// Its place among those that are drawn, or past their end.
    std::size_t place = 0;
    bool read_last = false;
  };

  std::uint64_t frames = 0;
  std::optional<std::chrono::nanoseconds> origin;
  Ladders ladders;
  std::map<std::tuple<IpAddress, IpAddress, Qpn, bool>, Flow> flows;
  Words names;
  double step_ns = 1;
  /// One for each flow that is drawn, and one for all.
  std::array<std::vector<Step>, most_drawn + 1> lines;

  Step& step_of(std::size_t line, double time) {
    for (; time >= step_ns * most_steps; step_ns *= 2) {
      for (std::vector<Step>& steps : lines) {
        std::vector<Step> merged((steps.size() + 1) / 2);
        for (std::size_t index = 0; index < steps.size(); ++index) {
          merged[index / 2].bits += steps[index].bits;
          for (const auto& corner : steps[index].corners) merged[index / 2].take(corner);
        }
        steps = std::move(merged);
      }
    }
    std::vector<Step>& steps = lines.at(line);
    const auto index = static_cast<std::size_t>(time / step_ns);
    steps.resize(std::max(steps.size(), index + 1));
    return steps[index];
  }

  /// Notes in `glimpse` a PSN that is not the next.
  void follow(Glimpse& glimpse, double bits) {
    const Packet& packet = glimpse.packet;
    step_of(most_drawn, glimpse.time_ns).bits += bits;
    const std::tuple key{glimpse.source, glimpse.destination, packet.destination_qp, packet.asks()};
    if (flows.size() == most_followed && !flows.contains(key)) return;
    const auto [entry, is_new] = flows.try_emplace(key, Flow{packet.psn, 0, names.size()});
    if (is_new && names.size() < most_drawn)
      names.push_back(fmt::format("{}{} QP {:#x}", packet.asks() ? "" : "responses to ",
                                  to_text(glimpse.destination), number_of(packet.destination_qp)));
    Flow& flow = entry->second;
    const std::int64_t advance = packet.psn.distance_from(std::exchange(flow.last, packet.psn));
    const bool may_skip = std::exchange(flow.read_last, packet.opcode == Opcode::read_request);
    if (!is_new && advance <= 0) glimpse.event = Glimpse::Event::resend;
    if (advance > 1 && !may_skip) glimpse.event = Glimpse::Event::gap;
    flow.index += advance;
    if (flow.place < most_drawn)
      step_of(flow.place, glimpse.time_ns).take({glimpse.time_ns, static_cast<double>(flow.index)});
  }
};

Sketch::Sketch() : parts_(std::make_unique<Parts>()) {}
Sketch::~Sketch() = default;

void Sketch::add(const CapturedFrame& frame) {
  const Dissection seen = dissect(frame);
  const std::chrono::nanoseconds origin = parts_->origin.value_or(frame.since_epoch);
  parts_->origin = origin;
  Glimpse glimpse{++parts_->frames,
                  std::max(0.0, static_cast<double>((frame.since_epoch - origin).count()))};
  if (seen.kind == Dissection::Kind::pause && std::ranges::max(seen.pause.quanta) > 0) {
    glimpse.event = Glimpse::Event::pause;
  } else if (seen.kind == Dissection::Kind::roce && !seen.packet.manages()) {
    glimpse = {glimpse.number, glimpse.time_ns, IpAddress(seen.source), IpAddress(seen.destination),
               seen.packet,    event_of(seen)};
    if (seen.packet.asks() || seen.packet.kind() == PacketKind::response)
      parts_->follow(glimpse, 8.0 * seen.wire_bytes);
  } else {
    return;
  }
  parts_->ladders.add(glimpse);
}

Pictures Sketch::pictures() {
  Pictures pictures;
  parts_->ladders.draw(pictures);
  Plot psns{"PSN over time",
            "From each flow's first. A fall is a resend, and a level stretch a stall.",
            {"time", "ns"},
            {"packets"}};
  if (parts_->flows.size() > most_drawn)
    psns.caption +=
        fmt::format(" These are the first {} flows of {}.", most_drawn, parts_->flows.size());
  for (std::size_t line = 0; line < parts_->names.size(); ++line) {
    Points& points =
        psns.series.emplace_back(Plot::Series{parts_->names[line], {}, "steps"}).points;
    for (Parts::Step& step : parts_->lines.at(line)) {
      std::ranges::sort(step.corners);
      points.insert(points.end(), step.corners.begin(), step.corners.end());
    }
  }
  draw(psns, pictures);

  // A step must hold several frames, or the rate would be only on and off.
  const std::vector<Parts::Step>& all = parts_->lines.back();
  const std::size_t merged = all.size() / std::clamp<std::size_t>(parts_->frames / 8, 1, 150) + 1;
  Points rates;
  for (std::size_t index = 0; index < all.size() / merged * merged; ++index) {
    if (index % merged == 0) rates.push_back({parts_->step_ns * static_cast<double>(index), 0});
    rates.back()[1] += 1e9 * all[index].bits / parts_->step_ns / static_cast<double>(merged);
  }
  draw(Plot{"Rate over time",
            "Of all requests and responses, on the wire.",
            {"time", "ns"},
            {"", "bit/s"},
            {{"all flows", rates, "steps"}}},
       pictures);
  return pictures;
}

}  // namespace rocelab
