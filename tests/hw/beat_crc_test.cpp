#include <gtest/gtest.h>
#include <isa-l/crc.h>

#include "Vcrc_pair.h"
#include "common/random.hpp"

namespace rocelab {
namespace {

TEST(BeatCrc, TablesAndTreesAgreeWithIsal) {
  VerilatedContext context;
  Vcrc_pair design(&context);
  Random random(1);
  std::uint32_t expected = 0;
  for (int cycle = 0; cycle < 5000; ++cycle) {
    design.valid_i = cycle == 0 || random.between(0, 3) != 0 ? 1 : 0;
    design.first_i = cycle == 0 || random.between(0, 5) == 0 ? 1 : 0;
    for (int lane = 0; lane < 16; ++lane)
      design.data_i[lane] = static_cast<std::uint32_t>(random.next());
    for (const int level : {0, 1}) {
      design.clk_i = static_cast<CData>(level);
      design.eval();
    }
    if (cycle > 0) {
      ASSERT_EQ(design.tables_o, expected);
      ASSERT_EQ(design.trees_o, expected);
    }
    // ISA-L inverts its register before and after.
    const auto* bytes = reinterpret_cast<const std::uint8_t*>(design.data_i.data());
    if (design.valid_i != 0)
      expected = ~crc32_gzip_refl(design.first_i != 0 ? ~0U : ~expected, bytes, 64);
  }
}

}  // namespace
}  // namespace rocelab
