#include "common/results_folder.hpp"

#include <regex>

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/error.hpp"
#include "common/files.hpp"

namespace rocelab {

ResultsFolder::ResultsFolder(const std::string& path) : path_(path) {
  std::error_code error;
  std::filesystem::create_directories(path_, error);
  if (error)
    throw InputError("--out: cannot make the folder {}: {}; choose another", path, error.message());
  lock();
  remove_partial_files();
}

ResultsFolder::~ResultsFolder() {
  lock_file_.reset();
  ::close(lock_descriptor_);
}

// The kernel releases the lock however its holder exits, so a leftover lock file is harmless. The
// holder deletes the file before unlocking it, so another process may lock a file that has just
// been deleted. That process sees a link count of zero, and tries again.
void ResultsFolder::lock() {
  const std::string name = path_of("lock.part");
  claim_ = FileGuard::claim_output(name, FileKind::other, WriteMode::replace);
  for (struct stat status{}; status.st_nlink == 0;) {
    if (lock_descriptor_ >= 0) ::close(lock_descriptor_);
    lock_descriptor_ = ::open(name.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (lock_descriptor_ < 0) {
      throw InputError("--out: {} cannot be written: {}; choose another folder", path_.string(),
                       error_text(errno));
    }
    // Some network file systems have no locks at all.
    if (::flock(lock_descriptor_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
      ::close(lock_descriptor_);
      throw InputError("--out: another run is writing to {}; wait for it, or choose another folder",
                       path_.string());
    }
    if (::fstat(lock_descriptor_, &status) != 0 && errno != ESTALE) break;
  }
  lock_file_.emplace(name);
}

/// Removes the temporary files that a killed run left behind.
void ResultsFolder::remove_partial_files() const {
  const std::regex partial_name(
      "(result[.]json|checkpoint[.]json|junit[.]xml|report[.]html)[.]([0-9]+)[.]part");
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(path_, ignored)) {
    const std::string name = entry.path().filename();
    std::smatch parts;
    if (std::regex_match(name, parts, partial_name) && parts[2] != std::to_string(::getpid()))
      std::filesystem::remove(entry.path(), ignored);
  }
}

}  // namespace rocelab
