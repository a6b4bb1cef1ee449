#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "base/file_guard.hpp"
#include "base/temporary_path.hpp"

namespace rocelab {

/// The folder of `--out`, which one run has to itself for as long as this lives.
class ResultsFolder {
 public:
  /// Makes the folder if need be. Throws InputError if it cannot, or if another run has the folder.
  explicit ResultsFolder(const std::string& path);
  ResultsFolder(const ResultsFolder&) = delete;
  ResultsFolder& operator=(const ResultsFolder&) = delete;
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
