#include "support/shell.hpp"

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <sstream>

#include <nlohmann/json.hpp>
#include <sys/wait.h>

namespace rocelab::test {

std::string source_path(const std::string& relative) { return ROCELAB_SOURCE_DIR "/" + relative; }

std::string contents_of(const std::string& path) {
  std::ostringstream text;
  text << std::ifstream(path, std::ios::binary).rdbuf();
  return text.str();
}

Scratch::Scratch() {
  std::string pattern = (std::filesystem::temp_directory_path() / "rocelab-XXXXXX").string();
  if (::mkdtemp(pattern.data()) == nullptr) throw std::runtime_error("cannot make " + pattern);
  folder_ = pattern;
}

Scratch::~Scratch() {
  std::error_code ignored;
  std::filesystem::remove_all(folder_, ignored);
}

std::string Scratch::write(const std::string& name, const std::string& text) const {
  std::ofstream(path(name), std::ios::binary) << text;
  return path(name);
}

Words Scratch::names() const {
  Words names;
  for (const auto& entry : std::filesystem::directory_iterator(folder_)) {
    names.push_back(entry.path().filename().string());
  }
  std::ranges::sort(names);
  return names;
}

nlohmann::json Finished::json() const { return nlohmann::json::parse(out); }

Finished execute(const Words& command) {
  const Scratch streams;
  const std::string line = shell_line(command) + " </dev/null >" +
                           shell_line({streams.path("out")}) + " 2>" +
                           shell_line({streams.path("err")});
  const int raw = std::system(line.c_str());  // NOLINT(concurrency-mt-unsafe)
  return {WIFEXITED(raw) ? WEXITSTATUS(raw) : -1, contents_of(streams.path("out")),
          contents_of(streams.path("err"))};
}

}  // namespace rocelab::test
