#include "support/port_bench.hpp"

namespace rocelab::test {
namespace {

constexpr Duration quantum(5120);

class Paused : public Contract {
 protected:
  Paused() { port.arm({.pausable = all_priorities}); }

  Qpn on_priority(Priority priority) {
    return bench.connect(
        {.acknowledge = true, .serve_reads = priority == 5, .pause_priority = priority});
  }

  /// Returns when it takes effect.
  Time pause(Priorities priorities, std::uint16_t quanta, Time at) {
    return peer.send(build_pause(Mac{2}, Pause::of(priorities, quanta)), at).last_bit +
           port.reflexes().pause_delay;
  }

  /// When the frames before and after a QP's longest silence started.
  std::pair<Time, Time> longest_silence(Qpn qp) {
    std::pair<Time, Time> longest;
    std::optional<Time> last;
    for (const Witnessed& frame : peer.received) {
      if (frame.packet().destination_qp != port.connection(qp).peer_qp) continue;
      if (last && frame.first_bit - *last > longest.second - longest.first)
        longest = {*last, frame.first_bit};
      last = frame.first_bit;
    }
    return longest;
  }
};
ROCELAB_ON_EVERY_ENGINE(Paused);

TEST_P(Paused, EachPriorityStopsAloneAndResumesOnTime) {
  for (Priority stopped = 0; stopped < priority_count; ++stopped) {
    const Qpn qp = on_priority(stopped);
    const Qpn other = on_priority((stopped + 3) % priority_count);
    const Time start = bench.soon();
    port.start({.connection = qp, .messages = 100, .start = start, .pace = 100ns});
    port.start({.connection = other, .messages = 20, .start = start + 50ns, .pace = 700ns});
    const Time begins = pause(only(stopped), 1000, start + 3030ns);
    bench.run_past(start + 20us);

    const auto [last, next] = longest_silence(qp);
    EXPECT_TRUE(near(last, start + 3200ns, one_cycle));
    EXPECT_TRUE(near(next, begins + 1000 * quantum, 2 * one_cycle));
    const auto [other_last, other_next] = longest_silence(other);
    EXPECT_LT(other_next - other_last, 720ns);
  }
  EXPECT_EQ(peer.received.size(), 8U * 120);
  EXPECT_EQ(port.counters().pauses, 8U);
}

TEST_P(Paused, AFullWireStopsWithinAFewFrames) {
  for (const std::uint64_t size : {0, 1024, 4096}) {
    const Qpn qp = bench.connect({.mtu = 4096});
    const Time start = bench.soon();
    port.start({.connection = qp,
                .messages = 40 + 50'000 / (size + 90),
                .message_size = {size},
                .start = start});
    const Time begins = pause(all_priorities, 2000, start + 2us);
    bench.run_past(start + 40us);

    const auto [last, next] = longest_silence(qp);
    const Duration frame = port.rate().time_of(size + 98);
    EXPECT_GT(last, begins - frame - 2 * one_cycle) << size;
    EXPECT_LT(last, begins + 2 * frame + 2 * one_cycle) << size;
    EXPECT_TRUE(near(next, begins + 2000 * quantum, 2 * one_cycle)) << size;
  }
}

TEST_P(Paused, ANewFrameReplacesTheTimer) {
  const Qpn qp = on_priority(3);
  const Time start = bench.soon();
  port.start({.connection = qp, .messages = 30, .start = start, .pace = 100ns});
  pause(only(3), 400, start + 1us);
  pause(only(3), 0xffff, start + 2us);
  const Time resumes = pause(only(3), 0, start + 100us);
  bench.run_past(start + 400us);

  EXPECT_EQ(peer.received.size(), 30U);
  EXPECT_TRUE(near(longest_silence(qp).second, resumes, 2 * one_cycle));
}

TEST_P(Paused, EveryParkedTrainComesBack) {
  std::vector<Qpn> qps;
  while (qps.size() < Port::max_trains)
    qps.push_back(on_priority(static_cast<Priority>(qps.size() % 3)));
  const Time start = bench.soon(qps.size());
  for (const Qpn qp : qps) port.start({.connection = qp, .messages = 4, .start = start});
  for (int round = 0; round < 40; ++round)
    pause(static_cast<Priorities>(round % 8), 150, start + round * 1us);
  bench.run_past(start + 100us);
  EXPECT_EQ(peer.received.size(), 4 * qps.size());
}

TEST_P(Paused, AnswersWaitAndRawFramesDoNot) {
  for (const Qpn qp : {on_priority(3), on_priority(5)}) {
    const Time start = bench.soon();
    const Time ends = pause(all_priorities, 1000, start) + 1000 * quantum;
    peer.send(bench.frame_for(qp, write_only(0)), start + 1us);
    port.send(foreign_frame(60), start + 2us);
    bench.run_past(start + 10us);

    const std::vector<Witnessed> sent = std::exchange(peer.received, {});
    ASSERT_EQ(sent.size(), 2U);
    EXPECT_TRUE(near(sent[0].first_bit, start + 2us, one_cycle));
    EXPECT_TRUE(near(sent[1].first_bit, ends, 2 * one_cycle));
  }
}

TEST_P(Paused, OnlyPausablePrioritiesObeyAndOnlySoundFrames) {
  port.arm({.pause_delay = 1us, .pausable = only(1)});
  const Qpn deaf = on_priority(2);
  const Qpn qp = on_priority(1);
  const Time start = bench.soon();
  port.start({.connection = deaf, .messages = 20, .start = start, .pace = 1us});
  port.start({.connection = qp, .messages = 20, .start = start + 500ns, .pace = 1us});
  peer.send(build_pause(Mac{2}, Pause::of(all_priorities, 0xffff)), start, true);
  Frame whole_link = build_pause(Mac{2}, {});
  put_big_endian(std::span(whole_link).subspan(14, 4), 0x0001'0400);
  const Time begins = peer.send(whole_link, start + 5us).last_bit + 1us;
  bench.run_past(start + 40us);

  EXPECT_LT(longest_silence(deaf).second - longest_silence(deaf).first, 1020ns);
  EXPECT_TRUE(near(longest_silence(qp).first, start + 5500ns, one_cycle));
  EXPECT_TRUE(near(longest_silence(qp).second, begins + 0x400 * quantum, 2 * one_cycle));
}

}  // namespace
}  // namespace rocelab::test
