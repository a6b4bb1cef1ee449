#include <boost/core/noncopyable.hpp>
#include <zlib.h>
#include <zstd.h>

#include "common/error.hpp"
#include "wire/capture/byte_source.hpp"

namespace rocelab {
namespace {

/// Decompresses as much as possible of a truncated or damaged stream. Concatenated streams are read
/// as one.
class Decompressor : public ByteStream, private boost::noncopyable {
 public:
  explicit Decompressor(ByteSource compressed) : compressed_(std::move(compressed)) {}

  std::size_t read(std::span<std::uint8_t> into) final {
    while (!damage_) {
      const Octets from = compressed_.peek(std::size_t{32} << 10);
      if (from.empty() && at_stream_end_) break;
      const Step step = decompress(from, into);
      compressed_.skip(step.consumed);
      at_stream_end_ = step.ends_stream;
      if (step.error != nullptr) {
        damage_ = fmt::format("its compressed data is damaged ({})", step.error);
      } else if (step.consumed == 0 && step.produced == 0 && !at_stream_end_) {
        damage_ = "its compressed data is cut off";
      }
      if (step.produced > 0) return step.produced;
    }
    return 0;
  }

  std::optional<std::string> damage() const final { return damage_; }

 protected:
  /// The result of one call to the library. `consumed` and `produced` count bytes.
  struct Step {
    std::size_t consumed = 0;
    std::size_t produced = 0;
    bool ends_stream = false;
    const char* error = nullptr;
  };

  virtual Step decompress(Octets from, std::span<std::uint8_t> into) = 0;

 private:
  ByteSource compressed_;
  bool at_stream_end_ = false;
  std::optional<std::string> damage_;
};

class Gzip final : public Decompressor {
 public:
  explicit Gzip(ByteSource compressed) : Decompressor(std::move(compressed)) {
    constexpr int expect_gzip_header = 16;
    if (inflateInit2(&stream_, expect_gzip_header + MAX_WBITS) != Z_OK) throw std::bad_alloc();
  }
  ~Gzip() override { inflateEnd(&stream_); }

 private:
  Step decompress(Octets from, std::span<std::uint8_t> into) override {
    stream_.next_in = from.data();
    stream_.avail_in = static_cast<uInt>(from.size());
    stream_.next_out = into.data();
    stream_.avail_out = static_cast<uInt>(into.size());
    const int status = inflate(&stream_, Z_NO_FLUSH);
    const Step step{from.size() - stream_.avail_in, into.size() - stream_.avail_out,
                    status == Z_STREAM_END,
                    status < Z_OK && status != Z_BUF_ERROR ? zError(status) : nullptr};
    if (step.ends_stream) inflateReset(&stream_);
    return step;
  }

  z_stream stream_{};
};

class Zstd final : public Decompressor {
 public:
  using Decompressor::Decompressor;

 private:
  Step decompress(Octets from, std::span<std::uint8_t> into) override {
    if (!context_) throw std::bad_alloc();
    ZSTD_inBuffer input{from.data(), from.size(), 0};
    ZSTD_outBuffer output{into.data(), into.size(), 0};
    const std::size_t status = ZSTD_decompressStream(context_.get(), &output, &input);
    return {input.pos, output.pos, status == 0,
            ZSTD_isError(status) != 0 ? ZSTD_getErrorName(status) : nullptr};
  }

  std::unique_ptr<ZSTD_DCtx, std::size_t (*)(ZSTD_DCtx*)> context_{ZSTD_createDCtx(),
                                                                   ZSTD_freeDCtx};
};

}  // namespace

ByteSource decompressed(ByteSource source) {
  const std::uint64_t magic = big_endian(source.peek(4));
  if (magic >> 16 == 0x1f8b) return ByteSource(std::make_unique<Gzip>(std::move(source)));
  // The second magic number is that of a skippable frame, with which pzstd starts its output.
  if (magic == 0x28b5'2ffd || (magic & 0xf0ff'ffff) == 0x502a'4d18)
    return ByteSource(std::make_unique<Zstd>(std::move(source)));
  return source;
}

}  // namespace rocelab
