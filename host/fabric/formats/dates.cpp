#include "fabric/formats/dates.hpp"

#include <algorithm>
#include <array>
#include <regex>

#include "common/error.hpp"
#include "common/text.hpp"

namespace rocelab::fabric {
namespace {

using namespace std::chrono;

/// The date in `parts`, whose groups 1, 3 and 4 are its numbers as written, and 2 their separator.
year_month_day date_of(const std::smatch& parts, const std::string& text) {
  const auto part = [&](std::size_t index) {
    return static_cast<unsigned>(std::stoul(parts[index]));
  };
  if (parts.length(1) == 4) return year(static_cast<int>(part(1))) / month(part(3)) / day(part(4));
  // Dates with dots, such as 05.06.2023, always have the day first.
  const bool day_first = parts[2] == "." || part(1) > 12;
  if (parts.length(4) != 4 || (!day_first && part(3) <= 12 && part(1) != part(3)))
    throw InputError(
        "\"{}\" could be read in more than one order; save dates as in 2023-05-17 11:00:58", text);
  return year(static_cast<int>(part(4))) / month(part(day_first ? 3 : 1)) /
         day(part(day_first ? 1 : 3));
}

/// "17-may-2023 ..." and "wed, may 17, 2023 ..." become "2023-5-17 ...".
std::string without_month_name(const std::string& normalized) {
  // Groups: 1 and 2 are a day and a month name, 3 and 4 the reverse, 5 the year, and 6 the time.
  static const std::regex pattern(
      R"((?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?(?:(\d{1,2})[-. /]+([a-z]{3,9})|([a-z]{3,9})[-. /]+(\d{1,2}))[-., /]+(\d{4})(?: at)?([ ,].*))");
  constexpr std::array<std::string_view, 12> months{
      "january", "february", "march",     "april",   "may",      "june",
      "july",    "august",   "september", "october", "november", "december"};
  std::smatch parts;
  if (normalized.size() > 64 || !std::regex_match(normalized, parts, pattern)) return normalized;
  const std::string name = parts.str(2) + parts.str(3);
  const auto* const month =
      std::ranges::find_if(months, [&](std::string_view full) { return full.starts_with(name); });
  return fmt::format("{}-{}-{}{}{}", parts.str(5), month - months.begin() + 1, parts.str(1),
                     parts.str(4), parts.str(6));
}

}  // namespace

nanoseconds parse_date(const std::string& text) {
  static const std::regex pattern(
      R"((\d{1,4})([-/.])(\d{1,2})\2(\d{1,4}),?[ t]+(\d{1,2}):(\d\d)(?::(\d\d)(?:[.,](\d{1,9}))?)? ?([ap]m)? ?(?:z|utc|gmt)?(?:([-+])(\d\d):?(\d\d)?)?)");
  // Groups of the pattern: 1, 3 and 4 are the date, and 2 its separator; 5 to 8 are the hour,
  // minute, second and fraction; 9 is am or pm; 10 to 12 are the zone's sign, hours and minutes.
  const auto refuse = [&] {
    return InputError(
        "\"{}\" is not a time; write it as in 2023-05-17 11:00:58+00:00, or in seconds", text);
  };
  const std::string normalized = without_month_name(lowercase(text));
  std::smatch parts;
  if (normalized.size() > 64 || !std::regex_match(normalized, parts, pattern)) throw refuse();
  const auto part = [&](std::size_t index) {
    return parts[index].matched ? std::stoi(parts[index]) : 0;
  };
  const year_month_day date = date_of(parts, text);
  const bool has_am_or_pm = parts[9].matched;
  if (!date.ok() || date.year() < 1970y || date.year() > 2200y ||
      part(5) > (has_am_or_pm ? 12 : 23) || part(6) > 59 || part(7) > 60)
    throw refuse();
  const hours hour(has_am_or_pm ? part(5) % 12 + (parts[9] == "pm" ? 12 : 0) : part(5));
  const nanoseconds fraction(std::stol((parts.str(8) + "000000000").substr(0, 9)));
  const minutes zone = (hours(part(11)) + minutes(part(12))) * (parts[10] == "-" ? -1 : 1);
  return sys_days(date).time_since_epoch() + hour + minutes(part(6)) + seconds(part(7)) + fraction -
         zone;
}

}  // namespace rocelab::fabric
