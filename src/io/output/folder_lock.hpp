#pragma once

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>

#include "src/core/phrase.hpp"

namespace symnmf {

/// Keeps other writers out of a folder, where its file system has locks. It ends with the process.
class FolderLock {
 public:
  enum class Busy { wait, refuse };

  FolderLock(const std::filesystem::path& folder, Busy busy)
      : descriptor_(open(folder.c_str(), O_RDONLY | O_CLOEXEC)) {
    if (flock(descriptor_, LOCK_EX | (busy == Busy::wait ? 0 : LOCK_NB)) == 0 ||
        errno != EWOULDBLOCK)
      return;
    close(descriptor_);
    throw InputError("another process is writing to " + folder.string() +
                     phrase("; wait for it, or name another folder with <--output>"));
  }
  ~FolderLock() {
    flock(descriptor_, LOCK_UN);  // a child process may have a copy of the descriptor
    close(descriptor_);
  }
  FolderLock(const FolderLock&) = delete;
  FolderLock& operator=(const FolderLock&) = delete;

 private:
  int descriptor_;
};

}  // namespace symnmf
