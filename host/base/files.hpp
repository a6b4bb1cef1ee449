#pragma once

#include <cstdio>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/file_guard.hpp"
#include "base/temporary_path.hpp"

namespace rocelab {

/// The system's description of an errno value.
std::string error_text(int number);

/// Reads a text file as UTF-8 without a byte-order mark; UTF-16 with a mark is converted.
/// Throws InputError if it cannot be read or is larger than `most_mib` MiB.
std::string read_text_file(const std::string& path, std::size_t most_mib = 4);

/// The same, for a file that is only looked at, and is no input of the command.
std::string peek_text_file(const std::string& path, std::size_t most_mib);

/// A file that is written whole or not at all: what was at `path` stays until `commit`.
/// A pipe or a device cannot be replaced, and is written directly.
class OutputFile {
 public:
  /// Throws InputError if the file cannot be made, or if FileGuard forbids it.
  explicit OutputFile(std::string path, FileKind kind = FileKind::other,
                      Writing writing = Writing::afresh);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;

  /// For a library that opens the file by name: where it lies until `commit`. Empty for a pipe or a
  /// device.
  std::string partial_path() const { return partial_ ? partial_->path() : ""; }
  std::FILE* stream() const { return stream_.get(); }
  void write(std::string_view text) const;
  /// Puts all that was written on the disk, so that `commit` needs no more space. Throws RunError
  /// if any write failed, and InputError if the file would replace live state.
  void prepare() const;
  /// Prepares the file, and puts it in its place.
  void commit();

 private:
  [[noreturn]] void fail() const;

  std::string path_;
  FileGuard::Claim claim_;
  std::optional<TemporaryPath> partial_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> stream_{nullptr, std::fclose};
};

}  // namespace rocelab
