#include "common/output_folder.hpp"

#include <cerrno>
#include <fstream>

#include <fcntl.h>
#include <unistd.h>

#include "common/error.hpp"
#include "common/files.hpp"
#include "common/interrupt.hpp"

namespace rocelab {

namespace fs = std::filesystem;

namespace {

fs::path without_last_slash(const fs::path& path) {
  return path.has_filename() ? path : path.parent_path();
}

}  // namespace

OutputFolder::OutputFolder(const std::string& path)
    : path_(without_last_slash(fs::absolute(path).lexically_normal())),
      partial_(fmt::format("{}.{}.part", path_.string(), ::getpid())) {
  std::error_code error;
  if (fs::exists(path_, error) && !(fs::is_directory(path_, error) && fs::is_empty(path_, error)))
    throw InputError("{} is there already, and would be lost; name a new folder", path);
  fs::create_directories(partial_.path(), error);
  if (error) throw InputError("{}: cannot be made: {}; choose another path", path, error.message());
}

void OutputFolder::fail(const std::string& cause) const {
  throw RunError("{}: was not written: {}; free some space or choose another path", path_.string(),
                 cause);
}

void OutputFolder::write(const std::string& name, std::string_view text) {
  throw_if_interrupted();
  const fs::path path = fs::path(partial_.path()) / name;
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
  // One syncfs is much faster than an fsync for each of thousands of files.
  if (const int folder = ::open(partial_.path().c_str(), O_RDONLY | O_CLOEXEC); folder >= 0) {
    const int sync_errno = ::syncfs(folder) == 0 ? 0 : errno;
    ::close(folder);
    if (sync_errno != 0) fail(error_text(sync_errno));
  }
  std::error_code error;
  fs::rename(partial_.path(), path_, error);
  if (error) fail(error.message());
}

}  // namespace rocelab
