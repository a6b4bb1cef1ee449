#include "workflows/sweep/axis.hpp"

#include <algorithm>
#include <cmath>

#include "common/error.hpp"

namespace rocelab {
namespace {

using Kind = Amount::Kind;

/// A decimal Amount counts billionths.
constexpr std::int64_t billion = 1'000'000'000;
constexpr double min_factor = 1.001;

bool starts_with_digit(std::string_view text) {
  return !text.empty() && text.front() >= '0' && text.front() <= '9';
}

/// Formats count / 10^places without trailing zeros.
std::string decimal_text(std::uint64_t count, std::size_t places) {
  std::string text = fmt::format("{:0{}}", count, places + 1);
  text.insert(text.size() - places, 1, '.');
  text.erase(text.find_last_not_of('0') + 1);
  if (text.back() == '.') text.pop_back();
  return text;
}

/// Formats an amount in the usual notation, such as "4us", or with all its digits if that notation
/// would round it.
std::string text_of(const Amount& amount) {
  const auto count = static_cast<std::uint64_t>(amount.count);
  const auto usual_if_exact = [&](const std::string& usual, const std::string& full) {
    const std::optional<Amount> reparsed = amount_of(usual);
    return reparsed && reparsed->count == amount.count ? usual : full;
  };
  switch (amount.kind) {
    case Kind::decimal: return decimal_text(count, 9);
    case Kind::time: return usual_if_exact(to_text(Duration(count)), decimal_text(count, 3) + "ns");
    case Kind::rate: return usual_if_exact(to_text(Rate{count}), fmt::format("{}bps", count));
    case Kind::size: return usual_if_exact(to_text(Bytes{count}), fmt::format("{}B", count));
    case Kind::whole: break;
  }
  return std::to_string(count);
}

/// Parses the ends and the step of a range, which must all be of one kind.
std::vector<Amount> amounts_of(const Words& texts) {
  std::vector<Amount> amounts;
  for (const std::string& text : texts) {
    const std::optional<Amount> amount = amount_of(trim(text));
    if (!amount)
      throw InputError(R"("{}" is not a number or a quantity; write one as in 8, 0.5 or 4us)",
                       text);
    amounts.push_back(*amount);
  }
  // If any part has decimals, as in 0..1:0.25, the whole numbers become decimals too.
  const bool has_decimals = std::ranges::count(amounts, Kind::decimal, &Amount::kind) > 0;
  for (Amount& amount : amounts) {
    if (has_decimals && amount.kind == Kind::whole && amount.count <= billion)
      amount = {Kind::decimal, amount.count * billion};
    if (amount.kind != amounts.front().kind)
      throw InputError("its parts are not of one kind; give each its unit, as in 1us..9us:2us");
  }
  return amounts;
}

void add(std::string value, Words& values) {
  if (values.size() == max_points)
    throw InputError("has more values than the limit of {} points; use fewer", max_points);
  values.push_back(std::move(value));
}

/// Adds a geometric range. Each value is rounded, and is skipped if it then repeats the one before.
void add_multiples(const Amount& from, Int128 to, std::string_view factor_text, Words& values) {
  const std::optional<double> factor = try_parse<double>(factor_text);
  if (!factor || !std::isfinite(*factor) || *factor < min_factor)
    throw InputError("\"{}\" is not a factor; use {} or more, as in x2", factor_text, min_factor);
  if (from.count == 0)
    throw InputError("a geometric range cannot start at zero; list zero, as in 0,1..8:x2");
  Int128 last = 0;
  for (auto exact = static_cast<long double>(from.count);
       std::round(exact) <= static_cast<long double>(to); exact *= *factor) {
    const auto count = static_cast<Int128>(std::round(exact));
    if (count != last) add(text_of({from.kind, count}), values);
    last = count;
  }
}

void add_range(std::string_view item, Words& values) {
  const std::size_t dots = item.find("..");
  const std::size_t colon = item.find(':', dots);
  const bool has_step = colon != std::string_view::npos;
  const std::string_view step = has_step ? trim(item.substr(colon + 1)) : "1";
  const bool is_geometric = step.starts_with('x') || step.starts_with('X');

  Words texts{std::string(item.substr(0, dots)),
              std::string(item.substr(0, colon).substr(dots + 2))};
  if (has_step && !is_geometric) texts.emplace_back(step);
  const std::vector<Amount> amounts = amounts_of(texts);
  const Amount& from = amounts[0];
  const Int128 to = amounts[1].count;
  if (from.count > to) throw InputError("ends below its start; swap the ends");
  if (is_geometric) {
    add_multiples(from, to, step.substr(1), values);
    return;
  }
  if (!has_step && from.kind != Kind::whole)
    throw InputError("needs a step or a factor; add one, as in 1us..9us:2us or 1us..8us:x2");
  const Int128 stride = has_step ? amounts[2].count : 1;
  if (stride == 0) throw InputError("has a step of zero; use more");
  for (Int128 count = from.count; count <= to; count += stride)
    add(text_of({from.kind, count}), values);
}

/// Splits at commas, except those inside brackets, which belong to a list value.
Words items_of(std::string_view text) {
  Words items(1);
  int depth = 0;
  for (const char letter : text) {
    depth += (letter == '[' ? 1 : 0) - (letter == ']' ? 1 : 0);
    if (letter == ',' && depth == 0) {
      items.emplace_back();
    } else {
      items.back() += letter;
    }
  }
  return items;
}

std::string_view unquoted(std::string_view text) {
  const bool quoted =
      text.size() > 1 && text.front() == text.back() && (text.back() == '"' || text.back() == '\'');
  return quoted ? text.substr(1, text.size() - 2) : text;
}

}  // namespace

std::optional<Amount> amount_of(std::string_view value) {
  if (!starts_with_digit(value)) return {};
  if (const auto whole = try_parse<std::uint64_t>(value)) return Amount{Kind::whole, *whole};
  if (const auto real = try_parse<double>(value)) {
    if (*real > billion) return {};
    return Amount{Kind::decimal, std::llround(*real * billion)};
  }
  using Reader = Int128 (*)(std::string_view);
  for (const auto& [kind, read] : std::initializer_list<std::pair<Kind, Reader>>{
           {Kind::size, [](std::string_view text) -> Int128 { return parse_bytes(text).count; }},
           {Kind::time,
            [](std::string_view text) -> Int128 { return parse_duration(text).count(); }},
           {Kind::rate,
            [](std::string_view text) -> Int128 { return parse_rate(text).bits_per_second; }}}) {
    try {
      return Amount{kind, read(value)};
    } catch (const InputError&) {
      continue;
    }
  }
  return {};
}

Axis parse_axis(std::string_view text) {
  const std::size_t equals = text.find('=');
  Axis axis{std::string(trim(text.substr(0, equals)))};
  if (equals == std::string_view::npos || axis.key.empty())
    throw InputError("--vary {}: needs a key and its values, as in flow.qps=1,2,4", text);
  for (const std::string& typed : items_of(text.substr(equals + 1))) {
    const std::string_view item = unquoted(trim(typed));
    if (item.empty())
      throw InputError("--vary {}: has an empty value; remove the comma, or add a value", text);
    at_place(fmt::format("--vary {}={}", axis.key, item), [&] {
      if (starts_with_digit(item) && item.find("..") != std::string_view::npos) {
        add_range(item, axis.values);
      } else {
        add(std::string(item), axis.values);
      }
    });
  }
  return axis;
}

}  // namespace rocelab
