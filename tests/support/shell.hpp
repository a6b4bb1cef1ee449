#pragma once

#include <filesystem>
#include <string>

#include <nlohmann/json_fwd.hpp>

#include "common/text.hpp"

namespace rocelab::test {

/// A path from the top of the source tree.
std::string source_path(const std::string& relative);
std::string contents_of(const std::string& path);

/// A folder that is removed with all that it holds.
class Scratch {
 public:
  Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  std::string path(const std::string& name) const { return (folder_ / name).string(); }
  /// Returns the file's path.
  std::string write(const std::string& name, const std::string& text) const;
  Words names() const;

 private:
  std::filesystem::path folder_;
};

struct Finished {
  int status = 0;
  std::string out;
  std::string err;

  nlohmann::json json() const;
};

Finished execute(const Words& command);

}  // namespace rocelab::test
