#include "report/page/ladders.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "wire/names.hpp"

namespace rocelab {
namespace {

constexpr std::size_t frames_before = 512;
constexpr std::size_t frames_after = 8192;
constexpr std::size_t rungs_before = 4;
constexpr std::size_t rungs_after = 9;
constexpr std::ptrdiff_t most_of_a_kind = 2;

const char* name_of(Glimpse::Event event) {
  constexpr std::array names{"",          "after a gap", "resent", "NAK",      "RNR NAK",
                             "fatal NAK", "marked",      "CNP",    "bad ICRC", "PFC pause"};
  return names.at(static_cast<std::size_t>(event));
}

std::string label_of(const Glimpse& frame, Psn last) {
  const Packet& packet = frame.packet;
  if (frame.event == Glimpse::Event::pause || packet.is_cnp()) return name_of(frame.event);
  const std::string psns = fmt::format(
      "{}{}", packet.psn.value(), last == packet.psn ? "" : fmt::format(" to {}", last.value()));
  if (packet.kind() == PacketKind::nak) return fmt::format("{} {}", name_of(frame.event), psns);
  const std::string what = packet.asks() ? name_of(info(packet.opcode).verb)
                           : packet.kind() == PacketKind::response ? "response"
                                                                   : "ACK";
  return fmt::format("{} {}{}{}", what, psns, frame.event == Glimpse::Event::none ? "" : ", ",
                     name_of(frame.event));
}

/// A capture does not say which two QPs make a connection, but their PSNs are near each other.
bool belongs(const Glimpse& frame, const Glimpse& event) {
  if (frame.event == Glimpse::Event::pause || event.event == Glimpse::Event::pause) return true;
  if (frame.source == event.source && frame.destination == event.destination)
    return frame.packet.destination_qp == event.packet.destination_qp;
  if (frame.source != event.destination || frame.destination != event.source) return false;
  return frame.packet.is_cnp() || event.packet.is_cnp() ||
         std::abs(frame.packet.psn.distance_from(event.packet.psn)) <
             std::int64_t{2 * frames_after};
}

/// Frames that follow each other in order make one rung, and so do ACKs.
std::vector<std::pair<Glimpse, Psn>> runs_in(const std::vector<Glimpse>& frames) {
  std::vector<std::pair<Glimpse, Psn>> runs;
  std::size_t since_event = 0;
  for (const Glimpse& frame : frames) {
    const auto is_alike = [&](const auto& run) {
      return run.first.source == frame.source &&
             run.first.packet.destination_qp == frame.packet.destination_qp &&
             run.first.packet.kind() == frame.packet.kind();
    };
    const auto run =
        std::find_if(runs.begin() + static_cast<std::ptrdiff_t>(since_event), runs.end(), is_alike);
    if (frame.event == Glimpse::Event::none && run != runs.end()) {
      run->second = frame.packet.psn;
      continue;
    }
    runs.emplace_back(frame, frame.packet.psn);
    if (frame.event != Glimpse::Event::none) since_event = runs.size();
  }
  return runs;
}

}  // namespace

void Ladders::add(const Glimpse& frame) {
  bool is_shown = false;
  for (Window& window : windows_) {
    if (window.left == 0 || !belongs(frame, window.event)) continue;
    window.frames.push_back(frame);
    --window.left;
    if (frame.event == Glimpse::Event::none) continue;
    // A ladder has room for about three events.
    const auto is_later_event = [&](const Glimpse& one) {
      return one.event != Glimpse::Event::none && one.number > window.event.number;
    };
    const auto later = std::ranges::count_if(window.frames, is_later_event);
    is_shown = is_shown || later < 3;
    if (later > std::ptrdiff_t{rungs_after}) window.left = 0;
  }
  ++counts_.at(static_cast<std::size_t>(frame.event));
  if (frame.event != Glimpse::Event::none && !is_shown &&
      std::ranges::count(windows_, frame.event, [](const Window& window) {
        return window.event.event;
      }) < most_of_a_kind) {
    Window& window = windows_.emplace_back(Window{frame, {}, frames_after});
    std::ranges::copy_if(
        recent_, std::back_inserter(window.frames),
        [&](const Glimpse& earlier_frame) { return belongs(earlier_frame, window.event); });
    window.frames.push_back(frame);
  }
  recent_.push_back(frame);
  if (recent_.size() > frames_before) recent_.pop_front();
}

void Ladders::draw(Pictures& pictures) const {
  for (const auto& [event, frames, left] : windows_) {
    const auto asker = std::ranges::find_if(frames, [](const Glimpse& one) {
      return one.event != Glimpse::Event::pause && one.packet.asks();
    });
    const Glimpse& lead = asker == frames.end() ? event : *asker;
    const std::uint64_t count = counts_.at(static_cast<std::size_t>(event.event));
    Ladder ladder{
        fmt::format("Around frame {}: {}", event.number, name_of(event.event)),
        fmt::format(
            "{} such frame{} in all. Times are from this one, where the frames were captured.",
            count, count == 1 ? "" : "s"),
        {to_text(lead.source), to_text(lead.destination)}};
    if (lead.event == Glimpse::Event::pause) ladder.ends = {"sender", "receiver"};
    const std::vector<std::pair<Glimpse, Psn>> runs = runs_in(frames);
    const auto at = static_cast<std::size_t>(
        std::ranges::find(runs, event.number, [](const auto& run) { return run.first.number; }) -
        runs.begin());
    for (std::size_t index = at - std::min(at, rungs_before);
         index < std::min(runs.size(), at + rungs_after + 1); ++index) {
      const auto& [frame, last] = runs[index];
      ladder.rungs.push_back(
          {frame.time_ns - event.time_ns,
           frame.event != Glimpse::Event::pause && frame.destination == lead.destination,
           label_of(frame, last), frame.event != Glimpse::Event::none});
    }
    rocelab::draw(ladder, pictures);
  }
}

}  // namespace rocelab
