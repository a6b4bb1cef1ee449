#pragma once

#include <string>

namespace rocelab {

/// Makes processes that read a file and then replace it take turns. It locks the file's folder,
/// since a lock on the file would go with the old one. Where that cannot be locked, it does
/// nothing.
class FolderLock {
 public:
  explicit FolderLock(const std::string& file);
  FolderLock(const FolderLock&) = delete;
  FolderLock& operator=(const FolderLock&) = delete;
  ~FolderLock();

 private:
  int descriptor_;
};

}  // namespace rocelab
