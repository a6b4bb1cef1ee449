#pragma once

#include <string>

namespace rocelab::test {

/// The one memory that such an image's kernel is linked to.
inline constexpr unsigned xclbin_bank = 3;

/// An xclbin with all that XRT reads, and no bitstream. `serial` makes its UUID.
std::string make_xclbin(const std::string& kernel, char serial = 1);

}  // namespace rocelab::test
