#pragma once

#include <string>
#include <string_view>

namespace rocelab {

/// The CRC-64 of a text, in hexadecimal. Stored files hold such digests, so the algorithm must
/// never change.
std::string digest_of(std::string_view text);

}  // namespace rocelab
