#include "workflows/diagnosis/verdict.hpp"

#include "mechanisms/acknowledgement/traits.hpp"
#include "mechanisms/cnp/traits.hpp"
#include "support/checks.hpp"

namespace rocelab {
namespace {

Measurement between(Duration low, Duration high) {
  return {.value = (low + high) / 2, .interval = {low, high}};
}

Standing against_4us(const Measurement& measurement, bool nominal = true) {
  return judge(trait::receiver_cnp_interval, measurement,
               {{Duration(4us), Duration(4us)}, nominal});
}

TEST(Judging, AllowsANominalValueItsTolerance) {
  EXPECT_EQ(against_4us(between(4100ns, 4120ns)), Standing::acceptable);
  EXPECT_EQ(against_4us(between(4140ns, 4160ns)), Standing::deviates);
  EXPECT_EQ(against_4us(between(3840ns, 3860ns)), Standing::deviates);
}

TEST(Judging, HoldsAUsersBoundsAsWritten) {
  EXPECT_EQ(against_4us(between(4020ns, 4030ns), false), Standing::deviates);
  EXPECT_EQ(against_4us(between(3995ns, 4010ns), false), Standing::acceptable);
}

TEST(Judging, DoesNotGuessFromAWideInterval) {
  EXPECT_EQ(against_4us(between(4us, 40us)), Standing::undecided);
  EXPECT_EQ(against_4us(Measurement::failed("no answer")), Standing::undecided);
}

TEST(Judging, TakesNeverAsAboveEveryTime) {
  EXPECT_EQ(against_4us(Measurement::exactly(Beyond{})), Standing::deviates);
  EXPECT_EQ(judge(trait::receiver_cnp_interval, Measurement::exactly(Beyond{}),
                  {{Duration(1us), Beyond{}}, false}),
            Standing::acceptable);
}

TEST(Verdicts, AreHealthyOnlyIfAllWasDecided) {
  const Profile reference = must(built_in_profile("reference"));
  Fingerprint fingerprint{{trait::receiver_ack_delay, between(1us, 1us)}};
  EXPECT_EQ(diagnose(fingerprint, reference).verdict, Verdict::healthy);
  EXPECT_EQ(diagnose(fingerprint, {}).verdict, Verdict::inconclusive);

  fingerprint[trait::receiver_cnp_interval] = Measurement::failed("no CNP");
  EXPECT_EQ(diagnose(fingerprint, reference).verdict, Verdict::inconclusive);

  fingerprint[trait::receiver_cnp_delay] = Measurement::exactly(Beyond{});
  mark_hidden(fingerprint);
  const Diagnosis diagnosis = diagnose(fingerprint, reference);
  EXPECT_EQ(diagnosis.verdict, Verdict::fault);
  EXPECT_THAT(diagnosis.traits_that_are(Standing::deviates),
              testing::ElementsAre(Trait(trait::receiver_cnp_delay)));
  EXPECT_EQ(diagnosis.standings.at(trait::receiver_cnp_interval), Standing::unjudged);
}

}  // namespace
}  // namespace rocelab
