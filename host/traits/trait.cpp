#include "traits/trait.hpp"

#include <algorithm>
#include <charconv>

#include "base/error.hpp"

namespace rocelab {
namespace {

constexpr Value time(Duration duration) { return duration; }

// In the order of the Trait enumeration.
std::vector<Declaration> declare() {
  using enum Trait;
  return {
      {.trait = sender_recovery,
       .role = Role::sender,
       .key = "recovery",
       .meaning = "where it resumes after a NAK: at the named packet, or at its message's first",
       .reference = Choice{0},
       .range = {Choice{0}, Choice{1}},
       .choices = {"go-back-n", "go-back-0"},
       .hidden = Hiding{sender_retry_count, Count{0}}},
      {.trait = sender_nak_reaction,
       .role = Role::sender,
       .key = "nak_reaction",
       .meaning = "the time from a NAK to the resent packet",
       .reference = time(3us),
       .range = {time(1us), time(1ms)},
       .hidden = Hiding{sender_retry_count, Count{0}}},
      {.trait = sender_ack_timeout,
       .role = Role::sender,
       .key = "ack_timeout",
       .meaning = "the silence before its first resend, on a QP set to timeout code 14",
       .reference = time(4096ns * (1 << 14)),
       .range = {time(1ms), time(2s)},
       .hidden = Hiding{sender_retry_count, Count{0}}},
      {.trait = sender_retry_count,
       .role = Role::sender,
       .key = "retry_count",
       .meaning = "how often it resends before giving up, on a QP set to 7",
       .reference = Count{7},
       .range = {Count{0}, Count{15}},
       .range_includes_beyond = true,
       .hidden = Hiding{sender_ack_timeout, Beyond{}}},
      {.trait = switch_latency,
       .role = Role::network_switch,
       .key = "latency",
       .meaning = "the time that a smallest frame spends in it, with its queues empty",
       .reference = time(600ns),
       .range = {time(200ns), time(100us)}},
      {.trait = receiver_ack_delay,
       .role = Role::receiver,
       .key = "ack_delay",
       .meaning = "the time from a request to its ACK",
       .reference = time(1us),
       .range = {time(500ns), time(1ms)}},
      {.trait = receiver_nak_delay,
       .role = Role::receiver,
       .key = "nak_delay",
       .meaning = "the time from the first packet past a gap to the NAK",
       .reference = time(2us),
       .range = {time(500ns), time(1ms)}},
      {.trait = receiver_cnp_delay,
       .role = Role::receiver,
       .key = "cnp_delay",
       .meaning = "the time from a congestion mark to the notification (CNP)",
       .reference = time(2us),
       .range = {time(500ns), time(1ms)},
       .range_includes_beyond = true},
      {.trait = receiver_cnp_interval,
       .role = Role::receiver,
       .key = "cnp_interval",
       .meaning = "the least time between its congestion notifications (CNPs)",
       .reference = time(4us),
       .range = {time(1us), time(1ms)},
       .hidden = Hiding{receiver_cnp_delay, Beyond{}}},
  };
}

std::string beyond_word(const Declaration& declared) {
  return std::holds_alternative<Duration>(declared.reference) ? "never" : "unlimited";
}

Count parse_count(std::string_view text) {
  Count count;
  const char* const last = text.data() + text.size();
  const auto [end, error] = std::from_chars(text.data(), last, count.number);
  if (error != std::errc{} || end != last || count.number < 0) {
    throw InputError(R"("{}" is not a count; use a whole number, or "unlimited")", text);
  }
  return count;
}

}  // namespace

std::string name_of(Role role) {
  constexpr std::array names{"sender", "switch", "receiver"};
  return names[static_cast<std::size_t>(role)];
}

std::span<const Declaration> declarations() {
  static const std::vector<Declaration> all = declare();
  return all;
}

const Declaration& declaration(Trait trait) {
  return declarations()[static_cast<std::size_t>(trait)];
}

std::string name_of(Trait trait) {
  return fmt::format("{}.{}", name_of(declaration(trait).role), declaration(trait).key);
}

std::optional<Trait> find_trait(std::string_view name) {
  for (const Declaration& declared : declarations()) {
    if (name_of(declared.trait) == name) return declared.trait;
  }
  return {};
}

Words trait_keys(Role role) {
  Words keys;
  for (const Declaration& declared : declarations()) {
    if (declared.role == role) keys.emplace_back(declared.key);
  }
  return keys;
}

Value parse_value(Trait trait, std::string_view text) {
  const Declaration& declared = declaration(trait);
  if (!declared.choices.empty()) return Choice{choose(text, declared.choices)};
  if (lowercase(trim(text)) == beyond_word(declared)) return Beyond{};
  if (std::holds_alternative<Duration>(declared.reference)) return parse_duration(text);
  return parse_count(trim(text));
}

void check_in_range(Trait trait, const Value& value) {
  const Declaration& declared = declaration(trait);
  const bool beyond = declared.range_includes_beyond;
  if (declared.range.holds(value) || (beyond && value == Value(Beyond{}))) return;
  throw InputError("{} is outside the range that rocelab measures; use {} to {}{}",
                   to_text(trait, value), to_text(trait, declared.range.low),
                   to_text(trait, declared.range.high),
                   beyond ? ", or " + beyond_word(declared) : "");
}

std::string to_text(Trait trait, const Value& value) {
  if (const auto* duration = std::get_if<Duration>(&value)) return to_text(*duration);
  if (const auto* count = std::get_if<Count>(&value)) return std::to_string(count->number);
  if (const auto* choice = std::get_if<Choice>(&value))
    return declaration(trait).choices.at(choice->index);
  return beyond_word(declaration(trait));
}

Range Tolerance::widen(Range range) const {
  if (auto* low = std::get_if<Duration>(&range.low))
    *low = std::max(*low - at(*low), Duration::zero());
  if (auto* high = std::get_if<Duration>(&range.high)) *high += at(*high);
  return range;
}

Personality::Personality() {
  for (const Declaration& declared : declarations()) values_.push_back(declared.reference);
}

}  // namespace rocelab
