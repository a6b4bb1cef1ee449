#include "fabric/formats/dates.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <regex>

#include "base/error.hpp"
#include "base/text.hpp"

namespace rocelab::fabric {
namespace {

using namespace std::chrono;

year_month_day date_of(const std::smatch& parts, const std::string& text) {
  const auto part = [&](std::size_t index) {
    return static_cast<unsigned>(std::stoul(parts[index]));
  };
  if (parts.length(1) == 4) return year(static_cast<int>(part(1))) / month(part(3)) / day(part(4));
  // Points are written only with the day first.
  const bool day_first = parts[2] == "." || part(1) > 12;
  if (parts.length(4) != 4 || (!day_first && part(3) <= 12 && part(1) != part(3)))
    throw InputError(
        "\"{}\" could be read in more than one order; save dates as in 2023-05-17 11:00:58", text);
  return year(static_cast<int>(part(4))) / month(part(day_first ? 3 : 1)) /
         day(part(day_first ? 1 : 3));
}

/// "17-may-2023 ..." and "wed, may 17, 2023 ..." become "2023-5-17 ...".
std::string without_month_name(const std::string& typed) {
  static const std::regex form(
      R"((?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?(?:(\d{1,2})[-. /]+([a-z]{3,9})|([a-z]{3,9})[-. /]+(\d{1,2}))[-., /]+(\d{4})(?: at)?([ ,].*))");
  constexpr std::array<std::string_view, 12> months{
      "january", "february", "march",     "april",   "may",      "june",
      "july",    "august",   "september", "october", "november", "december"};
  std::smatch parts;
  if (typed.size() > 64 || !std::regex_match(typed, parts, form)) return typed;
  const std::string name = parts.str(2) + parts.str(3);
  const auto* const month =
      std::ranges::find_if(months, [&](std::string_view full) { return full.starts_with(name); });
  return fmt::format("{}-{}-{}{}{}", parts.str(5), month - months.begin() + 1, parts.str(1),
                     parts.str(4), parts.str(6));
}

}  // namespace

nanoseconds parse_date(const std::string& text) {
  static const std::regex form(
      R"((\d{1,4})([-/.])(\d{1,2})\2(\d{1,4}),?[ t]+(\d{1,2}):(\d\d)(?::(\d\d)(?:[.,](\d{1,9}))?)? ?([ap]m)? ?(?:z|utc|gmt)?(?:([-+])(\d\d):?(\d\d)?)?)");
  const auto refuse = [&] {
    return InputError(
        "\"{}\" is not a time; write it as in 2023-05-17 11:00:58+00:00, or in seconds", text);
  };
  const std::string typed = without_month_name(lowercase(text));
  std::smatch parts;
  if (typed.size() > 64 || !std::regex_match(typed, parts, form)) throw refuse();
  const auto part = [&](std::size_t index) {
    return parts[index].matched ? std::stoi(parts[index]) : 0;
  };
  const year_month_day date = date_of(parts, text);
  const bool twelve_hours = parts[9].matched;
  if (!date.ok() || date.year() < 1970y || date.year() > 2200y ||
      part(5) > (twelve_hours ? 12 : 23) || part(6) > 59 || part(7) > 60)
    throw refuse();
  const hours hour(twelve_hours ? part(5) % 12 + (parts[9] == "pm" ? 12 : 0) : part(5));
  const nanoseconds fraction(std::stol((parts.str(8) + "000000000").substr(0, 9)));
  const minutes zone = (hours(part(11)) + minutes(part(12))) * (parts[10] == "-" ? -1 : 1);
  return sys_days(date).time_since_epoch() + hour + minutes(part(6)) + seconds(part(7)) + fraction -
         zone;
}

}  // namespace rocelab::fabric
