#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "wire/qp_key.hpp"

namespace rocelab {

/// The length of the text in which perftest sends a QP's parameters over TCP: 107 characters of
/// hexadecimal fields, and a NUL.
inline constexpr std::size_t perftest_key_bytes = 108;

std::string format_perftest_key(const QpKey& key);
std::optional<QpKey> parse_perftest_key(std::string_view text);

/// Under RDMA CM, perftest sends the same fields as a big-endian C struct. From perftest 6.29 on,
/// the struct is longer and its GID has moved, but RDMA CM does not need the GID.
inline constexpr std::size_t perftest_binary_key_bytes = 56;

std::string format_binary_perftest_key(const QpKey& key);
std::optional<QpKey> parse_binary_perftest_key(std::string_view text);

}  // namespace rocelab
