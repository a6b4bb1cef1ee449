#include "common/units.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>
#include <span>

#include "common/error.hpp"
#include "common/text.hpp"

namespace rocelab {
namespace {

struct Unit {
  std::string_view name;
  std::int64_t scale;
};

constexpr std::int64_t kilo = 1'000;
constexpr std::int64_t mega = kilo * kilo;
constexpr std::int64_t giga = mega * kilo;
constexpr std::int64_t tera = giga * kilo;

// The units are in ascending order, as `format` requires.
constexpr auto time_units =
    std::to_array<Unit>({{"ps", 1}, {"ns", kilo}, {"us", mega}, {"ms", giga}, {"s", tera}});
constexpr auto rate_units = std::to_array<Unit>(
    {{"bps", 1}, {"Kbps", kilo}, {"Mbps", mega}, {"Gbps", giga}, {"Tbps", tera}});
constexpr auto decimal_sizes =
    std::to_array<Unit>({{"B", 1}, {"KB", kilo}, {"MB", mega}, {"GB", giga}, {"TB", tera}});

// Other spellings, in lower case. The two micro signs look alike and are different characters.
constexpr auto time_aliases = std::to_array<Unit>({{"\u00b5s", mega},
                                                   {"\u03bcs", mega},
                                                   {"nsec", kilo},
                                                   {"usec", mega},
                                                   {"msec", giga},
                                                   {"sec", tera},
                                                   {"min", 60 * tera},
                                                   {"h", 3600 * tera}});
constexpr auto rate_aliases = std::to_array<Unit>({{"b/s", 1},
                                                   {"bit/s", 1},
                                                   {"kb/s", kilo},
                                                   {"kbit/s", kilo},
                                                   {"mb/s", mega},
                                                   {"mbit/s", mega},
                                                   {"g", giga},
                                                   {"gb/s", giga},
                                                   {"gbit/s", giga}});
constexpr auto binary_sizes =
    std::to_array<Unit>({{"KiB", 1 << 10}, {"MiB", 1 << 20}, {"GiB", 1 << 30}});

/// A kind of quantity (time, rate or size), with its units and its upper limit.
struct Dimension {
  std::string_view name;
  std::string_view example;
  std::span<const Unit> units;
  std::span<const Unit> aliases;
  std::int64_t largest;
  std::string_view largest_text;
};

constexpr Dimension time_dimension{"time", "4us", time_units, time_aliases, tera * 3600 * 240,
                                   "240h"};
constexpr Dimension rate_dimension{"rate",       "100Gbps",  rate_units,
                                   rate_aliases, 100 * tera, "100Tbps"};
constexpr Dimension size_dimension{"size",       "64KiB",     decimal_sizes,
                                   binary_sizes, 1000 * tera, "1000TB"};

/// A parsed number, equal to `digits / divisor`, and the unit that followed it.
struct Quantity {
  Int128 digits = 0;
  Int128 divisor = 1;
  std::string_view unit;
};

Quantity quantity_in(std::string_view typed, const Dimension& dimension) {
  const std::string_view text = trim(typed);
  const std::size_t end = std::min(text.find_first_not_of("0123456789.,_"), text.size());
  const std::string_view number = text.substr(0, end);
  if (number.find(',') != std::string_view::npos) {
    throw InputError("the comma in \"{}\" could mark decimals or thousands; use a point or nothing",
                     typed);
  }
  const auto digits = std::ranges::count_if(number, [](char c) { return c >= '0' && c <= '9'; });
  if (digits == 0 || digits > 20 || std::ranges::count(number, '.') > 1) {
    throw InputError(R"("{}" is not a {}; write a number, not negative, and a unit, as in "{}")",
                     typed, dimension.name, dimension.example);
  }
  Quantity quantity;
  bool after_point = false;
  for (const char letter : number) {
    if (letter == '.') after_point = true;
    if (letter == '.' || letter == '_') continue;
    quantity.digits = quantity.digits * 10 + (letter - '0');
    if (after_point) quantity.divisor *= 10;
  }
  quantity.unit = trim(text.substr(end));
  // Text pasted from a document may have a non-breaking space before the unit.
  for (const std::string_view space : {"\u00a0", "\u202f"}) {
    if (quantity.unit.starts_with(space)) quantity.unit.remove_prefix(space.size());
  }
  if (quantity.unit.empty()) {
    throw InputError("{} has no unit; write a {} with one, as in \"{}\"", text, dimension.name,
                     dimension.example);
  }
  return quantity;
}

std::int64_t scale_of(std::string_view unit, std::string_view text, const Dimension& dimension) {
  const std::string lower = lowercase(unit);
  for (const auto units : {dimension.units, dimension.aliases}) {
    for (const Unit& known : units) {
      if (lowercase(known.name) == lower) return known.scale;
    }
  }
  Words names;
  for (const Unit& known : dimension.units) names.emplace_back(known.name);
  throw InputError(R"("{}" does not end in a unit of {}; use {}, as in "{}")", text, dimension.name,
                   one_of(names), dimension.example);
}

/// Converts a quantity to the smallest unit of its dimension. `text` is quoted in errors.
std::int64_t scaled(const Quantity& quantity, std::string_view text, const Dimension& dimension) {
  const Int128 product = quantity.digits * scale_of(quantity.unit, text, dimension);
  if (product % quantity.divisor != 0) {
    throw InputError("\"{}\" is finer than 1{}; round it", text, dimension.units.front().name);
  }
  if (product / quantity.divisor > dimension.largest) {
    throw InputError("\"{}\" is past the limit of {}; use less", text, dimension.largest_text);
  }
  return static_cast<std::int64_t>(product / quantity.divisor);
}

std::string format(std::int64_t value, std::span<const Unit> units) {
  Unit best = units.front();
  // With four significant digits, 999.95 rounds to 1000. So a value within 1/20,000 of a unit is
  // printed in that unit.
  for (const Unit& unit : units) {
    if (std::abs(value) + unit.scale / 20'000 >= unit.scale) best = unit;
  }
  const double number = static_cast<double>(value) / static_cast<double>(best.scale);
  return std::abs(number) < 1000 ? fmt::format("{:.4g}{}", number, best.name)
                                 : fmt::format("{:.0f}{}", number, best.name);
}

}  // namespace

Duration parse_duration(std::string_view text) {
  return Duration(scaled(quantity_in(text, time_dimension), text, time_dimension));
}

double parse_share(std::string_view text) {
  const bool percent = trim(text).ends_with('%');
  const std::string_view digits = trim(text.substr(0, percent ? text.rfind('%') : text.size()));
  const double value = try_parse<double>(digits).value_or(-1) / (percent ? 100 : 1);
  if (value >= 0 && value <= 1) return value;
  throw InputError(R"("{}" is not a share; use a number from 0 to 1, as in 0.2, or "20%")", text);
}

Rate parse_rate(std::string_view text) {
  const Quantity quantity = quantity_in(text, rate_dimension);
  if (quantity.unit.ends_with("Bps") || quantity.unit.ends_with("B/s")) {
    throw InputError(R"("{}" could mean bytes or bits; give bits, as in "100Gbps")", text);
  }
  const std::int64_t value = scaled(quantity, text, rate_dimension);
  if (value == 0) throw InputError("a rate of zero sends nothing; give one above zero");
  return {static_cast<std::uint64_t>(value)};
}

Bytes parse_bytes(std::string_view text) {
  const Quantity quantity = quantity_in(text, size_dimension);
  const std::string_view unit = quantity.unit;
  if (unit.size() == 2 && std::isupper(static_cast<unsigned char>(unit[0])) != 0 &&
      unit[1] == 'b') {
    throw InputError(R"("{}" could mean bits or bytes; give bytes, as in "400KB")", text);
  }
  return {static_cast<std::uint64_t>(scaled(quantity, text, size_dimension))};
}

std::string to_text(Duration duration) {
  return format(duration.count(), std::span(time_units).subspan(1));  // From ns upwards.
}

std::string to_text(Rate rate) {
  return format(static_cast<std::int64_t>(rate.bits_per_second), rate_units);
}

std::string to_text(Bytes bytes) {
  const auto count = static_cast<std::int64_t>(bytes.count);
  return count > 0 && count % 1024 == 0 ? format(count, binary_sizes)
                                        : format(count, decimal_sizes);
}

}  // namespace rocelab
