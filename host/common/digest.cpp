#include "common/digest.hpp"

#include <boost/crc.hpp>
#include <fmt/core.h>

namespace rocelab {

std::string digest_of(std::string_view text) {
  boost::crc_optimal<64, 0x42f0'e1eb'a9ea'3693, ~std::uint64_t{0}, ~std::uint64_t{0}, true, true>
      crc;
  crc.process_bytes(text.data(), text.size());
  return fmt::format("{:016x}", crc.checksum());
}

}  // namespace rocelab
