#include "workflows/analysis/command/ladders.hpp"

#include <algorithm>

#include "wire/names.hpp"

namespace rocelab {
namespace {

// How many frames are kept around an event, and how many rungs are drawn around it. A rung is one
// arrow of a ladder.
constexpr std::size_t frames_before = 512;
constexpr std::size_t frames_after = 8192;
constexpr std::size_t rungs_before = 4;
constexpr std::size_t rungs_after = 9;
constexpr std::ptrdiff_t max_ladders_per_event = 2;

const char* name_of(FrameSummary::Event event) {
  constexpr std::array names{"",    "after a gap", "fills a gap", "retransmitted",
                             "NAK", "RNR NAK",     "fatal NAK",   "marked",
                             "CNP", "bad ICRC",    "PFC pause"};
  return names.at(static_cast<std::size_t>(event));
}

std::string label_of(const FrameSummary& frame, Psn last_psn) {
  const Packet& packet = frame.packet;
  if (frame.event == FrameSummary::Event::pause || packet.is_cnp()) return name_of(frame.event);
  const std::string psns =
      fmt::format("{}{}", packet.psn.value(),
                  last_psn == packet.psn ? "" : fmt::format(" to {}", last_psn.value()));
  if (packet.kind() == PacketKind::nak) return fmt::format("{} {}", name_of(frame.event), psns);
  const std::string what = packet.is_from_requester() ? name_of(info(packet.opcode).verb)
                           : packet.kind() == PacketKind::response ? "response"
                                                                   : "ACK";
  return fmt::format("{} {}{}{}", what, psns, frame.event == FrameSummary::Event::none ? "" : ", ",
                     name_of(frame.event));
}

/// A packet does not name its source QP. So a frame in the reverse direction is taken to belong to
/// the event's connection if its PSN is near the event's.
bool is_on_connection_of(const FrameSummary& frame, const FrameSummary& event) {
  if (frame.event == FrameSummary::Event::pause || event.event == FrameSummary::Event::pause)
    return true;
  if (frame.source == event.source && frame.destination == event.destination)
    return frame.packet.destination_qp == event.packet.destination_qp;
  if (frame.source != event.destination || frame.destination != event.source) return false;
  return frame.packet.is_cnp() || event.packet.is_cnp() ||
         std::abs(frame.packet.psn.distance_from(event.packet.psn)) <
             std::int64_t{2 * frames_after};
}

/// Merges uneventful frames of one kind and one QP into a run, which becomes one rung. Each run is
/// returned as its first frame and its last PSN.
std::vector<std::pair<FrameSummary, Psn>> merge_runs(const std::vector<FrameSummary>& frames) {
  std::vector<std::pair<FrameSummary, Psn>> runs;
  std::size_t first_run_after_event = 0;
  for (const FrameSummary& frame : frames) {
    const auto is_alike = [&](const auto& run) {
      return run.first.source == frame.source &&
             run.first.packet.destination_qp == frame.packet.destination_qp &&
             run.first.packet.kind() == frame.packet.kind();
    };
    const auto run = std::find_if(runs.begin() + static_cast<std::ptrdiff_t>(first_run_after_event),
                                  runs.end(), is_alike);
    if (frame.event == FrameSummary::Event::none && run != runs.end()) {
      run->second = frame.packet.psn;
      continue;
    }
    runs.emplace_back(frame, frame.packet.psn);
    if (frame.event != FrameSummary::Event::none) first_run_after_event = runs.size();
  }
  return runs;
}

}  // namespace

void Ladders::add(const FrameSummary& frame) {
  bool has_ladder = false;
  for (Window& window : windows_) {
    if (window.frames_left == 0 || !is_on_connection_of(frame, window.event)) continue;
    window.frames.push_back(frame);
    --window.frames_left;
    if (frame.event == FrameSummary::Event::none) continue;
    // This frame needs no ladder of its own if it is one of the first two events after the window's
    // own, since that window's ladder shows it.
    const auto is_later_event = [&](const FrameSummary& one) {
      return one.event != FrameSummary::Event::none && one.number > window.event.number;
    };
    const auto later_events = std::ranges::count_if(window.frames, is_later_event);
    has_ladder = has_ladder || later_events < 3;
    if (later_events > std::ptrdiff_t{rungs_after}) window.frames_left = 0;
  }
  ++event_counts_.at(static_cast<std::size_t>(frame.event));
  if (frame.event != FrameSummary::Event::none && !has_ladder &&
      std::ranges::count(windows_, frame.event, [](const Window& window) {
        return window.event.event;
      }) < max_ladders_per_event) {
    Window& window = windows_.emplace_back(Window{frame, {}, frames_after});
    std::ranges::copy_if(recent_frames_, std::back_inserter(window.frames),
                         [&](const FrameSummary& earlier_frame) {
                           return is_on_connection_of(earlier_frame, window.event);
                         });
    window.frames.push_back(frame);
  }
  recent_frames_.push_back(frame);
  if (recent_frames_.size() > frames_before) recent_frames_.pop_front();
}

void Ladders::draw(Charts& charts) const {
  for (const auto& [event, frames, frames_left] : windows_) {
    // The source and destination of `lead` become the ladder's two ends. It is the window's first
    // request, or the event's own frame if there is no request.
    const auto request = std::ranges::find_if(frames, [](const FrameSummary& one) {
      return one.event != FrameSummary::Event::pause && one.packet.is_from_requester();
    });
    const FrameSummary& lead = request == frames.end() ? event : *request;
    const std::uint64_t count = event_counts_.at(static_cast<std::size_t>(event.event));
    Ladder ladder{
        fmt::format("Around frame {}: {}", event.number, name_of(event.event)),
        fmt::format(
            "{} such frame{} in all. Times are relative to this frame, at the capture point.",
            count, count == 1 ? "" : "s"),
        {to_text(lead.source), to_text(lead.destination)}};
    if (lead.event == FrameSummary::Event::pause) ladder.ends = {"sender", "receiver"};
    const std::vector<std::pair<FrameSummary, Psn>> runs = merge_runs(frames);
    const auto event_run = static_cast<std::size_t>(
        std::ranges::find(runs, event.number, [](const auto& run) { return run.first.number; }) -
        runs.begin());
    for (std::size_t index = event_run - std::min(event_run, rungs_before);
         index < std::min(runs.size(), event_run + rungs_after + 1); ++index) {
      const auto& [frame, last_psn] = runs[index];
      ladder.rungs.push_back(
          {frame.time_ns - event.time_ns,
           frame.event != FrameSummary::Event::pause && frame.destination == lead.destination,
           label_of(frame, last_psn), frame.event != FrameSummary::Event::none});
    }
    charts.emplace_back(std::move(ladder));
  }
}

}  // namespace rocelab
