#include "base/output_folder.hpp"

#include <cerrno>
#include <fstream>

#include <fcntl.h>
#include <unistd.h>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/interrupt.hpp"

namespace rocelab {

namespace fs = std::filesystem;

OutputFolder::OutputFolder(const std::string& path) : path_(fs::absolute(path).lexically_normal()) {
  if (!path_.has_filename()) path_ = path_.parent_path();
  std::error_code error;
  if (fs::exists(path_, error) && !(fs::is_directory(path_, error) && fs::is_empty(path_, error)))
    throw InputError("{} is there already, and would be lost; name a new folder", path);
  partial_ = fmt::format("{}.{}.part", path_.string(), ::getpid());
  fs::create_directories(partial_, error);
  if (error) throw InputError("{}: cannot be made: {}; choose another path", path, error.message());
}

OutputFolder::~OutputFolder() {
  std::error_code ignored;
  fs::remove_all(partial_, ignored);
}

void OutputFolder::fail(const std::string& cause) const {
  throw RunError("{}: was not written: {}; free some space or choose another path", path_.string(),
                 cause);
}

void OutputFolder::write(const std::string& name, std::string_view text) {
  throw_if_interrupted();
  const fs::path path = partial_ / name;
  std::error_code error;
  fs::create_directories(path.parent_path(), error);
  if (error) fail(error.message());
  std::ofstream file(path, std::ios::binary);
  file << text;
  file.close();
  if (!file) fail(error_text(errno));
  if (text.starts_with("#!")) fs::permissions(path, fs::perms::owner_exec, fs::perm_options::add);
}

void OutputFolder::commit() {
  // One sync serves thousands of files.
  if (const int folder = ::open(partial_.c_str(), O_RDONLY | O_CLOEXEC); folder >= 0) {
    const int failure = ::syncfs(folder) == 0 ? 0 : errno;
    ::close(folder);
    if (failure != 0) fail(error_text(failure));
  }
  std::error_code error;
  fs::rename(partial_, path_, error);
  if (error) fail(error.message());
}

}  // namespace rocelab
