#pragma once

#include <memory>
#include <optional>
#include <string>

#include "wire/octets.hpp"

namespace rocelab {

/// Bytes that are read once, from first to last.
class Inflow {
 public:
  virtual ~Inflow() = default;

  /// Returns how many it gave, which is none only at the end. Throws InputError.
  virtual std::size_t read(std::span<std::uint8_t> into) = 0;
  /// Why it ended before its time, if it did.
  virtual std::optional<std::string> damage() const { return {}; }
};

/// "-" is standard input. Throws InputError.
std::unique_ptr<Inflow> open_inflow(const std::string& path);
/// The bytes must outlive it.
std::unique_ptr<Inflow> inflow_of(Octets bytes);

/// A window that slides over an Inflow.
class ByteSource {
 public:
  explicit ByteSource(std::unique_ptr<Inflow> inflow) : inflow_(std::move(inflow)) {}

  /// The next `count` bytes, or all that are left. They last until the next `peek`.
  Octets peek(std::size_t count) {
    if (end_ - start_ < count) count = fill(count);
    return {buffer_.data() + start_, count};
  }
  /// No more than the last `peek` gave.
  void skip(std::size_t count) { start_ += count; }

  std::optional<std::string> damage() const { return inflow_->damage(); }

 private:
  std::size_t fill(std::size_t count);

  std::unique_ptr<Inflow> inflow_;
  std::vector<std::uint8_t> buffer_;
  std::size_t start_ = 0;
  std::size_t end_ = 0;
};

/// What `source` holds once gzip or zstd is undone, which its first bytes tell.
ByteSource decompressed(ByteSource source);

}  // namespace rocelab
