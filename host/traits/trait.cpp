#include "traits/trait.hpp"

#include <algorithm>
#include <charconv>

#include "base/error.hpp"

namespace rocelab {
namespace {

std::string beyond_word(const Declaration& declared) {
  return std::holds_alternative<Count>(declared.reference) ? "unlimited" : "never";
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

/// From numbers with commas between them.
Dscps parse_dscps(std::string_view text) {
  Dscps dscps;
  while (!text.empty()) {
    const std::size_t end = std::min(text.find(','), text.size());
    const std::int64_t dscp = parse_count(trim(text.substr(0, end))).number;
    if (dscp > 63) throw InputError("{} is not a DSCP; use 0 to 63", dscp);
    dscps.bits |= std::uint64_t{1} << dscp;
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return dscps;
}

std::string to_text(Dscps dscps) {
  Words numbers;
  for (unsigned dscp = 0; dscp < 64; ++dscp) {
    if (dscps.has(dscp)) numbers.push_back(std::to_string(dscp));
  }
  return "[" + join(numbers, ", ") + "]";
}

}  // namespace

std::string name_of(Role role) {
  constexpr std::array names{"sender", "switch", "receiver"};
  return names[static_cast<std::size_t>(role)];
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
  if (std::holds_alternative<Rate>(declared.reference)) return parse_rate(text);
  if (std::holds_alternative<Bytes>(declared.reference)) return parse_bytes(text);
  if (std::holds_alternative<Share>(declared.reference)) return Share{parse_share(text)};
  if (std::holds_alternative<Dscps>(declared.reference)) return parse_dscps(trim(text));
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
  if (const auto* rate = std::get_if<Rate>(&value)) return to_text(*rate);
  if (const auto* bytes = std::get_if<Bytes>(&value)) return to_text(*bytes);
  if (const auto* share = std::get_if<Share>(&value)) return fmt::format("{:g}", share->value);
  if (const auto* dscps = std::get_if<Dscps>(&value)) return to_text(*dscps);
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

}  // namespace rocelab
