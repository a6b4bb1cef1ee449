#pragma once

#include <cstdio>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "common/file_guard.hpp"
#include "common/temporary_path.hpp"

namespace rocelab {

/// The system's description of an errno value.
std::string error_text(int number);

/// Reads a text file as UTF-8 without a byte-order mark; UTF-16 with a mark is converted.
/// Throws InputError if it cannot be read or is larger than `max_mib` MiB.
std::string read_text_file(const std::string& path, std::size_t max_mib = 4);

/// Like `read_text_file`, but does not register the file with FileGuard as an input.
std::string peek_text_file(const std::string& path, std::size_t max_mib);

/// A file that is written atomically. Data goes to a temporary file, which replaces `path` at
/// `commit`. A pipe or a device cannot be replaced, and is written directly.
class OutputFile : private boost::noncopyable {
 public:
  /// Throws InputError if the file cannot be made, or if FileGuard forbids it.
  explicit OutputFile(std::string path, FileKind kind = FileKind::other,
                      WriteMode mode = WriteMode::replace);

  /// The temporary file's path, for a library that opens files by name. Empty for a pipe or a
  /// device.
  std::string partial_path() const { return partial_ ? partial_->path() : ""; }
  std::FILE* stream() const { return stream_.get(); }
  void write(std::string_view text) const;
  /// Flushes the data to disk, so that `commit` needs no more space. Throws RunError if any write
  /// failed, and InputError if the file would replace live state.
  void prepare() const;
  /// Calls `prepare`, then renames the temporary file to the final path.
  void commit();

 private:
  [[noreturn]] void fail() const;

  std::string path_;
  FileGuard::Claim claim_;
  /// The temporary file. Empty for a pipe or a device, and after `commit`.
  std::optional<TemporaryPath> partial_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> stream_{nullptr, std::fclose};
};

}  // namespace rocelab
