#include "mechanisms/qp_isolation/probe/stall_trial.hpp"

#include <algorithm>

namespace rocelab {
namespace {

// Timeouts: twice the largest loss_stall and read_gap_reaction that a sender can have.
constexpr Duration stall_timeout = 1s;
constexpr Duration recovery_timeout = 200ms;
// Some designs move only whole words.
constexpr std::uint16_t small_read_bytes = 8;
// A READ request, or a response with those bytes, takes at most this much of the wire with IPv6 and
// a VLAN tag.
constexpr std::size_t small_frame_bytes = 122;
// Each such frame counts as two of the engine's commands.
constexpr std::size_t commands_per_frame = 2;

Workload reads_of(Bytes size, std::uint32_t qps, std::uint32_t depth) {
  return {.role = Role::sender,
          .verb = Verb::read,
          .qps = qps,
          .messages = 100,
          .message_size = size,
          .depth = depth,
          .mtu = 256,
          .timeout_code = no_timeout_code};
}

}  // namespace

StallTrial::StallTrial(Rig& sender, std::uint32_t lossy_qps)
    : sender_(sender),
      port_(sender.port(0)),
      trace_(sender, 0),
      // Each READ has two packets. Some senders notice a gap only from a later READ's response.
      lossy_(sender,
             reads_of({sender.capabilities().mtu(256) + small_read_bytes}, lossy_qps, /*depth=*/2)),
      bystander_(sender, reads_of({small_read_bytes}, /*qps=*/1, /*depth=*/1)) {
  sender.loop().run_until(port_.earliest(/*commands=*/0));
  bystander_.job().go(Time());
  await_request({});
  measure_usual_delay();
  start_lossy_qps();
}

Duration StallTrial::frame_time(Rig& sender) {
  return sender.port(0).rate().time_of(small_frame_bytes);
}

void StallTrial::measure_usual_delay() {
  for (std::size_t round = 0; round < 16; ++round) {
    sender_.forget_lag();
    answer_bystander(port_.earliest(commands_per_frame));
    const TracedPacket response = await_sent(round);
    const Duration delay = await_request(response).first_bit - response.last_bit;
    least_delay_ = std::min(least_delay_, delay);
    most_delay_ = std::max(most_delay_, delay + sender_.lag().sending);
  }
}

void StallTrial::start_lossy_qps() {
  lossy_.job().go(Time());
  const std::vector<Session::Qp>& qps = lossy_.qps();
  const auto have_all_requested = [&](std::int32_t psn_offset) {
    const std::vector<TracedPacket>& received = trace_.all(Direction::received);
    return received.size() >= qps.size() && std::ranges::all_of(qps, [&](const Session::Qp& qp) {
             return std::ranges::any_of(received, [&](const TracedPacket& request) {
               return request.connection == qp.local &&
                      request.packet.psn.distance_from(qp.first_psn) == psn_offset;
             });
           });
  };
  if (!sender_.await([&] { return have_all_requested(0); }, stall_timeout))
    throw Unmeasurable(lossy_.job().failure().value_or("some of the sender's QPs sent no READ"));
  // The wait is short, so that the QPs do not time out before they are shown their gaps.
  if (sender_.await([&] { return have_all_requested(2); }, 20us)) {
    reads_in_flight_ = 2;
  } else if (have_all_requested(1)) {
    // Each READ took one PSN, so the sender's MTU is larger than its QPs were set to.
    sender_.note_other_mtu(std::min(2 * lossy_.workload().mtu, 4096U));
    throw Unmeasurable("the sender's READs do not follow the MTU of its QPs");
  }
}

/// The bystander's next request is made to fall due just after the last QP sees its gap, so that
/// even a short stall delays it.
Sample StallTrial::run() {
  const std::size_t others = lossy_.qps().size() - 1;
  // A request that left before the last gap was seen would show no stall, so the response's lead is
  // shortened by all of the timing uncertainty.
  const Duration error =
      2 * (most_delay_ - least_delay_) + sender_.lag().path + sender_.lag().receiving;
  const Duration lead =
      std::min<Duration>(least_delay_ - 2 * sender_.cable_delay() - error - 40ns, 2us);

  // The frames fill consecutive slots, which are counted back from the last gap's. The response
  // takes the slot that gives it its lead, or else comes last.
  const Duration slot = frame_time(sender_);
  const std::int64_t response_slot = lead >= slot ? lead / slot : -1;
  const auto gaps = static_cast<std::int64_t>(others + 1);
  const std::int64_t gaps_after_response = std::clamp<std::int64_t>(response_slot, 0, gaps);
  trace_.clear();
  sender_.forget_lag();
  const Time last_gap_time =
      port_.earliest(commands_per_frame * (others + 2)) + std::max(gaps, response_slot) * slot;
  std::size_t qp = 0;
  for (std::int64_t left = gaps; left > gaps_after_response; --left)
    show_gap(qp++, last_gap_time - (response_slot < 0 ? left - 1 : left) * slot);
  const std::size_t response_index = qp;
  answer_bystander(last_gap_time - response_slot * slot);
  for (std::int64_t left = gaps_after_response; left > 0; --left)
    show_gap(qp++, last_gap_time - (left - 1) * slot);

  const TracedPacket response = await_sent(response_index);
  const TracedPacket last_gap = await_sent(response_slot < 0 ? others : others + 1);
  const TracedPacket request = await_request(response);
  const bool stalled = is_late(response, request);
  if (!stalled) {
    if (std::optional<Sample> later = find_later_stall(last_gap)) return *later;
  }
  // A request that came early is counted as coming at once.
  const Time earliest_answer = last_gap.last_bit + 2 * sender_.cable_delay();
  Sample sample =
      delay_between(last_gap, {.first_bit = std::max(request.first_bit, earliest_answer)}, sender_);
  // The other QPs' requests may have held the wire when the stall ended.
  sample.low = stalled ? sample.low - time_queued(request) : Duration();
  sample.evidence = {
      {true, "READ response past a gap", lossy_.qps().back().first_psn + (2 * reads_in_flight_ - 1),
       last_gap.first_bit},
      {false, "READ of an unharmed QP", request.packet.psn, request.first_bit}};
  return sample;
}

/// A sender may stall only when its lossy QPs repeat their requests. This waits for those, and then
/// tries the bystander again.
std::optional<Sample> StallTrial::find_later_stall(const TracedPacket& last_gap) {
  const std::vector<TracedPacket>& received = trace_.all(Direction::received);
  // The one other frame is the bystander's request.
  const auto have_repeated = [&] { return received.size() > lossy_.qps().size(); };
  if (!sender_.loop().run_until(have_repeated, last_gap.last_bit + recovery_timeout)) return {};
  // If the bystander has repeated its request too, timeouts are at work, and not the gaps.
  const std::vector<TracedPacket> repeats = lossy_requests();
  if (received.size() - repeats.size() > 1) return {};

  const std::size_t index = trace_.raw_frames().size();
  answer_bystander(port_.earliest(commands_per_frame));
  const TracedPacket response = await_sent(index);
  const TracedPacket request = await_request(response);
  if (!is_late(response, request)) return {};
  // The stall began between the last gap and the last repeated request.
  Sample sample = delay_between(last_gap, request, sender_);
  sample.low = request.first_bit - repeats.back().first_bit;
  sample.evidence = {evidence_of(repeats.back()),
                     {false, "READ of an unharmed QP", request.packet.psn, request.first_bit}};
  return sample;
}

bool StallTrial::is_late(const TracedPacket& response, const TracedPacket& request) const {
  // The longest delay that is not a stall is the longest seen, plus the spread, the clock's error,
  // and the time for which the lossy QPs' repeated requests held the wire.
  const std::int64_t ahead =
      std::ranges::count_if(lossy_requests(), [&](const TracedPacket& repeat) {
        return repeat.first_bit > response.last_bit && repeat.first_bit < request.first_bit;
      });
  return request.first_bit - response.last_bit >
         2 * most_delay_ - least_delay_ + 4 * port_.resolution() + sender_.lag().sending +
             ahead * frame_time(sender_);
}

Duration StallTrial::time_queued(const TracedPacket& request) const {
  std::vector<TracedPacket> newest_first = lossy_requests();
  std::ranges::reverse(newest_first);
  Time start = request.first_bit;
  for (const TracedPacket& other : newest_first) {
    if (other.first_bit < start && start - other.first_bit < 2 * frame_time(sender_))
      start = other.first_bit;
  }
  return request.first_bit - start;
}

std::vector<TracedPacket> StallTrial::lossy_requests() const {
  std::vector<TracedPacket> requests = trace_.all(Direction::received);
  std::erase_if(requests, [&](const TracedPacket& request) {
    return request.connection == bystander_.qps().front().local;
  });
  return requests;
}

void StallTrial::answer_bystander(Time at) {
  const Session::Qp& qp = bystander_.qps().front();
  const auto msn = static_cast<std::uint32_t>(bystander_psn_.distance_from(qp.first_psn) + 1);
  port_.send(bystander_.frame(qp, {.opcode = Opcode::read_response_only,
                                   .psn = bystander_psn_,
                                   .aeth = {Aeth::ack, msn},
                                   .payload_bytes = small_read_bytes}),
             at);
}

void StallTrial::show_gap(std::size_t qp, Time at) {
  const Session::Qp& lossy = lossy_.qps()[qp];
  port_.send(lossy_.frame(lossy, {.opcode = Opcode::read_response_last,
                                  .psn = lossy.first_psn + (2 * reads_in_flight_ - 1),
                                  .aeth = {Aeth::ack, reads_in_flight_},
                                  .payload_bytes = small_read_bytes}),
             at);
}

TracedPacket StallTrial::await_sent(std::size_t index) {
  if (!sender_.await([&] { return trace_.raw_frames().size() > index; }, answer_timeout))
    throw Unmeasurable("the tester could not send its frames");
  return trace_.raw_frames()[index];
}

TracedPacket StallTrial::await_request(const TracedPacket& response) {
  const std::vector<TracedPacket>& received = trace_.all(Direction::received);
  std::size_t next = 0;
  // A coarse clock may stamp a quick request before the response that let it go.
  const Time earliest = response.last_bit - 2 * port_.resolution();
  // After a stall, the request may repeat the one that was answered, so any PSN counts.
  const auto has_arrived = [&] {
    while (next < received.size() && (received[next].connection != bystander_.qps().front().local ||
                                      received[next].first_bit < earliest))
      ++next;
    return next < received.size();
  };
  if (!sender_.await(has_arrived, stall_timeout)) {
    throw BystanderStopped(
        bystander_.job().failure().value_or("the sender stopped its READs for over a second"));
  }
  bystander_psn_ = received[next].packet.psn;
  return received[next];
}

}  // namespace rocelab
