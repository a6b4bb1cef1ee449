#pragma once

#include <string>

#include <boost/core/noncopyable.hpp>

namespace rocelab {

/// Serialises processes that read a file and then replace it. The lock is on the file's folder,
/// because replacing the file would discard a lock on the file itself. If the folder cannot be
/// locked, the process goes on without a lock.
class FolderLock : private boost::noncopyable {
 public:
  explicit FolderLock(const std::string& file);
  ~FolderLock();

 private:
  int descriptor_;
};

}  // namespace rocelab
