#include <map>

#include "support/random_commands.hpp"

namespace rocelab::test {
namespace {

/// A frame, and the times between which another engine may start it.
struct Bounded {
  const Witnessed* frame;
  Time earliest;
  Time latest;
};

/// Frames whose order is fixed: a connection's requests, or one kind of its answers, or the raw
/// ones.
using Stream = std::pair<Qpn, PacketKind>;

Stream stream_of(const Witnessed& frame) {
  const std::optional<ParsedFrame> parsed = parse_frame(frame.bytes);
  if (!parsed) return {Qpn{}, PacketKind::other};
  return {parsed->packet.destination_qp, parsed->packet.kind()};
}

/// Frames that contend for the wire may take one another's places. The rest have their own times.
/// One that a rule withholds contends too: it takes its turn, and its time in its train's schedule.
std::map<Stream, std::vector<Bounded>> streams_of(const std::vector<Witnessed>& frames,
                                                  const std::vector<Record>& sent = {}) {
  std::vector<std::tuple<Time, Time, const Witnessed*>> turns;
  turns.reserve(frames.size());
  for (const Witnessed& frame : frames) turns.emplace_back(frame.first_bit, frame.last_bit, &frame);
  for (const Record& record : sent) {
    if (record.withheld()) turns.emplace_back(record.first_bit, record.last_bit, nullptr);
  }
  std::ranges::sort(turns);

  std::map<Stream, std::vector<Bounded>> streams;
  for (auto first = turns.begin(); first != turns.end();) {
    auto [start, end, frame] = *first;
    auto past = first + 1;
    for (; past != turns.end() && std::get<0>(*past) - end < 4 * one_cycle; ++past)
      end = std::max(end, std::get<1>(*past));
    const Time latest = (past == first + 1 ? start : end) + 2 * one_cycle;
    for (; first != past; ++first) {
      frame = std::get<2>(*first);
      if (frame != nullptr)
        streams[stream_of(*frame)].push_back({frame, start - 2 * one_cycle, latest});
    }
  }
  return streams;
}

void expect_same_frames(const std::vector<Witnessed>& model, const std::vector<Witnessed>& rtl,
                        const std::vector<Record>& sent) {
  auto found = streams_of(rtl);
  for (const auto& [stream, wanted] : streams_of(model, sent)) {
    for (std::size_t index = 0; index < wanted.size(); ++index) {
      const auto& [frame, earliest, latest] = wanted[index];
      SCOPED_TRACE(
          fmt::format("the model's frame at {} ps", frame->first_bit.time_since_epoch().count()));
      ASSERT_LT(index, found[stream].size());
      const Witnessed& other = *found[stream][index].frame;
      ASSERT_TRUE(
          near(other.first_bit, earliest + (latest - earliest) / 2, (latest - earliest) / 2));
      ASSERT_EQ(other.bytes, frame->bytes);
    }
  }
  EXPECT_EQ(rtl.size(), model.size());
}

void expect_same_records(const std::vector<Record>& model, const std::vector<Record>& rtl) {
  const auto content = [](const Record& record) {
    return std::tie(record.number, record.length, record.packet, record.connection, record.order,
                    record.bad_fcs, record.bad_icrc, record.bad_payload, record.forwarded,
                    record.dropped, record.marked, record.corrupted, record.follow_up, record.copy,
                    record.bytes);
  };
  ASSERT_EQ(rtl.size(), model.size());
  for (std::size_t index = 0; index < model.size(); ++index) {
    ASSERT_EQ(content(rtl[index]), content(model[index]));
    ASSERT_TRUE(near(rtl[index].last_bit, model[index].last_bit, one_cycle));
  }
}

Counters counters_but_for_timing(Port& port) {
  Counters counters = port.counters();
  counters.late = counters.untimed = 0;
  return counters;
}

TEST(Equivalence, RandomCommandsGiveTheSameFramesOnRtlAndModel) {
  for (std::uint64_t seed = 1; seed <= seeds(12) && !HasFailure(); ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    const BenchOptions options{
        .ports = 2, .card = {.seed = seed, .stall_percent = static_cast<unsigned>(seed * 17 % 80)}};
    PortBench model(Engine::model, options);
    PortBench rtl(Engine::rtl, options);
    play_random_commands(model, seed);
    play_random_commands(rtl, seed);
    EXPECT_GT(model.peer(0).received.size() + model.peer(1).received.size(), 500U);
    for (const std::size_t side : {0, 1}) {
      expect_same_frames(model.peer(side).received, rtl.peer(side).received,
                         model.records(Direction::sent, side));
      expect_same_records(model.records(Direction::received, side),
                          rtl.records(Direction::received, side));
      EXPECT_EQ(counters_but_for_timing(rtl.port(side)), counters_but_for_timing(model.port(side)));
    }
  }
}

}  // namespace
}  // namespace rocelab::test
