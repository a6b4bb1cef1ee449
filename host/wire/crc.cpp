#include "wire/crc.hpp"

#include <isa-l/crc.h>

namespace rocelab {
namespace {

#ifdef __x86_64__
[[gnu::target("avx")]] void zero_upper_halves() { __builtin_ia32_vzeroupper(); }
#endif

/// ISA-L 2.30 returns with the upper halves of the vector registers in use. An Intel core then
/// stalls at the next SSE instruction, for several times as long as a frame's CRC takes.
void reset_vector_state() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx")) zero_upper_halves();
#endif
}

}  // namespace

std::uint32_t crc32_of(Octets bytes, std::uint32_t start) {
  const std::uint32_t crc = crc32_gzip_refl(start, bytes.data(), bytes.size());
  reset_vector_state();
  return crc;
}

}  // namespace rocelab
