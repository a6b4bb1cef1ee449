#include "wire/perftest_key.hpp"

#include <array>
#include <charconv>

#include <fmt/core.h>

namespace rocelab {
namespace {

// The fields, each followed by a colon: LID, outstanding READs, QPN, PSN, rkey, address, the GID's
// 16 bytes, SRQ.
enum Field : std::uint8_t { lid, reads, qpn, psn, rkey, address, gid, srq = gid + 16, field_count };

}  // namespace

std::string format_perftest_key(const QpKey& key) {
  std::string text = fmt::format("0000:{:04x}:{:06x}:{:06x}:{:08x}:{:016x}:", key.reads,
                                 number_of(key.qp), key.first_psn.value(), key.rkey, key.address);
  for (const std::uint8_t octet : key.ip.gid()) text += fmt::format("{:02x}:", octet);
  text += "00000000:";
  text.resize(perftest_key_bytes);
  return text;
}

std::optional<QpKey> parse_perftest_key(std::string_view text) {
  std::array<std::uint64_t, field_count> values{};
  const char* at = text.data();
  const char* const end = text.data() + text.size();
  for (std::uint64_t& value : values) {
    const auto [next, error] = std::from_chars(at, end, value, 16);
    if (error != std::errc{} || next == end || *next != ':') return {};
    at = next + 1;
  }
  if (values[qpn] >= Psn::modulus) return {};
  std::array<std::uint8_t, 16> octets{};
  for (std::size_t index = 0; index < octets.size(); ++index) {
    octets[index] = static_cast<std::uint8_t>(values[gid + index]);
  }
  return QpKey{.qp = Qpn{static_cast<std::uint32_t>(values[qpn])},
               .first_psn = Psn(values[psn]),
               .rkey = static_cast<std::uint32_t>(values[rkey]),
               .address = values[address],
               .ip = IpAddress(octets),
               .reads = static_cast<std::uint32_t>(values[reads])};
}

std::string format_binary_perftest_key(const QpKey& key) {
  Frame bytes;
  // The first word is the LID, which RoCE lacks. The last is padding that aligns the address.
  for (const std::uint32_t word :
       {0U, key.reads, number_of(key.qp), key.first_psn.value(), key.rkey, 0U})
    append_big_endian(bytes, word, 4);
  append_big_endian(bytes, key.address, 8);
  append(bytes, key.ip.gid());
  bytes.resize(perftest_binary_key_bytes);
  return {bytes.begin(), bytes.end()};
}

std::optional<QpKey> parse_binary_perftest_key(std::string_view text) {
  const Frame bytes(text.begin(), text.end());
  const auto word = [&](std::size_t field) { return uint32_at(bytes, 4 * field); };
  if (bytes.size() != perftest_binary_key_bytes || word(qpn) >= Psn::modulus) return {};
  return QpKey{.qp = Qpn{word(qpn)},
               .first_psn = Psn(word(psn)),
               .rkey = word(rkey),
               .address = big_endian(Octets(bytes).subspan(24, 8)),
               .ip = IpAddress(Octets(bytes).subspan(32, 16)),
               .reads = word(reads)};
}

}  // namespace rocelab
