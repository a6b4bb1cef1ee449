// Worked examples of how a sender's traits and a QP's timeout code give its timeouts.

#include <cmath>

#include "mechanisms/models.hpp"
#include "mechanisms/timeouts/traits.hpp"
#include "support/checks.hpp"
#include "traits/mechanism.hpp"
#include "traits/personality_file.hpp"

namespace rocelab::retry_plan_test {
namespace {

using testing::HasSubstr;

Personality sender_with(const std::string& settings) {
  Personality sender;
  read_personality(Setting::parse(settings, "bench.toml"), Role::sender, sender);
  return sender;
}

/// Returns the first timeout, the number of retransmissions, and the time until the QP fails.
std::string silence(const std::string& settings, unsigned code) {
  const RetryPlan plan = behaviour_of(sender_with(settings)).nic.plan_retries(code);
  if (!plan.first_timeout) return "never";
  const std::string first = to_text(*plan.first_timeout);
  if (!plan.retries) return first + " unlimited";
  if (!plan.last_factor) return fmt::format("{} {} never", first, *plan.retries);
  double total = 0;
  for (std::int64_t index = 0; index <= *plan.retries; ++index)
    total += std::pow(plan.backoff, index) * (index < *plan.retries ? 1 : *plan.last_factor);
  return fmt::format("{} {} {}", first, *plan.retries,
                     to_text(std::chrono::round<Duration>(*plan.first_timeout * total)));
}

TEST(RetryPlans, AreProportionalToTheCodeAboveTheFloor) {
  EXPECT_EQ(silence("", 0), "never");
  EXPECT_EQ(silence("", 1), "8.192us 7 65.54us");
  const std::string floor = "ack_timeout = '8ms'\nmin_timeout = '1ms'";
  EXPECT_EQ(silence(floor, 1), "1ms 7 8ms");
  EXPECT_EQ(silence(floor, 13), "4ms 7 32ms");
  EXPECT_EQ(silence(floor, 15), "16ms 7 128ms");
}

TEST(RetryPlans, AreNominalAboveAFloorThatCoversCode14) {
  const std::string connectx = "ack_timeout = '268.4ms'\nmin_timeout = '268.4ms'";
  for (const unsigned code : {1U, 14U, 16U}) EXPECT_EQ(silence(connectx, code), "268.4ms 7 2.147s");
  EXPECT_EQ(silence(connectx, 17), "536.9ms 7 4.295s");
}

TEST(RetryPlans, ScaleOnlyTheTotalTimeIfAdaptive) {
  const std::string steady = "timeout_rule = 'adaptive'\nack_timeout = '1ms'\n";
  EXPECT_EQ(silence(steady, 0), "1ms unlimited");
  EXPECT_EQ(silence(steady, 1), "1ms 1 2ms");
  EXPECT_EQ(silence(steady, 13), "1ms 3 4ms");
  EXPECT_EQ(silence(steady, 14), "1ms 7 8ms");
  EXPECT_EQ(silence(steady, 16), "1ms 31 32ms");
  const std::string doubling = steady + "timeout_backoff = 2";
  EXPECT_EQ(silence(doubling, 13), "1ms 6 127.5ms");
  EXPECT_EQ(silence(doubling, 15), "1ms 8 510ms");
  EXPECT_EQ(silence(steady + "min_timeout = '100us'", 1), "100us 1 200us");
}

TEST(RetryPlans, CanIgnoreTheCode) {
  for (const unsigned code : {0U, 1U, 14U, 31U})
    EXPECT_EQ(silence("timeout_rule = 'ignores-code'\nack_timeout = '5ms'", code), "5ms 7 40ms");
}

TEST(RetryPlans, EndAtAStatedGiveUpTime) {
  const std::string sender = "ack_timeout = '1ms'\ntimeout_backoff = 2\nretry_count = 3\n";
  EXPECT_EQ(sender_with(sender).at<Duration>(trait::sender_give_up_time), 15ms);
  EXPECT_EQ(silence(sender + "give_up_time = '8ms'", 14), "1ms 3 8ms");
  EXPECT_EQ(silence(sender + "give_up_time = '1s'", 15), "2ms 3 2s");
  EXPECT_EQ(silence(sender + "give_up_time = 'never'", 14), "1ms 3 never");
}

TEST(RetryPlans, AreRefusedContradictionsInABench) {
  for (const auto& [settings, message] : std::vector<std::pair<std::string, std::string>>{
           {"min_timeout = '1s'", "nearest possible value is 67.11ms"},
           {"timeout_rule = 'ignores-code'\nmin_timeout = '1ms'", "cannot be 1ms"},
           {"give_up_time = '400ms'", "which comes after 469.8ms"},
           {"retry_count = 'unlimited'\ngive_up_time = '1s'", "never runs out of retries"}})
    EXPECT_THAT(error_of([text = settings] { sender_with(text); }), HasSubstr(message)) << settings;
}

TEST(RetryPlans, AreMendedInATwin) {
  using namespace trait;
  Personality twin = sender_with("min_timeout = '10ms'\ngive_up_time = '600ms'");
  twin.set(sender_ack_timeout, Duration(5ms));
  twin.set(sender_retry_count, Beyond{});
  for (const Mechanism& mechanism : mechanisms()) {
    if (mechanism.reconcile != nullptr) mechanism.reconcile(twin);
  }
  EXPECT_EQ(twin.at<Duration>(sender_min_timeout), 5ms);
  EXPECT_FALSE(twin.get<Duration>(sender_give_up_time));
}

}  // namespace
}  // namespace rocelab::retry_plan_test
