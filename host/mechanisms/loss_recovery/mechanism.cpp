#include "traits/mechanism.hpp"

#include "mechanisms/loss_recovery/traits.hpp"
#include "mechanisms/timeouts/traits.hpp"

namespace rocelab {
namespace {

Choice selective_recovery() { return choice_named(trait::sender_recovery, "selective-repeat"); }

/// `selective_repeat = true` sets `recovery` to "selective-repeat", whatever else the table gives
/// it.
void read_selective_repeat(const Setting& value, Personality& personality) {
  if (value.boolean()) {
    personality.set(trait::sender_recovery, selective_recovery());
  } else if (personality.at<Choice>(trait::sender_recovery) == selective_recovery()) {
    personality.set(trait::sender_recovery, trait::sender_recovery.reference);
  }
}

void check_selective_repeat(const Setting& table, Role role, const Personality& /*personality*/) {
  if (role != Role::sender) return;
  const auto selective = table.find("selective_repeat");
  const auto recovery = table.find("recovery");
  if (!selective || !recovery) return;
  const Choice named{recovery->choice(trait::sender_recovery.choices)};
  if (!selective->boolean() && named == selective_recovery())
    selective->refuse(R"(contradicts recovery = "{}"; keep one)", recovery->text());
}

}  // namespace

// The choices run from the least retransmitted to the most, so that a profile can give a range.
const Declaration trait::sender_recovery{
    .role = Role::sender,
    .key = "recovery",
    .meaning =
        "what it retransmits after a NAK: the lost packet, all from there on, or all from the "
        "start of its message",
    .reference = Choice{1},
    .range = {Choice{0}, Choice{2}},
    .choices = {"selective-repeat", "go-back-n", "go-back-0"},
    .hidden = {when(sender_retry_count, Count{0})},
    .quick = true};

const Declaration trait::sender_nak_reaction{.role = Role::sender,
                                             .key = "nak_reaction",
                                             .meaning = "the time from a NAK to the retransmission",
                                             .reference = 3us,
                                             .range = {1us, 1ms},
                                             .hidden = {when(sender_retry_count, Count{0})},
                                             .tolerance = delay_tolerance,
                                             .quick = true};

const Declaration trait::sender_read_gap_reaction{
    .role = Role::sender,
    .key = "read_gap_reaction",
    .meaning = "the time from a READ response that is out of order to the new request",
    .reference = 3us,
    .range = {1us, 100ms},
    .hidden = {when(sender_retry_count, Count{0})},
    .tolerance = delay_tolerance,
    .quick = true,
    .timed_by_host = true};

Mechanism loss_recovery_mechanism() {
  using namespace trait;
  return {.order = 10,
          .traits = {sender_recovery, sender_nak_reaction, sender_read_gap_reaction},
          .settings = {{Role::sender, "selective_repeat", read_selective_repeat}},
          .check = check_selective_repeat};
}

}  // namespace rocelab
