#include <cmath>
#include <map>

#include "support/port_bench.hpp"
#include "wire/ethernet.hpp"

namespace rocelab::test {
namespace {

class Pacing : public Contract {
 protected:
  /// Keeps only when each frame came.
  void keep_times() {
    port.record({.sent = RecordFilter::nothing()});
    peer.on_frame = [this](const Witnessed& frame) {
      times[frame.packet().destination_qp].push_back(frame.first_bit);
      peer.received.clear();
    };
  }

  std::vector<Time>& times_of(Qpn qp) { return times[port.connection(qp).peer_qp]; }

  void expect_gaps(Duration gap, std::int64_t frames, Qpn qp) {
    const Time start = bench.soon() + gap / 7;
    times_of(qp).clear();
    const TrainId id = port.start({.connection = qp,
                                   .verb = Verb::send,
                                   .messages = static_cast<std::uint64_t>(frames),
                                   .start = start,
                                   .pace = gap});
    bench.run_past(start + frames * gap);
    port.stop(id, bench.loop().now());
    ASSERT_EQ(std::ssize(times_of(qp)), frames);
    std::vector<Duration> errors;
    for (const Time time : times_of(qp)) errors.push_back(time - start - std::ssize(errors) * gap);
    const auto [least, most] = std::ranges::minmax(errors);
    EXPECT_TRUE(near(least, Duration::zero(), one_cycle)) << "gap " << gap.count();
    EXPECT_TRUE(near(most, Duration::zero(), one_cycle)) << "gap " << gap.count();
    // A pcap's rounding to nanoseconds makes this 4.2 ns.
    EXPECT_TRUE(near(most, least, Duration(3200))) << "gap " << gap.count();
  }

  std::map<Qpn, std::vector<Time>> times;
};
ROCELAB_ON_EVERY_ENGINE(Pacing);

TEST_P(Pacing, KeepsAnyGapWithinOneCycle) {
  keep_times();
  const Qpn qp = bench.connect();
  Random random(3);
  // From the shortest frame's own time, through every lead of the scheduler, to the longest gap.
  for (double gap = 6720; gap < 3e12;
       gap *= gap < 4e5 ? 1 + 0.03 / static_cast<double>(seeds(1)) : 9) {
    const Duration exact(std::llround(gap) + (gap > 7000 ? random.between(0, 99) : 0));
    expect_gaps(exact, 60, qp);
    if (HasFailure()) return;
  }
}

TEST_P(Pacing, DoesNotDriftOver100000Frames) {
  keep_times();
  expect_gaps(Duration(11'003), 100'000, bench.connect());
}

TEST_P(Pacing, HoldsEveryTrainAtItsOwnRate) {
  keep_times();
  const std::uint64_t frames = std::min<std::uint64_t>(seeds(150), 2000);
  constexpr std::size_t wire_bytes = 84;
  Random random(8);
  std::vector<std::pair<Qpn, Rate>> trains;
  trains.reserve(Port::max_trains);
  for (std::size_t index = 0; index < Port::max_trains; ++index) {
    trains.emplace_back(bench.connect(),
                        Rate{static_cast<std::uint64_t>(random.between(60'000'000, 130'000'000))});
  }
  const Time start = bench.soon(2 * trains.size());
  for (const auto& [qp, rate] : trains) {
    const Duration phase(random.between(0, rate.time_of(wire_bytes).count()));
    port.start({.connection = qp,
                .verb = Verb::send,
                .messages = frames,
                .start = start + phase,
                .pace = rate});
  }
  bench.run_past(start + Rate{60'000'000}.time_of((frames + 1) * wire_bytes));

  for (const auto& [qp, rate] : trains) {
    const std::vector<Time>& sent = times_of(qp);
    ASSERT_EQ(sent.size(), frames);
    ASSERT_NEAR(1.0 * (sent.back() - sent.front()) / rate.time_of((frames - 1) * wire_bytes), 1,
                0.001);
  }
}

TEST_P(Pacing, KeepsManyTrainsExactWhileTheyDoNotCollide) {
  keep_times();
  std::vector<Qpn> qps;
  while (qps.size() < Port::max_trains) qps.push_back(bench.connect());
  const Time start = bench.soon(2 * qps.size());
  const Duration step(31'007);
  const Duration gap = std::ssize(qps) * step;
  // In an order that has nothing to do with their slots.
  const auto offset = [&](std::size_t index) {
    return static_cast<int>(index * 389 % qps.size()) * step;
  };
  for (std::size_t index = 0; index < qps.size(); ++index) {
    port.start(
        {.connection = qps[index], .messages = 4, .start = start + offset(index), .pace = gap});
  }
  bench.run_past(start + 4 * gap);

  for (std::size_t index = 0; index < qps.size(); ++index) {
    ASSERT_EQ(times_of(qps[index]).size(), 4U);
    for (int frame = 0; frame < 4; ++frame) {
      ASSERT_TRUE(near(times_of(qps[index])[frame], start + offset(index) + frame * gap, one_cycle))
          << index;
    }
  }
}

TEST_P(Pacing, ChangesAtTheStatedTime) {
  keep_times();
  const Qpn qp = bench.connect();
  const Time start = bench.soon();
  const TrainId id = port.start({.connection = qp, .messages = 9, .start = start, .pace = 1us});
  port.repace(id, 10us, start + 1500ns);
  port.repace(id, 300ns, start + 15us);
  bench.run_past(start + 40us);

  const std::vector<Duration> wanted{0us,     1us,     2us,     12us,   15300ns,
                                     15600ns, 15900ns, 16200ns, 16500ns};
  ASSERT_EQ(times_of(qp).size(), wanted.size());
  for (std::size_t index = 0; index < wanted.size(); ++index) {
    EXPECT_TRUE(near(times_of(qp)[index], start + wanted[index], 2 * one_cycle)) << index;
  }
}

TEST_P(Pacing, RepeatsARawFrameWithoutDrift) {
  const Time start = bench.soon();
  const Duration gap(77'777);
  port.send(foreign_frame(131), start, {.frames = 1000, .pace = gap});
  port.send(foreign_frame(60), start);
  bench.run_past(start + 1001 * gap);

  ASSERT_EQ(peer.received.size(), 1001U);
  for (int index = 0; index < 1000; ++index) {
    ASSERT_TRUE(near(peer.received[index].first_bit, start + index * gap, one_cycle)) << index;
    ASSERT_EQ(peer.received[index].bytes, foreign_frame(131));
  }
  EXPECT_EQ(peer.received.back().bytes, foreign_frame(60));
}

/// However slow the host is: it takes a millisecond here to hear of anything.
class Reactions : public testing::TestWithParam<Engine> {
 protected:
  /// Each trigger falls on another phase of the clock, and draws one answer.
  void expect_delay(Duration delay, const std::function<Packet(std::uint32_t)>& trigger, Qpn qp) {
    bench.loop().run_until(bench.soon());
    Time time = bench.world().now();
    std::vector<Time> last_bits;
    for (std::uint32_t index = 0; index < 40; ++index) {
      const Frame frame = bench.frame_for(qp, trigger(index));
      last_bits.push_back(peer.send(frame, time += delay + Duration(900'317)).last_bit);
    }
    peer.received.clear();
    bench.run_past(time + delay);
    ASSERT_EQ(peer.received.size(), last_bits.size());
    std::vector<Duration> delays;
    delays.reserve(last_bits.size());
    for (const Time last_bit : last_bits)
      delays.push_back(peer.received[delays.size()].first_bit - last_bit);
    const auto [least, most] = std::ranges::minmax(delays);
    EXPECT_TRUE(near(least, delay, one_cycle)) << delay.count();
    EXPECT_TRUE(near(most, delay, one_cycle)) << delay.count();
  }

  static std::vector<Duration> delays_from(Duration quickest) {
    return {quickest, quickest + 11ns, 333ns, 4us, 70ms};
  }

  PortBench bench{GetParam(), {.card = {.pcie_latency = 30us}}};
  Port& port = bench.port();
  Peer& peer = bench.peer();
};
ROCELAB_ON_EVERY_ENGINE(Reactions);

TEST_P(Reactions, OfAcksAndCnpsAreFixed) {
  for (const Duration delay : delays_from(Reflexes::min_answer_delay)) {
    port.arm({.ack_delay = delay, .nak_delay = delay, .cnp_delay = delay});
    expect_delay(delay, write_only, bench.connect({.acknowledge = true}));
    expect_delay(
        delay, [](std::uint32_t psn) { return marked(write_only(psn)); },
        bench.connect({.notify_marks = true}));
  }
}

TEST_P(Reactions, OfNaksAreFixed) {
  for (const Duration delay : delays_from(Reflexes::min_answer_delay)) {
    port.arm({.nak_delay = delay});
    const Qpn qp = bench.connect({.nak_gaps = true});
    // A packet in order closes each gap, just before the one that opens the next.
    expect_delay(
        delay,
        [&](std::uint32_t psn) {
          peer.send(bench.frame_for(qp, write_only(psn)), Time());
          return write_only(psn + 5);
        },
        qp);
  }
}

TEST_P(Reactions, OfReadsAreFixed) {
  for (const Duration delay : delays_from(Reflexes::min_reaction_delay)) {
    port.arm({.read_delay = delay});
    expect_delay(
        delay, [](std::uint32_t psn) { return read_request(psn, 1000); },
        bench.connect({.serve_reads = true}));
  }
}

TEST_P(Reactions, OfRewindsAreFixed) {
  for (const Duration delay : delays_from(Reflexes::min_reaction_delay)) {
    port.arm({.rewind_delay = delay});
    const Qpn qp = bench.connect();
    const Time start = bench.soon();
    port.start({.connection = qp, .messages = 3, .start = start, .rewind_on_nak = true});
    bench.run_past(start);
    expect_delay(delay, [](std::uint32_t) { return nak(2); }, qp);
  }
}

}  // namespace
}  // namespace rocelab::test
