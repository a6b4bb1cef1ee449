#include "base/files.hpp"

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <fstream>
#include <memory>
#include <system_error>
#include <utility>

#include <unistd.h>

#include "base/error.hpp"

namespace rocelab {
namespace {

// Each 16-bit unit is converted alone, so a character past U+FFFF becomes two replacement marks.
std::string from_utf16(std::string_view bytes, bool little_endian) {
  std::string text;
  for (std::size_t at = 0; at + 1 < bytes.size(); at += 2) {
    const unsigned high = static_cast<unsigned char>(bytes[little_endian ? at + 1 : at]);
    const unsigned low = static_cast<unsigned char>(bytes[little_endian ? at : at + 1]);
    const unsigned unit = (high & 0xf8) == 0xd8 ? 0xfffd : (high << 8) | low;
    if (unit < 0x80) {
      text += static_cast<char>(unit);
      continue;
    }
    if (unit < 0x800) {
      text += static_cast<char>(0xc0 | (unit >> 6));
    } else {
      text += static_cast<char>(0xe0 | (unit >> 12));
      text += static_cast<char>(0x80 | ((unit >> 6) & 0x3f));
    }
    text += static_cast<char>(0x80 | (unit & 0x3f));
  }
  return text;
}

bool have_same_bytes(const std::string& one, const std::string& other) {
  std::ifstream first(one, std::ios::binary);
  std::ifstream second(other, std::ios::binary);
  using Bytes = std::istreambuf_iterator<char>;
  return first && second && std::equal(Bytes(first), Bytes(), Bytes(second), Bytes());
}

}  // namespace

std::string error_text(int number) { return std::generic_category().message(number); }

std::string read_text_file(const std::string& path, std::size_t most_mib) {
  FileGuard::note_input(path);
  return peek_text_file(path, most_mib);
}

std::string peek_text_file(const std::string& path, std::size_t most_mib) {
  const auto unreadable = [&] {
    return InputError("{}: cannot be read: {}; check the path", path, error_text(errno));
  };
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "rbe"),
                                                             std::fclose);
  if (!file) throw unreadable();
  const std::size_t largest_text = most_mib << 20;
  std::string text;
  std::string block(std::size_t{1} << 16, '\0');
  while (text.size() <= largest_text && std::feof(file.get()) == 0 && std::ferror(file.get()) == 0)
    text.append(block, 0, std::fread(block.data(), 1, block.size(), file.get()));
  if (std::ferror(file.get()) != 0) throw unreadable();
  if (text.size() > largest_text) {
    throw InputError("{}: is larger than the limit of {} MiB; check that it is the right file",
                     path, most_mib);
  }
  const std::string_view view = text;
  if (view.starts_with("\xff\xfe")) return from_utf16(view.substr(2), true);
  if (view.starts_with("\xfe\xff")) return from_utf16(view.substr(2), false);
  return std::string(view.substr(view.starts_with("\xef\xbb\xbf") ? 3 : 0));
}

OutputFile::OutputFile(std::string path, FileKind kind, Writing writing) : path_(std::move(path)) {
  namespace fs = std::filesystem;
  std::error_code ignored;
  const fs::file_status status = fs::status(path_, ignored);
  if (fs::is_regular_file(status) || !fs::exists(status)) {
    claim_ = FileGuard::claim_output(path_, kind, writing);
    if (fs::exists(status)) path_ = fs::canonical(path_).string();  // keeps a link a link
    partial_.emplace(fmt::format("{}.{}.part", path_, ::getpid()));
  }
  stream_.reset(std::fopen((partial_ ? partial_->path() : path_).c_str(), "wbe"));
  if (!stream_) {
    throw InputError("{}: cannot be written: {}; choose another path", path_, error_text(errno));
  }
}

void OutputFile::write(std::string_view text) const {
  std::fwrite(text.data(), 1, text.size(), stream());
}

void OutputFile::fail() const {
  throw RunError("{}: was not written: {}; free some space or choose another path", path_,
                 error_text(errno));
}

void OutputFile::prepare() const {
  if (std::fflush(stream()) != 0 || std::ferror(stream()) != 0) fail();
  if (!partial_) return;
  if (::fsync(::fileno(stream())) != 0) fail();
  if (!claim_.unless_identical.empty() && !have_same_bytes(partial_->path(), path_))
    throw InputError("{}", claim_.unless_identical);
}

void OutputFile::commit() {
  prepare();
  if (partial_ && std::rename(partial_->path().c_str(), path_.c_str()) != 0) fail();
  partial_.reset();
}

}  // namespace rocelab
