#pragma once

#include "traits/survey.hpp"

namespace rocelab {

/// A file that holds what a run has measured so far.
class Checkpoint {
 public:
  /// Everything that determines a run's results. The keys, such as "bench" and "seed", appear in
  /// the error when a checkpoint does not match.
  using Identity = std::map<std::string, std::string>;

  Checkpoint(std::string path, Identity identity)
      : path_(std::move(path)), identity_(std::move(identity)) {}

  const std::string& path() const { return path_; }
  bool exists() const;
  /// Throws InputError if a later `save` would be unable to write the file.
  void check_writable() const;
  /// Throws InputError if the file is damaged, or belongs to a different run.
  Survey load() const;
  /// Replaces the file atomically.
  void save(const Survey& progress) const;
  void remove() const;

 private:
  std::string path_;
  Identity identity_;
};

}  // namespace rocelab
