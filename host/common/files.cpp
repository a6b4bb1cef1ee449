#include "common/files.hpp"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <memory>
#include <system_error>
#include <utility>

#include <boost/locale/encoding_utf.hpp>
#include <byteswap.h>
#include <unistd.h>

#include "common/error.hpp"

namespace rocelab {
namespace {

/// Converts UTF-16 that starts with a byte-order mark to UTF-8. Surrogates become U+FFFD, because
/// the library would silently skip an unpaired one.
std::string from_utf16(std::string_view bytes) {
  std::u16string units(bytes.size() / 2, 0);
  std::memcpy(units.data(), bytes.data(), 2 * units.size());
  // A byte-order mark that reads wrongly means that the file's byte order is not this machine's.
  if (units.front() != u'\ufeff')
    std::ranges::transform(units, units.begin(), [](char16_t unit) { return bswap_16(unit); });
  std::ranges::replace_if(
      units, [](char16_t unit) { return (unit & 0xf800) == 0xd800; }, u'\ufffd');
  return boost::locale::conv::utf_to_utf<char>(units.substr(1));
}

bool have_same_bytes(const std::string& one, const std::string& other) {
  std::ifstream first(one, std::ios::binary);
  std::ifstream second(other, std::ios::binary);
  using Bytes = std::istreambuf_iterator<char>;
  return first && second && std::equal(Bytes(first), Bytes(), Bytes(second), Bytes());
}

}  // namespace

std::string error_text(int number) { return std::generic_category().message(number); }

std::string read_text_file(const std::string& path, std::size_t max_mib) {
  FileGuard::note_input(path);
  return peek_text_file(path, max_mib);
}

std::string peek_text_file(const std::string& path, std::size_t max_mib) {
  const auto unreadable = [&] {
    return InputError("{}: cannot be read: {}; check the path", path, error_text(errno));
  };
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "rbe"),
                                                             std::fclose);
  if (!file) throw unreadable();
  const std::size_t max_bytes = max_mib << 20;
  std::string text;
  std::string block(std::size_t{1} << 16, '\0');
  while (text.size() <= max_bytes && std::feof(file.get()) == 0 && std::ferror(file.get()) == 0)
    text.append(block, 0, std::fread(block.data(), 1, block.size(), file.get()));
  if (std::ferror(file.get()) != 0) throw unreadable();
  if (text.size() > max_bytes) {
    throw InputError("{}: is larger than the limit of {} MiB; check that it is the right file",
                     path, max_mib);
  }
  // The byte-order marks of UTF-16, and then that of UTF-8.
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) return from_utf16(text);
  return text.substr(text.starts_with("\xef\xbb\xbf") ? 3 : 0);
}

OutputFile::OutputFile(std::string path, FileKind kind, WriteMode mode) : path_(std::move(path)) {
  namespace fs = std::filesystem;
  std::error_code ignored;
  const fs::file_status status = fs::status(path_, ignored);
  if (fs::is_regular_file(status) || !fs::exists(status)) {
    claim_ = FileGuard::claim_output(path_, kind, mode);
    // Write through a symbolic link, so that the link is not replaced.
    if (fs::exists(status)) path_ = fs::canonical(path_).string();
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
  if (!claim_.error_unless_identical.empty() && !have_same_bytes(partial_->path(), path_))
    throw InputError("{}", claim_.error_unless_identical);
}

void OutputFile::commit() {
  prepare();
  if (partial_ && std::rename(partial_->path().c_str(), path_.c_str()) != 0) fail();
  partial_.reset();
}

}  // namespace rocelab
