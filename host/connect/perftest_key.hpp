#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "connect/workload.hpp"

namespace rocelab {

/// 107 characters of hexadecimal fields, and a NUL.
inline constexpr std::size_t perftest_key_bytes = 108;

std::string format_perftest_key(const QpKey& key);
std::optional<QpKey> parse_perftest_key(std::string_view text);

/// Under RDMA CM the same fields travel as a C struct, big-endian. From 6.29 on it is longer, and
/// its GID, which RDMA CM makes needless, lies further on.
inline constexpr std::size_t perftest_binary_key_bytes = 56;

std::string format_binary_perftest_key(const QpKey& key);
std::optional<QpKey> parse_binary_perftest_key(std::string_view text);

}  // namespace rocelab
