// Lock files of the kind that several programs share: a lock is held for as long as its file exists.
#pragma once

#include <filesystem>
#include <memory>

#include "runtime/files.hpp"

namespace tercet {

/// Such a lock names no owner, so one that a crash leaves behind would block for ever. Ours are therefore hard links
/// to an owner file with a known content, which the system lets only one process hold at a time. A lock with that
/// content that no process holds must be left from a dead one.
class LockOwner {
 public:
  /// Throws Error if a live process holds this owner file.
  explicit LockOwner(std::filesystem::path file);
  ~LockOwner();
  LockOwner(const LockOwner&) = delete;
  LockOwner& operator=(const LockOwner&) = delete;

  /// False if the lock file exists. Remove the file to release the lock.
  [[nodiscard]] bool try_lock(const std::filesystem::path& lock) const;

  /// Removes a lock that an earlier owner left behind, but never another program's.  Needs: we do not hold it.
  void remove_if_stale(const std::filesystem::path& lock) const;

 private:
  std::filesystem::path file_;
  std::unique_ptr<Descriptor> descriptor_;
};

}  // namespace tercet
