#include "capture/byte_source.hpp"

#include <algorithm>
#include <utility>

#include <fcntl.h>
#include <unistd.h>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/interrupt.hpp"

namespace rocelab {
namespace {

class FileInflow final : public Inflow {
 public:
  explicit FileInflow(const std::string& path)
      : descriptor_(path == "-" ? ::dup(STDIN_FILENO)
                                : ::open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
    if (descriptor_ < 0) throw InputError("cannot be read: {}; check the path", error_text(errno));
  }
  FileInflow(const FileInflow&) = delete;
  FileInflow& operator=(const FileInflow&) = delete;
  ~FileInflow() override { ::close(descriptor_); }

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

class MemoryInflow final : public Inflow {
 public:
  explicit MemoryInflow(Octets bytes) : left_(bytes) {}

  std::size_t read(std::span<std::uint8_t> into) override {
    const std::size_t count = std::min(into.size(), left_.size());
    std::ranges::copy(left_.first(count), into.begin());
    left_ = left_.subspan(count);
    return count;
  }

 private:
  Octets left_;
};

}  // namespace

std::unique_ptr<Inflow> open_inflow(const std::string& path) {
  FileGuard::note_input(path == "-" ? "/dev/stdin" : path);
  return std::make_unique<FileInflow>(path);
}

std::unique_ptr<Inflow> inflow_of(Octets bytes) { return std::make_unique<MemoryInflow>(bytes); }

std::size_t ByteSource::fill(std::size_t count) {
  // It stays in a core's cache between the kernel's copy and the CRC.
  constexpr std::size_t usual_size = 128 << 10;
  if (start_ > 0)
    std::ranges::copy(Octets(buffer_).subspan(start_, end_ - start_), buffer_.begin());
  end_ -= std::exchange(start_, 0);
  buffer_.resize(std::max({buffer_.size(), usual_size, count}));
  while (end_ < count) {
    const std::size_t more = inflow_->read(std::span(buffer_).subspan(end_));
    if (more == 0) return end_;
    end_ += more;
  }
  return count;
}

}  // namespace rocelab
