#pragma once

#include <string>

namespace rocelab {

/// A file or a folder that is removed with this object, unless it has been renamed by then.
class TemporaryPath {
 public:
  explicit TemporaryPath(std::string path);
  TemporaryPath(const TemporaryPath&) = delete;
  TemporaryPath& operator=(const TemporaryPath&) = delete;
  ~TemporaryPath();

  const std::string& path() const { return path_; }

  /// For a process that is about to exit without running its destructors.
  static void remove_all();

 private:
  std::string path_;
};

}  // namespace rocelab
