#pragma once

#include <memory>
#include <optional>
#include <string>

#include "wire/octets.hpp"

namespace rocelab {

/// A sequential source of bytes: a file, memory or a decompressor.
class ByteStream {
 public:
  virtual ~ByteStream() = default;

  /// Returns the number of bytes read, which is zero only at the end. Throws InputError.
  virtual std::size_t read(std::span<std::uint8_t> into) = 0;
  /// Why the stream ended early, if it did.
  virtual std::optional<std::string> damage() const { return {}; }
};

/// "-" is standard input. Throws InputError.
std::unique_ptr<ByteStream> open_stream(const std::string& path);
/// `bytes` must outlive the stream.
std::unique_ptr<ByteStream> stream_of(Octets bytes);

/// Buffers a ByteStream, so that a parser can look ahead without copying.
class ByteSource {
 public:
  explicit ByteSource(std::unique_ptr<ByteStream> stream) : stream_(std::move(stream)) {}

  /// The next `count` bytes, or fewer at the end. The view is valid until the next `peek`.
  Octets peek(std::size_t count) {
    if (end_ - start_ < count) count = fill(count);
    return {buffer_.data() + start_, count};
  }
  /// Consumes `count` bytes, which must be no more than the last `peek` returned.
  void skip(std::size_t count) { start_ += count; }

  std::optional<std::string> damage() const { return stream_->damage(); }

 private:
  /// Reads until `count` bytes are buffered. Returns `count`, or fewer if the stream ends first.
  std::size_t fill(std::size_t count);

  std::unique_ptr<ByteStream> stream_;
  std::vector<std::uint8_t> buffer_;
  /// The bytes of `buffer_` in [start_, end_) have been read from the stream, but not yet skipped.
  std::size_t start_ = 0;
  std::size_t end_ = 0;
};

/// Wraps `source` in a gzip or zstd decompressor if its magic number calls for one.
ByteSource decompressed(ByteSource source);

}  // namespace rocelab
