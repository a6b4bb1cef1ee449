#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "common/file_guard.hpp"
#include "common/temporary_path.hpp"

namespace rocelab {

/// The folder named by `--out`, locked against other runs for the object's lifetime.
class ResultsFolder : private boost::noncopyable {
 public:
  /// Makes the folder if need be. Throws InputError if it cannot, or if another run has the folder.
  explicit ResultsFolder(const std::string& path);
  ~ResultsFolder();

  std::string path_of(const std::string& name) const { return path_ / name; }

 private:
  void lock();
  void remove_partial_files() const;

  std::filesystem::path path_;
  FileGuard::Claim claim_;
  int lock_descriptor_ = -1;
  std::optional<TemporaryPath> lock_file_;
};

}  // namespace rocelab
