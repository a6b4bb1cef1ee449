#include "probes/self_test.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "wire/ethernet.hpp"

namespace rocelab {
namespace {

constexpr std::uint32_t test_mtu = 4096;
constexpr Duration test_gap(500'500);
constexpr const char* suspects =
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
  const auto ours = [peer](const Record& record) {
    return record.packet && record.packet->destination_qp == peer;
  };
  records_ = {from.listen([=, this](const Record& record) {
                if (record.sent() && ours(record)) sent_.push_back(record);
              }),
              to.listen([=, this](const Record& record) {
                if (record.received() && ours(record)) came_.push_back(record);
              })};
  send({});
}

void SelfTest::send(Train train) {
  sent_.clear();
  came_.clear();
  train.connection = qp_;
  train.verb = Verb::send;
  train.start = from_.earliest(4) + from_.round_trip();
  const std::uint64_t frames = train.messages * packets_in(train.message_size, test_mtu);
  const TrainId id = from_.start(train);
  loop_.run_until([&] { return sent_.size() >= frames && came_.size() >= frames; },
                  train.start + 500ms);
  from_.stop(id, loop_.now());
  if (came_.empty()) {
    throw RunError(
        "no frame came back; check the loopback's cable or plug, and that --loop names it");
  }
  if (sent_.size() != frames || came_.size() != frames) {
    throw RunError("of {} frames, {} left and {} came back; {}", frames, sent_.size(), came_.size(),
                   suspects);
  }
}

std::string SelfTest::frames() {
  // The check must be seen to fail, too.
  from_.add_rule({.nth = 5, .repeats = true, .action = Action::corrupt});
  std::size_t count = 0;
  for (std::uint64_t size = 0; size <= test_mtu; size += size < 64 ? 4 : 63) {
    send({.messages = 5, .message_size = {size}});
    for (std::size_t index = 0; index < came_.size(); ++index, ++count) {
      const Record& came = came_[index];
      if (came.bad_fcs || came.bad_payload || came.packet != sent_[index].packet) {
        throw RunError("a frame of {} bytes came back damaged; {}", sent_[index].length, suspects);
      }
      if (came.bad_icrc != sent_[index].corrupted) {
        throw RunError("the ICRC of a frame of {} bytes was misjudged; {}", came.length, suspects);
      }
    }
  }
  from_.clear_rules();
  return fmt::format("{} frames came back whole, and the {} with a bad ICRC were seen", count,
                     count / 5);
}

std::string SelfTest::line_rate() {
  double least = 1;
  for (const auto& [size, messages] :
       {std::pair<std::uint64_t, std::uint64_t>{0, 20'000}, {test_mtu, 400}}) {
    send({.messages = messages, .message_size = {size}});
    const std::size_t length = came_.front().length;
    const double share = 1.0 * from_.rate().time_of((messages - 1) * ethernet::wire_bytes(length)) /
                         (came_.back().last_bit - came_.front().last_bit);
    if (share < 0.999) {
      throw RunError("frames of {} bytes filled only {:.2f}% of the wire; {}", length, 100 * share,
                     suspects);
    }
    least = std::min(least, share);
  }
  return fmt::format("{:.2f}% of {}, in the shortest frames and the longest", 100 * least,
                     to_text(from_.rate()));
}

/// Long and short frames by turns, at a gap that walks through every phase of the clock.
void SelfTest::send_paced() {
  send({.messages = 250, .message_size = {test_mtu + 3}, .pace = test_gap});
}

std::string SelfTest::pacing() {
  // What a trait's time is allowed.
  constexpr Duration most = 50ns;
  send_paced();
  std::vector<Duration> errors;
  errors.reserve(came_.size());
  for (const Record& came : came_)
    errors.push_back(came.first_bit - came_[0].first_bit - std::ssize(errors) * test_gap);
  const auto [earliest, latest] = std::ranges::minmax(errors);
  if (latest - earliest > most) {
    throw RunError("paced frames came back up to {} apart from their times; {}",
                   to_text(latest - earliest), suspects);
  }
  return fmt::format("within {} peak to peak, there and back", to_text(latest - earliest));
}

std::string SelfTest::pauses() {
  const std::uint64_t before = to_.counters().pauses;
  const Time start = from_.earliest(2);
  // It names no priority, and so stops nobody.
  from_.send(build_pause(from_.mac(), {}), start);
  loop_.run_until(start + from_.round_trip() + 1ms);
  if (to_.counters().pauses == before) {
    throw RunError(
        "the MAC kept a pause frame to itself; build the image with the CMAC's own flow control "
        "off");
  }
  return "the MAC passes them to the engine";
}

LoopDelay SelfTest::delay() {
  send_paced();
  LoopDelay delay{.least = Duration::max(), .most = Duration::min()};
  for (std::size_t index = 0; index < came_.size(); ++index) {
    const Duration taken = came_[index].first_bit - sent_[index].first_bit;
    delay = {delay.mean + taken, std::min(delay.least, taken), std::max(delay.most, taken)};
  }
  delay.mean /= std::ssize(came_);
  return delay;
}

}  // namespace rocelab
