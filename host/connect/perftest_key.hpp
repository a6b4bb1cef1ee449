#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "connect/host.hpp"

namespace rocelab {

/// 107 characters of hexadecimal fields, and a NUL.
inline constexpr std::size_t perftest_key_bytes = 108;

std::string format_perftest_key(const QpKey& key);
std::optional<QpKey> parse_perftest_key(std::string_view text);

}  // namespace rocelab
