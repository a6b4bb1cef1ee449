#include "common/units.hpp"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "support/checks.hpp"

namespace rocelab {
namespace {

using testing::HasSubstr;

TEST(Units, AreReadExactly) {
  EXPECT_EQ(parse_duration("250.5ns").count(), 250'500);
  EXPECT_EQ(parse_duration("67.1ms"), 67'100us);
  EXPECT_EQ(parse_rate("37.5Gbps").bits_per_second, 37'500'000'000U);
  EXPECT_EQ(parse_bytes("400KB").count, 400'000U);
  EXPECT_EQ(parse_bytes("64KiB").count, 65'536U);
}

TEST(Units, AreReadAsPeopleTypeThem) {
  for (const char* typed : {" 4 us ", "4US", "4\u00b5s", "4\u03bcs", "4\u00a0us", "4_000ns"}) {
    EXPECT_EQ(parse_duration(typed), 4us) << typed;
  }
  EXPECT_EQ(parse_rate("100G"), gbps(100));
  EXPECT_EQ(parse_rate("100 Gb/s"), gbps(100));
}

TEST(Units, ThatAreAmbiguousOrMissingAreRefused) {
  EXPECT_THAT(error_of([] { parse_duration("50"); }), HasSubstr("has no unit"));
  EXPECT_THAT(error_of([] { parse_duration("1,500us"); }), HasSubstr("decimals or thousands"));
  EXPECT_THAT(error_of([] { parse_duration("-1us"); }), HasSubstr("not negative"));
  EXPECT_THAT(error_of([] { parse_duration("4KB"); }), HasSubstr("unit of time"));
  EXPECT_THAT(error_of([] { parse_duration("99999999999s"); }), HasSubstr("past the limit"));
  EXPECT_THAT(error_of([] { parse_rate("10GB/s"); }), HasSubstr("bytes or bits"));
  EXPECT_THAT(error_of([] { parse_bytes("4Mb"); }), HasSubstr("bits or bytes"));
  EXPECT_THAT(error_of([] { parse_bytes("1.5B"); }), HasSubstr("finer than"));
}

RC_GTEST_PROP(Units, PrintedTimesReadBackToFourDigits, ()) {
  const auto shift = *rc::gen::inRange(0, 25);
  const Duration time(*rc::gen::resize(100, rc::gen::inRange<std::int64_t>(1000, 1 << 30))
                      << shift);
  RC_ASSERT(std::chrono::abs(parse_duration(to_text(time)) - time) <= time / 1999);
}

RC_GTEST_PROP(Units, AnyTextGivesAValueOrAnInputError, ()) {
  const auto text = *rc::gen::container<std::string>(
      rc::gen::elementOf(std::string("0123456789999..,_ -usnmKGiBbp/\xc2\xb5")));
  try {
    RC_ASSERT(parse_duration(text) >= Duration::zero());
  } catch (const InputError& error) {
    RC_ASSERT(std::string_view(error.what()).find(';') != std::string_view::npos);
  }
}

RC_GTEST_PROP(Psns, DistanceUndoesAddition, (std::uint32_t start)) {
  const auto step = *rc::gen::resize(100, rc::gen::inRange(0, 1 << 23));
  const Psn psn(start);
  RC_ASSERT((psn + step).distance_from(psn) == step);
  RC_ASSERT((psn - step).distance_from(psn) == -step);
}

}  // namespace
}  // namespace rocelab
