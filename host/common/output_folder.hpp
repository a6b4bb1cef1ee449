#pragma once

#include <filesystem>
#include <string_view>

#include "common/temporary_path.hpp"

namespace rocelab {

/// A new folder that is written atomically: it appears, with all its files, at `commit`.
class OutputFolder : private boost::noncopyable {
 public:
  /// Throws InputError if `path` holds anything, or cannot be made.
  explicit OutputFolder(const std::string& path);

  /// Both functions throw RunError. A file whose text starts with "#!" is made executable.
  void write(const std::string& name, std::string_view text);
  void commit();

 private:
  [[noreturn]] void fail(const std::string& cause) const;

  std::filesystem::path path_;
  /// The temporary folder that `commit` renames to `path_`.
  TemporaryPath partial_;
};

}  // namespace rocelab
