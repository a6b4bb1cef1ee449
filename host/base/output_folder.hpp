#pragma once

#include <filesystem>
#include <string_view>

#include "base/temporary_path.hpp"

namespace rocelab {

/// A new folder that is written whole or not at all.
class OutputFolder {
 public:
  /// Throws InputError if `path` holds anything, or cannot be made.
  explicit OutputFolder(const std::string& path);
  OutputFolder(const OutputFolder&) = delete;
  OutputFolder& operator=(const OutputFolder&) = delete;

  /// Both throw RunError. A file that starts with #! can be run.
  void write(const std::string& name, std::string_view text);
  void commit();

 private:
  [[noreturn]] void fail(const std::string& cause) const;

  std::filesystem::path path_;
  TemporaryPath partial_;
};

}  // namespace rocelab
