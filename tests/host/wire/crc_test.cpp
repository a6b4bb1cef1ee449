#include "wire/crc.hpp"

#include <array>
#include <vector>

#include <gtest/gtest.h>

#ifdef __x86_64__
#include <cpuid.h>
#endif

namespace rocelab {
namespace {

TEST(Crc, GivesTheStandardCheckValues) {
  constexpr std::array<std::uint8_t, 9> digits{'1', '2', '3', '4', '5', '6', '7', '8', '9'};
  EXPECT_EQ(crc32_of(digits), 0xcbf43926);
  EXPECT_EQ(crc32_of(Octets(digits).subspan(4), crc32_of(Octets(digits).first(4))), 0xcbf43926);
}

#ifdef __x86_64__
bool upper_halves_are_in_use() {
  constexpr unsigned of_ymm_and_zmm = 0x44;
  unsigned low = 0;  // NOLINT(misc-const-correctness): the assembly writes it
  asm volatile("xgetbv" : "=a"(low) : "c"(1) : "edx");
  return (low & of_ymm_and_zmm) != 0;
}

bool core_shows_vector_use() {
  unsigned features = 0;
  unsigned other = 0;
  if (!__builtin_cpu_supports("avx") ||
      __get_cpuid_count(0xd, 1, &features, &other, &other, &other) == 0 || (features & 4) == 0)
    return false;
  asm volatile("vzeroupper");
  return !upper_halves_are_in_use();
}

TEST(Crc, LeavesNoVectorStateThatWouldStallLaterCode) {
  if (!core_shows_vector_use()) GTEST_SKIP() << "this core does not say which registers are in use";
  const std::vector<std::uint8_t> bytes(1024, 1);
  crc32_of(bytes);
  EXPECT_FALSE(upper_halves_are_in_use());
}
#endif

}  // namespace
}  // namespace rocelab
