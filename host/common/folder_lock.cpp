#include "common/folder_lock.hpp"

#include <filesystem>

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

namespace rocelab {
namespace {

int open_folder_of(const std::string& file) {
  std::error_code unknown;
  const std::filesystem::path path =
      std::filesystem::weakly_canonical(std::filesystem::absolute(file, unknown), unknown);
  return ::open(path.parent_path().c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

}  // namespace

FolderLock::FolderLock(const std::string& file) : descriptor_(open_folder_of(file)) {
  if (descriptor_ >= 0) ::flock(descriptor_, LOCK_EX);
}

FolderLock::~FolderLock() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

}  // namespace rocelab
