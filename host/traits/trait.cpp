#include "traits/trait.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "base/error.hpp"

namespace rocelab {
namespace {

std::string beyond_word(const Declaration& declared) {
  const bool limit =
      std::holds_alternative<Count>(declared.reference) || declared.reference == Value(Beyond{});
  return limit ? "unlimited" : "never";
}

Share parse_ratio(std::string_view text) {
  Share ratio;
  const char* const last = text.data() + text.size();
  const auto [end, error] = std::from_chars(text.data(), last, ratio.value);
  if (error != std::errc{} || end != last || !std::isfinite(ratio.value) || ratio.value < 0)
    throw InputError(R"("{}" is not a ratio; use a number, as in 1.5)", text);
  return ratio;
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
  const Value& kind = declared.range.low;
  if (std::holds_alternative<Flag>(kind)) return Flag{choose(text, {"false", "true"}) == 1};
  if (lowercase(trim(text)) == beyond_word(declared)) return Beyond{};
  if (std::holds_alternative<Duration>(kind)) return parse_duration(text);
  if (std::holds_alternative<Rate>(kind)) return parse_rate(text);
  if (std::holds_alternative<Bytes>(kind)) return parse_bytes(text);
  if (std::holds_alternative<Share>(kind))
    return declared.range.high > Value(Share{1}) ? parse_ratio(trim(text))
                                                 : Share{parse_share(text)};
  if (std::holds_alternative<Dscps>(kind)) return parse_dscps(trim(text));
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
  if (const auto* share = std::get_if<Share>(&value)) return fmt::format("{:.4g}", share->value);
  if (const auto* flag = std::get_if<Flag>(&value)) return flag->set ? "true" : "false";
  if (const auto* dscps = std::get_if<Dscps>(&value)) return to_text(*dscps);
  if (const auto* choice = std::get_if<Choice>(&value))
    return declaration(trait).choices.at(choice->index);
  return beyond_word(declaration(trait));
}

std::optional<double> magnitude(const Value& value) {
  if (const auto* time = std::get_if<Duration>(&value)) return static_cast<double>(time->count());
  if (const auto* count = std::get_if<Count>(&value)) return static_cast<double>(count->number);
  if (const auto* rate = std::get_if<Rate>(&value))
    return static_cast<double>(rate->bits_per_second);
  if (const auto* bytes = std::get_if<Bytes>(&value)) return static_cast<double>(bytes->count);
  if (const auto* share = std::get_if<Share>(&value)) return share->value;
  return {};
}

Value with_magnitude(const Value& kind, double size) {
  size = std::clamp(size, 0.0, 0x1p62);
  if (std::holds_alternative<Share>(kind)) return Share{size};
  const std::int64_t whole = std::llround(size);
  if (std::holds_alternative<Duration>(kind)) return Duration(whole);
  if (std::holds_alternative<Rate>(kind)) return Rate{static_cast<std::uint64_t>(whole)};
  if (std::holds_alternative<Bytes>(kind)) return Bytes{static_cast<std::uint64_t>(whole)};
  return Count{whole};
}

double Tolerance::at(double size) const {
  return size * static_cast<double>(percent) / 100 + magnitude(margin).value_or(0);
}

Range Tolerance::widen(Range range) const {
  if (const std::optional<double> low = magnitude(range.low))
    range.low = with_magnitude(range.low, *low - at(*low));
  if (const std::optional<double> high = magnitude(range.high))
    range.high = with_magnitude(range.high, *high + at(*high));
  return range;
}

Tolerance tolerance_of(Trait trait, bool through_os) {
  const Tolerance& exact = declaration(trait).tolerance;
  if (!through_os || std::holds_alternative<Count>(exact.margin)) return exact;
  if (std::holds_alternative<Duration>(exact.margin)) return {15, Duration(10ms)};
  if (trait == Trait::switch_ecn_pmax) return {0, Share{0.05}};
  return {15, exact.margin};
}

std::optional<std::string> hiding_of(Trait trait,
                                     const std::function<std::optional<Value>(Trait)>& value_of) {
  for (const auto& [by, holds] : declaration(trait).hidden) {
    std::vector<Value> values;
    Words facts;
    for (const Trait hider : by) {
      if (const std::optional<Value> value = value_of(hider)) {
        values.push_back(*value);
        facts.push_back(fmt::format("{} is {}", name_of(hider), to_text(hider, *value)));
      }
    }
    if (values.size() == by.size() && holds(values))
      return "hidden, because " + join(facts, " and ");
  }
  return {};
}

}  // namespace rocelab
