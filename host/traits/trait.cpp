#include "traits/trait.hpp"

#include <algorithm>
#include <cmath>

#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/split.hpp>

#include "common/error.hpp"

namespace rocelab {
namespace {

/// Returns this trait's word for the value Beyond: "unlimited" for a count or a capacity, and
/// "never" for a time or a threshold.
std::string beyond_word(const Declaration& declared) {
  const bool is_capacity =
      std::holds_alternative<Count>(declared.reference) || declared.reference == Value(Beyond{});
  return is_capacity ? "unlimited" : "never";
}

Share parse_ratio(std::string_view text) {
  const std::optional<double> ratio = try_parse<double>(text);
  if (!ratio || !std::isfinite(*ratio) || *ratio < 0)
    throw InputError(R"("{}" is not a ratio; use a number, as in 1.5)", text);
  return {*ratio};
}

Count parse_count(std::string_view text) {
  const std::optional<std::int64_t> count = try_parse<std::int64_t>(text);
  if (!count || *count < 0) {
    throw InputError(R"("{}" is not a count; use a whole number, or "unlimited")", text);
  }
  return {*count};
}

/// Splits a comma-separated list, which may be in brackets as `to_text` writes it.
Words members_of(std::string_view text) {
  Words members;
  boost::split(members, text, boost::is_any_of("[], \t"));
  std::erase(members, "");
  return members;
}

Dscps parse_dscps(std::string_view text) {
  Dscps dscps;
  for (const std::string& member : members_of(text)) {
    const std::int64_t dscp = parse_count(member).number;
    if (dscp > 63) throw InputError("{} is not a DSCP; use 0 to 63", dscp);
    dscps.bits |= std::uint64_t{1} << dscp;
  }
  return dscps;
}

ChoiceSet parse_choice_set(Trait trait, std::string_view text) {
  ChoiceSet set;
  for (const std::string& member : members_of(text)) set.add(choice_named(trait, member));
  return set;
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

std::string name_of(Trait trait) {
  return fmt::format("{}.{}", name_of(declaration(trait).role), declaration(trait).key);
}

Words trait_names() {
  Words names;
  for (const Trait trait : all_traits()) names.push_back(name_of(trait));
  return names;
}

std::optional<Trait> find_trait(std::string_view name) {
  for (const Trait trait : all_traits()) {
    if (name_of(trait) == name) return trait;
  }
  return {};
}

Words trait_keys(Role role) {
  Words keys;
  for (const Declaration& declared : all_traits()) {
    if (declared.role == role) keys.emplace_back(declared.key);
  }
  return keys;
}

Value parse_value(Trait trait, std::string_view text) {
  const Declaration& declared = declaration(trait);
  if (has_type<ChoiceSet>(trait)) return parse_choice_set(trait, text);
  if (has_type<Choice>(trait)) return choice_named(trait, text);
  if (has_type<Flag>(trait)) return Flag{choose(text, {"false", "true"}) == 1};
  if (lowercase(trim(text)) == beyond_word(declared)) return Beyond{};
  if (has_type<Duration>(trait)) return parse_duration(text);
  if (has_type<Rate>(trait)) return parse_rate(text);
  if (has_type<Bytes>(trait)) return parse_bytes(text);
  // A trait that can exceed 1 is a plain ratio. Any other may also be written as a percentage.
  if (has_type<Share>(trait))
    return declared.range.high > Value(Share{1}) ? parse_ratio(trim(text))
                                                 : Share{parse_share(text)};
  if (has_type<Dscps>(trait)) return parse_dscps(text);
  return parse_count(trim(text));
}

void check_in_range(Trait trait, const Value& value) {
  const Declaration& declared = declaration(trait);
  const bool allows_beyond = declared.range_includes_beyond;
  if (declared.range.holds(value) || (allows_beyond && value == Value(Beyond{}))) return;
  throw InputError("{} is outside the range that rocelab measures; use {} to {}{}",
                   to_text(trait, value), to_text(trait, declared.range.low),
                   to_text(trait, declared.range.high),
                   allows_beyond ? ", or " + beyond_word(declared) : "");
}

std::string to_text(Trait trait, const Value& value) {
  if (const auto* duration = std::get_if<Duration>(&value)) return to_text(*duration);
  if (const auto* count = std::get_if<Count>(&value)) return std::to_string(count->number);
  if (const auto* rate = std::get_if<Rate>(&value)) return to_text(*rate);
  if (const auto* bytes = std::get_if<Bytes>(&value)) return to_text(*bytes);
  if (const auto* share = std::get_if<Share>(&value)) return fmt::format("{:.4g}", share->value);
  if (const auto* flag = std::get_if<Flag>(&value)) return flag->set ? "true" : "false";
  if (const auto* dscps = std::get_if<Dscps>(&value)) return to_text(*dscps);
  if (const auto* set = std::get_if<ChoiceSet>(&value))
    return "[" + join(names_in(trait, *set), ", ") + "]";
  if (const auto* choice = std::get_if<Choice>(&value))
    return declaration(trait).choices.at(choice->index);
  return beyond_word(declaration(trait));
}

Tolerance tolerance_of(Trait trait, bool through_os) {
  const Declaration& declared = declaration(trait);
  if (!through_os) return declared.tolerance;
  return declared.tolerance_through_os.value_or(declared.tolerance.through_os());
}

Choice choice_named(Trait trait, std::string_view name) {
  return {choose(name, declaration(trait).choices)};
}

Words names_in(Trait trait, ChoiceSet set) {
  Words names = declaration(trait).choices;
  std::erase_if(names,
                [&](const std::string& name) { return !set.has(choice_named(trait, name)); });
  return names;
}

std::optional<std::string> why_hidden(Trait trait,
                                      const std::function<std::optional<Value>(Trait)>& value_of) {
  for (const auto& [by, holds] : declaration(trait).hidden) {
    std::vector<Value> values;
    Words facts;
    for (const Trait other : by) {
      if (const std::optional<Value> value = value_of(other)) {
        values.push_back(*value);
        facts.push_back(fmt::format("{} is {}", name_of(other), to_text(other, *value)));
      }
    }
    if (values.size() == by.size() && holds(values))
      return "hidden, because " + join(facts, " and ");
  }
  return {};
}

}  // namespace rocelab
