#include <zlib.h>
#include <zstd.h>

#include "base/error.hpp"
#include "capture/byte_source.hpp"

namespace rocelab {
namespace {

/// Gives all that can be made of a stream before a cut or damage, and reads on through streams
/// that were joined end to end.
class Decompressor : public Inflow {
 public:
  explicit Decompressor(ByteSource packed) : packed_(std::move(packed)) {}
  Decompressor(const Decompressor&) = delete;
  Decompressor& operator=(const Decompressor&) = delete;

  std::size_t read(std::span<std::uint8_t> into) final {
    while (!damage_) {
      const Octets from = packed_.peek(std::size_t{32} << 10);
      if (from.empty() && whole_) break;
      const Step step = unpack(from, into);
      packed_.skip(step.taken);
      whole_ = step.ends_stream;
      if (step.error != nullptr) {
        damage_ = fmt::format("its compressed data is damaged ({})", step.error);
      } else if (step.taken == 0 && step.given == 0 && !whole_) {
        damage_ = "its compressed data is cut off";
      }
      if (step.given > 0) return step.given;
    }
    return 0;
  }

  std::optional<std::string> damage() const final { return damage_; }

 protected:
  struct Step {
    std::size_t taken = 0;
    std::size_t given = 0;
    bool ends_stream = false;
    const char* error = nullptr;
  };

  virtual Step unpack(Octets from, std::span<std::uint8_t> into) = 0;

 private:
  ByteSource packed_;
  bool whole_ = false;
  std::optional<std::string> damage_;
};

class Gzip final : public Decompressor {
 public:
  explicit Gzip(ByteSource packed) : Decompressor(std::move(packed)) {
    constexpr int gzip_header = 16;
    if (inflateInit2(&stream_, gzip_header + MAX_WBITS) != Z_OK) throw std::bad_alloc();
  }
  ~Gzip() override { inflateEnd(&stream_); }

 private:
  Step unpack(Octets from, std::span<std::uint8_t> into) override {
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
  Step unpack(Octets from, std::span<std::uint8_t> into) override {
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
  // pzstd starts with a frame that is to be skipped.
  if (magic == 0x28b5'2ffd || (magic & 0xf0ff'ffff) == 0x502a'4d18)
    return ByteSource(std::make_unique<Zstd>(std::move(source)));
  return source;
}

}  // namespace rocelab
