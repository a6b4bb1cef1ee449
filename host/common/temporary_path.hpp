#pragma once

#include <string>

#include <boost/core/noncopyable.hpp>

namespace rocelab {

/// A file or a folder that is removed with this object, unless it has been renamed by then.
class TemporaryPath : private boost::noncopyable {
 public:
  explicit TemporaryPath(std::string path);
  ~TemporaryPath();

  const std::string& path() const { return path_; }

  /// Removes every temporary path, for a process that is about to exit without running destructors.
  static void remove_all();

 private:
  std::string path_;
};

}  // namespace rocelab
