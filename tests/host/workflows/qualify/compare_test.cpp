#include "mechanisms/acknowledgement/traits.hpp"
#include "support/qualifying.hpp"
#include "workflows/diagnosis/comparison.hpp"

namespace rocelab::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

using Comparing = Qualifying;

Measurement within(Duration low, Duration high) {
  return {.value = (low + high) / 2, .interval = {low, high}};
}

/// The same either way round, or else this fails.
Relation relation_of(const Measurement& a, const Measurement& b) {
  const Relation relation = relate(trait::receiver_ack_delay, &a, &b);
  EXPECT_EQ(relate(trait::receiver_ack_delay, &b, &a),
            relation == Relation::only_a ? Relation::only_b : relation);
  return relation;
}

TEST(Relations, RespectBothIntervals) {
  const Measurement tight = within(3990ns, 4010ns);
  EXPECT_EQ(relation_of(tight, within(4100ns, 4120ns)), Relation::same);
  EXPECT_EQ(relation_of(tight, within(4200ns, 4220ns)), Relation::differs);
  EXPECT_EQ(relation_of(tight, within(4us, 40us)), Relation::undecided);
  EXPECT_EQ(relation_of(within(3us, 5us), within(3500ns, 5500ns)), Relation::same);
  EXPECT_EQ(relation_of(within(3us, 5us), within(5us, 7us)), Relation::undecided);
  EXPECT_EQ(relation_of(within(3us, 5us), within(6us, 8us)), Relation::differs);
  EXPECT_EQ(relation_of(tight, Measurement::exactly(Beyond{})), Relation::differs);
}

TEST(Relations, TellTheReasonsForNullApart) {
  const Measurement value = within(1us, 1us);
  const auto null = [](Absence why) { return Measurement::failed("why", why); };
  EXPECT_EQ(relation_of(value, null(Absence::invalid)), Relation::undecided);
  EXPECT_EQ(relation_of(value, null(Absence::hidden)), Relation::only_a);
  EXPECT_EQ(relation_of(value, null(Absence::unknown_behaviour)), Relation::differs);
  EXPECT_EQ(relation_of(null(Absence::hidden), null(Absence::hidden)), Relation::neither);
  EXPECT_EQ(relation_of(null(Absence::invalid), null(Absence::invalid)), Relation::undecided);
}

TEST_F(Comparing, GivesAStatusForEachOutcome) {
  const std::string a = keep("a.json", "qualify", "[receiver]", {"--quick"});
  const Finished same =
      rocelab({"compare", a, keep("b.json", "probe", "[receiver]\njitter = '50ns'")});
  EXPECT_EQ(same.status, 0) << same.out;
  EXPECT_THAT(same.out, HasSubstr("only in B"));

  const Finished differs = rocelab(
      {"compare", a,
       keep("c.json", "qualify", "[receiver]\nmodel = 'pfc-storm'\nnak_delay = '9us'", {"--quick"}),
       "--json"});
  EXPECT_EQ(differs.status, 1);
  EXPECT_THAT(checks(differs, "differs", "comparisons"),
              testing::IsSupersetOf({"receiver.nak_delay", "receiver.throughput"}));

  const std::string other = keep("d.json", "probe", "[sender]", {"sender.recovery"});
  EXPECT_EQ(rocelab({"compare", a, other}).status, 3);
  EXPECT_EQ(rocelab({"compare", a}).status, 2);
  EXPECT_THAT(rocelab({"compare", a, scratch.write("e.json", "[1]")}).err,
              HasSubstr("e.json: has no"));
}

TEST_F(Comparing, PairsDevicesByNameAndShowsWhatHostsSay) {
  const auto result = [&](const char* name, int delay, const char* firmware) {
    return scratch.write(name, fmt::format(R"({{"devices": {{
        "x": {{"traits": {{"receiver.ack_delay": {{"value": 1000}}}}}},
        "y": {{"traits": {{"receiver.ack_delay": {{"value": {}}}}}}}}},
        "hosts": [{{"role": "receiver", "device": "x", "model": "m", "firmware": "{}"}}]}})",
                                           delay, firmware));
  };
  const std::string old = result("old.json", 1000, "1.0");
  const std::string next = result("new.json", 2000, "1.1");
  const Finished run = rocelab({"compare", old, next, "--json"});
  EXPECT_THAT(checks(run, "differs", "comparisons"), ElementsAre("receiver.ack_delay@y"));
  EXPECT_EQ(run.json()["hosts"], nlohmann::json::parse(R"(
      [{"role": "receiver", "device": "x", "name": "firmware", "a": "1.0", "b": "1.1"}])"));
  EXPECT_EQ(rocelab({"compare", old + "#x", next + "#x"}).status, 0);
  EXPECT_EQ(rocelab({"compare", next + "#x", next + "#y"}).status, 1);
}

}  // namespace
}  // namespace rocelab::test
