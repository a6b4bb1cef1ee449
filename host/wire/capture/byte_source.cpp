#include "wire/capture/byte_source.hpp"

#include <algorithm>
#include <utility>

#include <fcntl.h>
#include <unistd.h>

#include "common/error.hpp"
#include "common/files.hpp"
#include "common/interrupt.hpp"

namespace rocelab {
namespace {

class FileStream final : public ByteStream, private boost::noncopyable {
 public:
  explicit FileStream(const std::string& path)
      : descriptor_(path == "-" ? ::dup(STDIN_FILENO)
                                : ::open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
    if (descriptor_ < 0) throw InputError("cannot be read: {}; check the path", error_text(errno));
  }
  ~FileStream() override { ::close(descriptor_); }

  std::size_t read(std::span<std::uint8_t> into) override {
    for (;;) {
      throw_if_interrupted();
      if (const ssize_t count = ::read(descriptor_, into.data(), into.size()); count >= 0)
        return static_cast<std::size_t>(count);
      if (errno != EINTR) throw InputError("cannot be read: {}; name a file", error_text(errno));
    }
  }

 private:
  int descriptor_;
};

class MemoryStream final : public ByteStream {
 public:
  explicit MemoryStream(Octets bytes) : unread_(bytes) {}

  std::size_t read(std::span<std::uint8_t> into) override {
    const std::size_t count = std::min(into.size(), unread_.size());
    std::ranges::copy(unread_.first(count), into.begin());
    unread_ = unread_.subspan(count);
    return count;
  }

 private:
  Octets unread_;
};

}  // namespace

std::unique_ptr<ByteStream> open_stream(const std::string& path) {
  FileGuard::note_input(path == "-" ? "/dev/stdin" : path);
  return std::make_unique<FileStream>(path);
}

std::unique_ptr<ByteStream> stream_of(Octets bytes) {
  return std::make_unique<MemoryStream>(bytes);
}

std::size_t ByteSource::fill(std::size_t count) {
  // A buffer of this size stays in the CPU's cache between the kernel's copy and the ICRC check.
  constexpr std::size_t min_buffer_bytes = 128 << 10;
  if (start_ > 0)
    std::ranges::copy(Octets(buffer_).subspan(start_, end_ - start_), buffer_.begin());
  end_ -= std::exchange(start_, 0);
  buffer_.resize(std::max({buffer_.size(), min_buffer_bytes, count}));
  while (end_ < count) {
    const std::size_t bytes_read = stream_->read(std::span(buffer_).subspan(end_));
    if (bytes_read == 0) return end_;
    end_ += bytes_read;
  }
  return count;
}

}  // namespace rocelab
