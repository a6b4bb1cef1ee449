// A capture's own faults must change no finding.

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "support/captures.hpp"

namespace rocelab::test {
namespace {

const Frames& healthy_run(bool reads) {
  const auto of = [](const char* verb) {
    return played(
        fmt::format("play = 'receiver'\nflow = [{{verb = '{}', qps = 3, messages = 12, "
                    "message_size = '6KiB'}}]",
                    verb));
  };
  static const std::array runs{of("write"), of("read")};
  return runs.at(reads ? 1 : 0);
}

const Frames& lossy_run() {
  static const Frames frames = played(
      "play = 'receiver'\nflow = [{qps = 2, messages = 30, message_size = '8KiB'}]\n"
      "event = [{action = 'drop', packet = 100}, {action = 'cnp', qp = 1, at = '5us'}]");
  return frames;
}

void expect_alike(const analysis::Analysis& found, const analysis::Analysis& clean) {
  EXPECT_EQ(findings_of(found), findings_of(clean));
  for (const auto& [name, member] : analysis::count_fields())
    EXPECT_EQ(found.totals.*member, clean.totals.*member) << name;
}

RC_GTEST_PROP(CaptureFaults, PacketsThatAMirrorDroppedAreCountedAndAreNoLoss, (bool reads)) {
  Frames frames = healthy_run(reads);
  // The first of a flow cannot be missed, since a capture may start anywhere.
  const auto places = *rc::gen::container<std::set<std::size_t>>(
      *rc::gen::inRange<std::size_t>(1, 12),
      rc::gen::resize(100, rc::gen::inRange<std::size_t>(60, frames.size() - 30)));
  std::uint64_t missed = 0;
  for (const std::size_t place : std::vector(places.rbegin(), places.rend())) {
    missed += frames[place].packet().is_ack() ? 0 : 1;
    frames.erase(frames.begin() + static_cast<std::ptrdiff_t>(place));
  }
  const analysis::Analysis found = analysis_of(frames);
  RC_ASSERT(findings_of(found) == Words());
  RC_ASSERT(found.totals.retransmitted == 0U);
  RC_ASSERT(found.totals.missed_by_capture == missed);
}

TEST(CaptureFaults, ADroppedReadRequestIsOnePacket) {
  Frames frames = healthy_run(true);
  ASSERT_EQ(frames[10].packet().opcode, Opcode::read_request);
  frames.erase(frames.begin() + 10);
  const analysis::Analysis found = analysis_of(frames);
  EXPECT_EQ(findings_of(found), Words());
  EXPECT_EQ(found.totals.missed_by_capture, 1U);
}

TEST(CaptureFaults, AMirrorsDropAndARealLossAreToldApart) {
  Frames frames = lossy_run();
  ASSERT_TRUE(frames[40].packet().is_data());
  frames.erase(frames.begin() + 40);
  const analysis::Analysis found = analysis_of(frames);
  EXPECT_EQ(findings_of(found), (Words{"loss after", "nak_recovery"}));
  EXPECT_EQ(found.totals.missed_by_capture, 1U);
}

TEST(CaptureFaults, DoubledFramesAreNoResends) {
  for (const Frames& run :
       {lossy_run(), healthy_run(true), frames_of({softroce_capture("loss_write_middle.a")}),
        frames_of({softroce_capture("rnr_nak")})}) {
    const analysis::Analysis clean = analysis_of(run);
    // The last is as a router shows a packet on its way in and on its way out.
    for (const auto& [lag, hops] : {std::pair{0ns, 0}, {300ns, 0}, {4000ns, 1}}) {
      SCOPED_TRACE(lag.count());
      Frames frames = run;
      for (Stamped frame : run) {
        frame.time += lag;
        frame.bytes[22] = static_cast<std::uint8_t>(frame.bytes[22] - hops);
        frames.push_back(frame);
      }
      std::ranges::stable_sort(frames, {}, &Stamped::time);
      const analysis::Analysis found = analysis_of(frames);
      expect_alike(found, clean);
      EXPECT_GT(found.capture.doubled, clean.roce_frames * 3 / 4);
    }
  }
}

TEST(CaptureFaults, TwoFilesOfOneRunAreOneStoryAndARotationIsToo) {
  const Scratch scratch;
  const analysis::Analysis both = analysis::analyze(
      {softroce_capture("loss_write_middle.a"), softroce_capture("loss_write_middle.b")});
  EXPECT_EQ(both.totals.retransmitted, 5U);
  EXPECT_EQ(both.totals.sequence_naks, 1U);

  const Frames& run = lossy_run();
  const auto nak = std::ranges::find_if(
      run, [](const Stamped& frame) { return frame.packet().is_sequence_nak(); });
  expect_alike(analysis::analyze({write_pcap(scratch.path("2"), {nak, run.end()}),
                                  write_pcap(scratch.path("1"), {run.begin(), nak})}),
               analysis_of(run));
}

TEST(CaptureFaults, AClockThatStepsChangesNoFindingAndNoDelay) {
  const analysis::Analysis clean = analysis_of(lossy_run());
  for (const std::chrono::nanoseconds step :
       std::initializer_list<std::chrono::nanoseconds>{-5us, -2s, -100'000h, 30ms, 2s, 100'000h}) {
    for (const std::size_t from : {20, 400}) {
      SCOPED_TRACE(fmt::format("{} ns at {}", step.count(), from));
      Frames frames = lossy_run();
      for (std::size_t index = 0; index < frames.size(); ++index)
        frames[index].time += 200'000h + (index >= from ? step : 0ns);
      const analysis::Analysis found = analysis_of(frames);
      expect_alike(found, clean);
      EXPECT_EQ(found.sum_of(analysis::FindingKind::nak_recovery).delay.max_delay,
                clean.sum_of(analysis::FindingKind::nak_recovery).delay.max_delay);
      EXPECT_EQ(found.capture.clock.frames, std::vector<std::uint64_t>{from + 1});
    }
  }
}

TEST(CaptureFaults, SwappedFramesAreNoLoss) {
  Frames frames = played("play = 'receiver'\nflow = [{messages = 4}]");
  std::swap(frames[20].bytes, frames[21].bytes);
  const analysis::Analysis found = analysis_of(frames);
  EXPECT_EQ(findings_of(found), Words());
  EXPECT_EQ(found.capture.reordered, 1U);
}

TEST(CaptureFaults, PausesAndMarksThatAMirrorOmitsAreNoFinding) {
  Frames frames = played(
      "play = 'receiver'\nflow = [{messages = 40, mtu = 4096}]\n"
      "event = [{action = 'pause', at = '20us', length = '5ms'}, {action = 'mark', packet = 600}]");
  std::erase_if(frames, [](const Stamped& frame) { return !parse_frame(frame.bytes); });
  const analysis::Analysis found = analysis_of(frames);
  EXPECT_EQ(found.totals.cnps, 1U);
  EXPECT_EQ(findings_of(found), Words());
}

TEST(CaptureFaults, AnAnonymisersWrongIcrcsAreNoFinding) {
  Frames frames = lossy_run();
  for (Stamped& frame : frames) frame.bytes[26] = frame.bytes[30] = 10;
  const analysis::Analysis found = analysis_of(frames);
  EXPECT_EQ(found.icrc.bad, frames.size());
  expect_alike(found, analysis_of(lossy_run()));
}

TEST(CaptureFaults, AQpThatIsUsedAgainIsANewConnection) {
  Frames frames = played("play = 'sender'\nflow = [{messages = 3, first_psn = 0x500000}]");
  for (const Stamped& frame :
       played("play = 'sender'\nflow = [{messages = 3, first_psn = 0x100000}]"))
    frames.push_back({frame.time + 1s, frame.bytes});
  const analysis::Analysis found = analysis_of(frames);
  EXPECT_EQ(found.connections.size(), 2U);
  EXPECT_EQ(findings_of(found), Words());
}

}  // namespace
}  // namespace rocelab::test
