#include "mechanisms/acknowledgement/traits.hpp"
#include "mechanisms/cnp/traits.hpp"
#include "mechanisms/loss_recovery/traits.hpp"
#include "mechanisms/reordering/traits.hpp"
#include "support/captures.hpp"

namespace rocelab::test {
namespace {

using analysis::FindingKind;

struct Case {
  const char* name;
  const char* play;
  const char* flows;
  const char* events;
  const char* bench;
  /// Joined by commas.
  const char* findings;
};

Frames run_of(const Case& one) {
  return played(fmt::format("play = '{}'\nduration = '1s'\nflow = [{}]\nevent = [{}]", one.play,
                            one.flows, one.events),
                one.bench);
}

constexpr const char* few = "{messages = 6, message_size = '16KiB'}";
constexpr const char* reads = "{verb = 'read', messages = 6, message_size = '16KiB'}";
constexpr const char* many = "{messages = 40, mtu = 4096}";

constexpr auto healthy = std::to_array<Case>({
    {"PsnWrap", "sender", "{first_psn = 0xffffe0, messages = 6}", "", "", ""},
    {"ReadsOverTheWrap", "sender",
     "{verb = 'read', first_psn = 0xffffe0, messages = 9, message_size = '9001B'}", "", "", ""},
    {"Padding", "none", "{verb = 'send', messages = 50, message_size = '1025B', ip = 6, vlan = 7}",
     "", "", ""},
    {"CoalescedAcks", "sender", "{messages = 40, message_size = '64B'}",
     "{action = 'drop', on = 'ack', every = 3}", "", ""},
    {"ManyQpsWithOnePsn", "sender", "{qps = 300, messages = 3, message_size = '4KiB'}", "", "", ""},
    {"ManyReadingQps", "sender",
     "{verb = 'read', qps = 64, messages = 20, depth = 1, message_size = '4KiB'}", "", "", ""},
    {"ManyQpsOfADevice", "receiver", "{qps = 100, messages = 3, message_size = '4KiB'}", "", "",
     ""},
    {"Atomics", "sender", "{verb = 'fetch-add', qps = 4, messages = 40}", "", "", ""},
    {"PingPong", "none", "{latency = true, messages = 200}", "", "", ""},
    {"Unreliable", "none", "{service = 'uc', messages = 9}, {service = 'ud', verb = 'send'}", "",
     "", ""},
    {"UnlikePaces", "sender", "{rate = '1Gbps', messages = 10}, {rate = '9Gbps', messages = 90}",
     "", "", ""},
    {"ASlowFlowAfterAFastOne", "sender",
     "{messages = 20}, {rate = '1Gbps', messages = 9, start = '2ms'}", "", "", ""},
    {"AnIncast", "none", "{senders = 4, messages = 60, mtu = 4096}", "", "", ""},
    {"OnePause", "receiver", many, "{action = 'pause', at = '20us', length = '30us'}", "", ""},
    {"AHeededCnp", "receiver", many, "{action = 'cnp', at = '150us'}", "", ""},
});

constexpr auto ill = std::to_array<Case>({
    {"LossBefore", "sender", few, "{action = 'drop', packet = 21}", "", "loss before,nak_recovery"},
    {"LossAfter", "receiver", few, "{action = 'drop', packet = 21}", "", "loss after,nak_recovery"},
    {"LostTailBefore", "sender", few, "{action = 'drop', packet = 95}", "",
     "loss before,timeout_recovery"},
    {"LostTailAfter", "receiver", few, "{action = 'drop', packet = 95}", "",
     "loss after,timeout_recovery"},
    {"LostNak", "sender", few,
     "{action = 'drop', packet = 21}, {action = 'drop', on = 'nak', nth = 1}", "",
     "throughput_collapse,loss before,timeout_recovery"},
    {"ResponseLostBefore", "receiver", reads, "{action = 'drop', packet = 21}", "",
     "loss before,read_recovery"},
    {"ResponseLostAfter", "sender", reads, "{action = 'drop', packet = 21}", "",
     "loss after,read_recovery"},
    {"GoBack0", "receiver", few, "{action = 'drop', packet = 21}", "sender.recovery = 'go-back-0'",
     "go_back_0,loss after,nak_recovery"},
    {"AckLostAfter", "sender", few, "{action = 'drop', on = 'ack', nth = 6}", "",
     "timeout_recovery,spurious_resend"},
    {"AckLostBefore", "receiver", few, "{action = 'drop', on = 'ack', nth = 6}", "",
     "timeout_recovery,spurious_resend"},
    {"LateAcks", "receiver", few, "{action = 'delay', on = 'ack', every = 1, delay = '100ms'}", "",
     "throughput_collapse,timeout_recovery,spurious_resend"},
    {"NoAnswer", "receiver", few, "{action = 'drop', at = '0ns', until = '1s'}", "",
     "throughput_collapse,no_answer,timeout_recovery"},
    {"Rnr", "receiver", "{verb = 'send', messages = 6, message_size = '4KiB'}",
     "{action = 'rnr', packet = 8}", "", "rnr"},
    {"FatalNak", "sender", "{rkey = 1, messages = 2}", "", "", "fatal_nak"},
    {"LostTailAtAShortTimeout", "receiver",
     "{messages = 6, message_size = '16KiB', timeout_code = 4}", "{action = 'drop', packet = 95}",
     "", "loss after,timeout_recovery"},
    {"IgnoredDuplicates", "sender", few, "{action = 'drop', on = 'ack', nth = 6}",
     "receiver.acks_duplicates = false",
     "throughput_collapse,no_answer,timeout_recovery,spurious_resend"},
    {"OvertakenBefore", "sender", few, "{action = 'reorder', packet = 21}", "",
     "reordering,nak_recovery"},
    {"OvertakenAfter", "receiver", few, "{action = 'reorder', packet = 21}", "",
     "reordering,nak_recovery"},
    {"BadIcrc", "sender", few, "{action = 'corrupt', packet = 21}", "",
     "loss before,nak_recovery,bad_icrc"},
    {"MarksWithoutCnps", "sender", many, "{action = 'mark', every = 9}",
     "receiver.cnp_delay = 'never'", "marks_without_cnps"},
    {"CnpsWithoutSlowdown", "receiver", many, "{action = 'cnp', every = 50}",
     "sender.cnp_reaction = 'never'", "cnps_without_slowdown"},
    {"PauseStorm", "receiver", many, "{action = 'pause', at = '20us', length = '5ms'}", "",
     "throughput_collapse,pause_storm"},
    {"Collapse", "none", many, "{action = 'drop', every = 100}", "sender.nak_reaction = '200us'",
     "throughput_collapse,loss after,nak_recovery"},
    {"LatencyInflation", "switch", "{messages = 200, message_size = '64B', depth = 1}",
     "{action = 'delay', on = 'request', at = '100us', until = '1s', delay = '80us'}", "",
     "latency_inflation"},
});

class Findings : public testing::TestWithParam<Case> {};

TEST_P(Findings, AreThoseOfWhatWasDone) {
  const analysis::Analysis found = analysis_of(run_of(GetParam()));
  EXPECT_EQ(join(findings_of(found), ","), GetParam().findings);
  EXPECT_EQ(found.totals.missed_by_capture + found.capture.doubled + found.capture.unexplained, 0U);
}

/// A capture may start and end anywhere, and hold either direction alone.
class HealthyCaptures : public testing::TestWithParam<Case> {};

TEST_P(HealthyCaptures, HaveNoFindingInAnyPart) {
  const Frames frames = run_of(GetParam());
  const IpAddress first = must(parse_frame(frames.front().bytes)).route.source;
  const std::ptrdiff_t size = std::ssize(frames);
  for (const auto& [from, to] :
       {std::pair{size / 3, size}, {size / 7, size / 2}, {size - 9, size}}) {
    const analysis::Analysis found = analysis_of({frames.begin() + from, frames.begin() + to});
    EXPECT_EQ(findings_of(found), Words()) << from << " to " << to;
    EXPECT_EQ(found.totals.retransmitted + found.totals.missed_by_capture, 0U)
        << from << " to " << to;
  }
  for (const bool forward : {true, false}) {
    Frames half = frames;
    std::erase_if(half, [&](const Stamped& frame) {
      return (parse_frame(frame.bytes).value_or(ParsedFrame()).route.source == first) != forward;
    });
    const analysis::Analysis found = analysis_of(half);
    EXPECT_EQ(findings_of(found), Words()) << forward;
    EXPECT_EQ(found.totals.missed_by_capture, 0U) << forward;
  }
}

const auto case_name = [](const testing::TestParamInfo<Case>& one) { return one.param.name; };
INSTANTIATE_TEST_SUITE_P(Healthy, Findings, testing::ValuesIn(healthy), case_name);
INSTANTIATE_TEST_SUITE_P(Ill, Findings, testing::ValuesIn(ill), case_name);
INSTANTIATE_TEST_SUITE_P(All, HealthyCaptures, testing::ValuesIn(healthy), case_name);

TEST(Finding, OfUnfairnessNamesTheSlowerFlow) {
  const std::string example = source_path("examples/gallery/unlike-senders/");
  const analysis::Analysis found = analysis_of(
      played(contents_of(example + "scenario.toml"), contents_of(example + "bench.toml")));
  ASSERT_EQ(findings_of(found), Words{"unfairness"});
  EXPECT_EQ(found.flows[must(found.findings[0].flow)].goodput(),
            std::min(found.flows[0].goodput(), found.flows[1].goodput()));
  EXPECT_FALSE(
      analysis_of(played(contents_of(example + "scenario.toml"),
                         "link.rate = '25Gbps'\nsender = [{name = 'old'}, {name = 'new'}]"))
          .has(FindingKind::unfairness));
}

TEST(Finding, OfALossNeedsOnlyOneDirection) {
  for (const auto& [forward, wanted] :
       {std::pair{true, Words{"loss before"}}, {false, Words{"loss", "nak_recovery"}}}) {
    Frames frames = run_of(ill[0]);
    std::erase_if(frames, [keep = forward](const Stamped& frame) {
      return frame.packet().is_from_requester() != keep;
    });
    EXPECT_EQ(findings_of(analysis_of(frames)), wanted);
  }
}

TEST(Capture, RevealsTraitsWithinTheirTolerance) {
  const analysis::Analysis found = analysis_of(run_of(
      {"", "none", many,
       "{action = 'drop', packet = 70}, {action = 'mark', at = '150us', until = '400us'}",
       "sender = {nak_reaction = '37us', recovery = 'go-back-0'}\n"
       "receiver = {nak_delay = '11us', ack_delay = '5us', cnp_interval = '23us', cnp_dscp = 41}",
       ""}));
  std::map<Trait, Value> values;
  for (const analysis::InferredTrait& one : found.traits) values[one.trait] = one.value;
  using namespace trait;
  EXPECT_EQ(values.at(sender_recovery), Value(choice_named(sender_recovery, "go-back-0")));
  EXPECT_EQ(values.at(receiver_cnp_dscp), Value(Count{41}));
  for (const auto& [trait, truth] : {std::pair<Trait, Duration>{sender_nak_reaction, 37us},
                                     {receiver_nak_delay, 11us},
                                     {receiver_ack_delay, 5us},
                                     {receiver_cnp_interval, 23us}}) {
    // A bound, which includes the stimulus's own length.
    EXPECT_GE(std::get<Duration>(values.at(trait)), truth) << name_of(trait);
    EXPECT_LE(std::get<Duration>(values.at(trait)), truth + 1us) << name_of(trait);
  }
}

TEST(Capture, RevealsSelectiveRepeat) {
  const analysis::Analysis found = analysis_of(
      run_of({"", "none", few, "{action = 'drop', packet = 21}",
              "sender.recovery = 'selective-repeat'\nreceiver.out_of_order = 'keep'", ""}));
  std::map<Trait, Value> values;
  for (const analysis::InferredTrait& one : found.traits) values[one.trait] = one.value;
  using namespace trait;
  EXPECT_EQ(found.totals.retransmitted, 1U);
  EXPECT_EQ(values.at(sender_recovery), Value(choice_named(sender_recovery, "selective-repeat")));
  EXPECT_EQ(values.at(receiver_out_of_order), Value(choice_named(receiver_out_of_order, "keep")));
}

TEST(Capture, PairsEachOfManyQpsThatSharePsnsAndHaveNoPortToTell) {
  Frames frames = run_of({"", "sender", "{qps = 40, messages = 4, message_size = '4KiB'}",
                          "{action = 'drop', qp = 17, packet = 6}", "", ""});
  const std::vector<analysis::Connection> hinted = analysis_of(frames).connections;
  for (Stamped& frame : frames) {
    ParsedFrame parsed = must(parse_frame(frame.bytes));
    parsed.route.udp_source_port = parsed.packet.is_from_requester() ? 50'000 : 50'001;
    frame.bytes = build_frame(parsed.route, parsed.packet);
  }
  const analysis::Analysis found = analysis_of(frames);
  ASSERT_EQ(found.connections.size(), 40U);
  for (std::size_t index = 0; index < 40; ++index)
    EXPECT_EQ(found.connections[index].ends[0].qp, hinted.at(index).ends[0].qp);
  ASSERT_EQ(findings_of(found), (Words{"loss before", "nak_recovery"}));
  EXPECT_EQ(found.findings[0].flow, 17U);
}

}  // namespace
}  // namespace rocelab::test
