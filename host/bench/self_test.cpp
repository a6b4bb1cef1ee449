#include "bench/self_test.hpp"

#include <algorithm>

#include "common/error.hpp"
#include "wire/ethernet.hpp"

namespace rocelab {
namespace {

constexpr std::uint32_t test_mtu = 4096;
// 500.5 ns is no whole number of the engine's cycles, so frames fall on every clock phase.
constexpr Duration test_gap(500'500);
constexpr const char* advice =
    "try another cable or FEC, and check that the image met timing and that the card is cool";

}  // namespace

SelfTest::SelfTest(Loop& loop, Port& from, Port& to) : loop_(loop), from_(from), to_(to) {
  qp_ = from.open();
  const Qpn peer = to.open();
  const IpAddress address = IpAddress::parse("192.0.2.10");
  const Route route{.source_mac = from.mac(),
                    .destination_mac = to.mac(),
                    .source = address,
                    .destination = address};
  from.connect(qp_, {.route = route, .peer_qp = peer, .mtu = test_mtu});
  to.record({.check_payloads = true});
  const auto is_test_packet = [peer](const Record& record) {
    return record.packet && record.packet->destination_qp == peer;
  };
  subscriptions_ = {from.listen([=, this](const Record& record) {
                      if (record.sent() && is_test_packet(record)) sent_.push_back(record);
                    }),
                    to.listen([=, this](const Record& record) {
                      if (record.received() && is_test_packet(record)) received_.push_back(record);
                    })};
  send({});
}

void SelfTest::send(Train train) {
  sent_.clear();
  received_.clear();
  train.connection = qp_;
  train.verb = Verb::send;
  train.start = from_.earliest(/*commands=*/4) + from_.round_trip();
  const std::uint64_t frames = train.messages * packets_in(train.message_size, test_mtu);
  const TrainId id = from_.start(train);
  loop_.run_until([&] { return sent_.size() >= frames && received_.size() >= frames; },
                  train.start + 500ms);
  from_.stop(id, loop_.now());
  if (received_.empty()) {
    throw RunError(
        "no frame came back; check the loopback's cable or plug, and that --loop names it");
  }
  if (sent_.size() != frames || received_.size() != frames) {
    throw RunError("of {} frames, {} left and {} came back; {}", frames, sent_.size(),
                   received_.size(), advice);
  }
}

std::string SelfTest::frames() {
  // Corrupt every fifth frame, to show that the ICRC check can fail.
  from_.add_rule({.nth = 5, .repeats = true, .action = Action::corrupt});
  std::size_t count = 0;
  for (std::uint64_t size = 0; size <= test_mtu; size += size < 64 ? 4 : 63) {
    send({.messages = 5, .message_size = {size}});
    for (std::size_t index = 0; index < received_.size(); ++index, ++count) {
      const Record& record = received_[index];
      if (record.bad_fcs || record.bad_payload || record.packet != sent_[index].packet) {
        throw RunError("a frame of {} bytes came back damaged; {}", sent_[index].length, advice);
      }
      if (record.bad_icrc != sent_[index].corrupted) {
        throw RunError("the ICRC check was wrong on a {}-byte frame; {}", record.length, advice);
      }
    }
  }
  from_.clear_rules();
  return fmt::format("{} frames came back whole, and the {} with a bad ICRC were seen", count,
                     count / 5);
}

std::string SelfTest::line_rate() {
  double lowest_share = 1;
  for (const auto& [size, messages] :
       {std::pair<std::uint64_t, std::uint64_t>{0, 20'000}, {test_mtu, 400}}) {
    send({.messages = messages, .message_size = {size}});
    const std::size_t length = received_.front().length;
    // The time that the frames need at line rate, as a share of the time that they took.
    const double share = 1.0 * from_.rate().time_of((messages - 1) * ethernet::wire_bytes(length)) /
                         (received_.back().last_bit - received_.front().last_bit);
    if (share < 0.999) {
      throw RunError("frames of {} bytes filled only {:.2f}% of the wire; {}", length, 100 * share,
                     advice);
    }
    lowest_share = std::min(lowest_share, share);
  }
  return fmt::format("{:.2f}% of {}, in the shortest frames and the longest", 100 * lowest_share,
                     to_text(from_.rate()));
}

/// Sends long and short frames alternately, with a gap that steps through every clock phase.
void SelfTest::send_paced() {
  send({.messages = 250, .message_size = {test_mtu + 3}, .pace = test_gap});
}

std::string SelfTest::pacing() {
  // A larger error would use up the fixed part of the tolerance of a measured delay.
  constexpr Duration max_error = 50ns;
  send_paced();
  std::vector<Duration> errors;
  errors.reserve(received_.size());
  for (const Record& record : received_)
    errors.push_back(record.first_bit - received_[0].first_bit - std::ssize(errors) * test_gap);
  const auto [earliest, latest] = std::ranges::minmax(errors);
  if (latest - earliest > max_error) {
    throw RunError("paced frames came back with a timing error of {} peak to peak; {}",
                   to_text(latest - earliest), advice);
  }
  return fmt::format("within {} peak to peak, there and back", to_text(latest - earliest));
}

std::string SelfTest::pauses() {
  const std::uint64_t pauses_before = to_.counters().pauses;
  const Time start = from_.earliest(/*commands=*/2);
  // The pause frame enables no priority, so it stops no traffic.
  from_.send(build_pause(from_.mac(), {}), start);
  loop_.run_until(start + from_.round_trip() + 1ms);
  if (to_.counters().pauses == pauses_before) {
    throw RunError(
        "the MAC did not pass on a pause frame; build the image with the CMAC's own flow control "
        "off");
  }
  return "the MAC passes them to the engine";
}

LoopDelay SelfTest::delay() {
  send_paced();
  LoopDelay delay{.min = Duration::max(), .max = Duration::min()};
  for (std::size_t index = 0; index < received_.size(); ++index) {
    const Duration transit = received_[index].first_bit - sent_[index].first_bit;
    delay = {delay.mean + transit, std::min(delay.min, transit), std::max(delay.max, transit)};
  }
  delay.mean /= std::ssize(received_);
  return delay;
}

}  // namespace rocelab
