#pragma once

#include <cstdio>
#include <string>
#include <string_view>

namespace rocelab {

/// The system's description of an errno value.
std::string error_text(int number);

/// Reads a text file as UTF-8 without a byte-order mark; UTF-16 with a mark is converted.
/// Throws InputError if it cannot be read or is larger than `most_mib` MiB.
std::string read_text_file(const std::string& path, std::size_t most_mib = 4);

/// A file that is written whole or not at all: what was at `path` stays until `commit`.
/// A pipe or a device cannot be replaced, and is written directly.
class OutputFile {
 public:
  /// Throws InputError if the file cannot be made.
  explicit OutputFile(std::string path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  /// For a library that opens the file by name: where it lies until `commit`. Empty for a pipe or a
  /// device.
  const std::string& partial_path() const { return partial_path_; }
  std::FILE* stream() const { return stream_; }
  void write(std::string_view text);

  /// Throws RunError if any write failed.
  void commit();

 private:
  std::string path_;
  std::string partial_path_;
  std::FILE* stream_ = nullptr;
};

}  // namespace rocelab
