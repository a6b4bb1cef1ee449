#include "traits/value.hpp"

#include <algorithm>
#include <cmath>

namespace rocelab {

std::optional<double> magnitude(const Value& value) {
  if (const auto* time = std::get_if<Duration>(&value)) return static_cast<double>(time->count());
  if (const auto* count = std::get_if<Count>(&value)) return static_cast<double>(count->number);
  if (const auto* rate = std::get_if<Rate>(&value))
    return static_cast<double>(rate->bits_per_second);
  if (const auto* bytes = std::get_if<Bytes>(&value)) return static_cast<double>(bytes->count);
  if (const auto* share = std::get_if<Share>(&value)) return share->value;
  return {};
}

Value with_magnitude(const Value& prototype, double number) {
  // The upper limit, 2^62, keeps the result within a 64-bit integer.
  number = std::clamp(number, 0.0, 0x1p62);
  if (std::holds_alternative<Share>(prototype)) return Share{number};
  const std::int64_t whole = std::llround(number);
  if (std::holds_alternative<Duration>(prototype)) return Duration(whole);
  if (std::holds_alternative<Rate>(prototype)) return Rate{static_cast<std::uint64_t>(whole)};
  if (std::holds_alternative<Bytes>(prototype)) return Bytes{static_cast<std::uint64_t>(whole)};
  return Count{whole};
}

double Tolerance::at(double number) const {
  return number * static_cast<double>(percent) / 100 + magnitude(margin).value_or(0);
}

Range Tolerance::widen(Range range) const {
  if (const std::optional<double> low = magnitude(range.low))
    range.low = with_magnitude(range.low, *low - at(*low));
  if (const std::optional<double> high = magnitude(range.high))
    range.high = with_magnitude(range.high, *high + at(*high));
  return range;
}

Tolerance Tolerance::through_os() const {
  // Scheduling noise does not affect a count. Other values get 15%, and a time also gets 10 ms.
  if (std::holds_alternative<Count>(margin)) return *this;
  return {15, std::holds_alternative<Duration>(margin) ? Duration(10ms) : margin};
}

}  // namespace rocelab
