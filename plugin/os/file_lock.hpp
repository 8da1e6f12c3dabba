/// Holds a file's locks without a descriptor. A program may close descriptors that it did not open,
/// and its next file then gets the same number. Thread-safe.
#pragma once

#include <sys/mman.h>

namespace gangway {

/// Makes the descriptor's `flock` and `F_OFD_SETLK` locks last until the process ends or execs,
/// even once it is closed: they belong to the open file, to which a mapping refers too. The file
/// must be open for reading. False if it can't be mapped.
inline bool keep_locks_after_close(int descriptor) {
  void *page = mmap(nullptr, 1, PROT_NONE, MAP_PRIVATE, descriptor, 0);
  if (page == MAP_FAILED)
    return false;
  madvise(page, 1, MADV_DONTFORK);
  return true;
}

} // namespace gangway
