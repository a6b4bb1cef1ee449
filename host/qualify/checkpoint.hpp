#pragma once

#include "traits/survey.hpp"

namespace rocelab {

/// A short name for a text, which is the same in every release.
std::string digest_of(std::string_view text);

/// A file that holds what a run has measured so far.
class Checkpoint {
 public:
  /// All that decides a run's results, by the words that a refusal uses: "bench", "seed", ...
  using Identity = std::map<std::string, std::string>;

  Checkpoint(std::string path, Identity identity)
      : path_(std::move(path)), identity_(std::move(identity)) {}

  const std::string& path() const { return path_; }
  bool exists() const;
  /// Throws InputError if `save` would be refused.
  void check_writable() const;
  /// Throws InputError if it is damaged, or is another run's.
  Survey load() const;
  /// Whole or not at all.
  void save(const Survey& progress) const;
  void remove() const;

 private:
  std::string path_;
  Identity identity_;
};

}  // namespace rocelab
