#include "runtime/lock.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <string_view>
#include <utility>

#include "tercet/error.hpp"

namespace tercet {
namespace {

constexpr std::string_view kLockSignature = "tercet lock 1\n";

// Removes the file if that fails.
void sign_lock(int descriptor, const std::filesystem::path& path) {
  errno = ENOSPC;  // for a short write, which sets none
  const auto size = static_cast<ssize_t>(kLockSignature.size());
  if (pwrite(descriptor, kLockSignature.data(), kLockSignature.size(), 0) == size && fsync(descriptor) == 0) return;
  const int reason = errno;
  unlink(path.c_str());
  throw_file_error(path, reason);
}

bool is_open_at(const Descriptor& descriptor, const std::filesystem::path& path) {
  struct stat opened{};
  struct stat named{};
  return fstat(descriptor.get(), &opened) == 0 && stat(path.c_str(), &named) == 0 && opened.st_dev == named.st_dev &&
         opened.st_ino == named.st_ino;
}

}  // namespace

LockOwner::LockOwner(std::filesystem::path file) : file_(std::move(file)) {
  // An owner that is leaving may remove the file between our open and our flock.
  while (!descriptor_ || !is_open_at(*descriptor_, file_)) {
    descriptor_ = std::make_unique<Descriptor>(file_, O_RDWR | O_CREAT);
    if (flock(descriptor_->get(), LOCK_EX | LOCK_NB) == 0) continue;
    if (errno != EWOULDBLOCK) throw_file_error(file_, errno);
    throw Error("another tercet process is working in this folder: it holds " + file_.string());
  }
  sign_lock(descriptor_->get(), file_);
}

LockOwner::~LockOwner() { unlink(file_.c_str()); }

bool LockOwner::try_lock(const std::filesystem::path& lock) const {
  if (link(file_.c_str(), lock.c_str()) == 0) return true;
  if (errno == EEXIST) return false;
  // A file system without hard links, such as FAT. Here a kill between the two steps leaves a lock with no signature.
  try {
    sign_lock(Descriptor(lock, O_WRONLY | O_CREAT | O_EXCL).get(), lock);
  } catch (const FileError& error) {
    if (error.error_number() == EEXIST) return false;
    throw;
  }
  return true;
}

void LockOwner::remove_if_stale(const std::filesystem::path& lock) const {
  std::error_code missing;
  if (std::filesystem::file_size(lock, missing) != kLockSignature.size()) return;
  try {
    const Descriptor file(lock, O_RDONLY);
    // The owner in another folder may be alive, and share a file with this one.
    const bool is_held = !is_open_at(*descriptor_, lock) && flock(file.get(), LOCK_SH | LOCK_NB) != 0;
    if (!is_held && read_file(lock, kLockSignature.size()) == kLockSignature && is_open_at(file, lock))
      remove_file(lock);
  } catch (const FileError& error) {
    if (error.error_number() != ENOENT) throw;
  }
}

}  // namespace tercet
