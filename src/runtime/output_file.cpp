#include "runtime/output_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <cstdio>
#include <mutex>
#include <optional>
#include <ostream>
#include <random>
#include <set>
#include <thread>

#include "runtime/files.hpp"
#include "runtime/text.hpp"
#include "tercet/error.hpp"

namespace tercet {
namespace {

namespace fs = std::filesystem;

using FileStatus = std::optional<struct stat>;

FileStatus status_at(const fs::path& path) {
  struct stat status = {};
  return stat(path.c_str(), &status) == 0 ? FileStatus(status) : std::nullopt;
}

FileStatus status_behind(int descriptor) {
  struct stat status = {};
  return fstat(descriptor, &status) == 0 ? FileStatus(status) : std::nullopt;
}

bool same_file(const FileStatus& a, const FileStatus& b) {
  return a && b && a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

bool same_version(const FileStatus& a, const FileStatus& b) {
  return a && b && same_file(a, b) && a->st_size == b->st_size && a->st_mtim.tv_sec == b->st_mtim.tv_sec &&
         a->st_mtim.tv_nsec == b->st_mtim.tv_nsec;
}

// Where a path leads: to one of this process's descriptors, or to a name that is no symbolic link.
struct Destination {
  fs::path path;
  std::optional<int> descriptor;
};

Destination follow_links(fs::path path) {
  if (path == "-") return {.descriptor = STDOUT_FILENO};
  constexpr int kMaxLinks = 40;  // as in Linux
  std::error_code error;
  const fs::path descriptors = fs::canonical("/proc/self/fd", error);
  for (int links = 0; links <= kMaxLinks; ++links) {
    const fs::path folder = fs::canonical(path.has_parent_path() ? path.parent_path() : ".", error);
    if (error) throw_file_error(path, error.value());
    if (folder == descriptors) return {.descriptor = parse_number<int>(path.filename().string()).value_or(-1)};
    const fs::path next = fs::read_symlink(path, error);
    if (error) return {folder / path.filename()};
    path = folder / next;
  }
  throw_file_error(path, ELOOP);
}

// The name of a temporary file, which a signal handler can find. The file goes with it, unless renamed before.
class TemporaryName {
 public:
  explicit TemporaryName(const fs::path& folder)
      : path_(folder / fmt::format(".tercet-{}-{:08x}.tmp", getpid(), std::random_device()())) {
    for (std::atomic<const char*>& slot : slots) {
      if (const char* none = nullptr; slot.compare_exchange_strong(none, path_.c_str())) {
        slot_ = &slot;
        break;
      }
    }
  }
  ~TemporaryName() {
    unlink(path_.c_str());
    if (slot_ != nullptr) *slot_ = nullptr;
  }
  TemporaryName(const TemporaryName&) = delete;
  TemporaryName& operator=(const TemporaryName&) = delete;

  [[nodiscard]] const fs::path& path() const { return path_; }

  static inline std::array<std::atomic<const char*>, 16> slots;  // more than any command has outputs

 private:
  fs::path path_;
  std::atomic<const char*>* slot_ = nullptr;
};

// Marks a name as taken until `folder` is closed, with no file to leave behind, by a lock on a byte of the folder.
// Only shared locks can be had there, so we take one and then look for another holder.
bool claim_name(const Descriptor& folder, const fs::path& name) {
  const auto lock = [&](int command, std::int16_t type) {
    struct flock range = {.l_type = type, .l_whence = SEEK_SET, .l_start = crc32_of(name.string()), .l_len = 1};
    return fcntl(folder.get(), command, &range) == 0 ? range.l_type : F_UNLCK;
  };
  for (int attempt = 0; attempt < 4; ++attempt) {  // two that come at once both step back
    lock(F_OFD_SETLK, F_RDLCK);
    if (lock(F_OFD_GETLK, F_WRLCK) == F_UNLCK) return true;
    lock(F_OFD_SETLK, F_UNLCK);
    std::this_thread::sleep_for(std::chrono::microseconds(std::random_device()() % 5000));
  }
  return false;
}

}  // namespace

class OutputFile::Sink final : private std::streambuf {
 public:
  Sink(const fs::path& path, const std::vector<fs::path>& inputs)
      : name(path == "-" ? "standard output" : printable(path.string())) {
    under_own_name([&] { open_destination(follow_links(path), inputs); });
    setp(buffer_.data(), buffer_.data() + buffer_.size());
    stream.exceptions(std::ios::badbit);
    const std::scoped_lock lock(open_mutex);
    open_sinks.insert(this);
  }
  ~Sink() override {
    const std::scoped_lock lock(open_mutex);
    open_sinks.erase(this);
  }

  [[nodiscard]] bool is_replaced() const { return folder_.has_value(); }

  [[nodiscard]] bool is_at(const fs::path& path) const {
    const FileStatus other = status_at(path);
    return other && S_ISREG(other->st_mode) &&
           (same_file(other, seen_) || (file_ && same_file(other, status_behind(file_->get()))));
  }

  void commit() {
    sync();
    if (is_replaced()) under_own_name([&] { replace_target(); });
  }

  const std::string name;
  std::ostream stream{this};

 private:
  template <class Action>
  void under_own_name(const Action& action) {
    try {
      action();
    } catch (const FileError& error) {
      if (error.error_number() == EBUSY) throw;
      throw_file_error(name, error.error_number());
    }
  }

  void open_destination(const Destination& destination, const std::vector<fs::path>& inputs) {
    target_ = destination.path;
    seen_ = destination.descriptor ? status_behind(*destination.descriptor) : status_at(target_);
    const bool holds_data = seen_ && (S_ISREG(seen_->st_mode) || S_ISBLK(seen_->st_mode));
    for (const fs::path& input : inputs) {
      if (holds_data && same_file(seen_, input == "-" ? status_behind(STDIN_FILENO) : status_at(input))) {
        throw UsageError(fmt::format("{} is also an input, which writing it would destroy", name));
      }
    }
    const bool in_place = destination.descriptor || (seen_ && !S_ISREG(seen_->st_mode));
    refuse_second_use(in_place);
    if (destination.descriptor) {
      file_.emplace(fcntl(*destination.descriptor, F_DUPFD_CLOEXEC, 0), name);
      if ((fcntl(file_->get(), F_GETFL) & O_ACCMODE) == O_RDONLY) throw_file_error(name, EBADF);
    } else if (in_place) {
      file_.emplace(target_, O_WRONLY | O_NOCTTY);
    } else {
      if (faccessat(AT_FDCWD, target_.c_str(), W_OK, AT_EACCESS) != 0 && errno != ENOENT) throw_file_error(name, errno);
      if (!claim_name(folder_.emplace(target_.parent_path(), O_RDONLY | O_DIRECTORY), target_.filename())) {
        throw FileError(fmt::format("{}: another run is writing this file", name), EBUSY);
      }
      seen_ = status_at(target_);
      content();
    }
  }

  void refuse_second_use(bool in_place) const {
    const std::scoped_lock lock(open_mutex);
    for (const Sink* other : open_sinks) {
      if (in_place && !other->is_replaced()) continue;  // as two redirections to one pipe
      if (other->target_ == target_ ||
          same_file(seen_, other->is_replaced() ? status_at(other->target_) : other->seen_)) {
        throw UsageError(fmt::format("{} is named for two outputs", name));
      }
    }
  }

  // A nameless file vanishes however the process ends. Network and FAT file systems have none.
  const Descriptor& content() {
    if (file_) return *file_;
    const int nameless = openat(folder_->get(), ".", O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
    if (nameless >= 0 && access("/proc/self/fd", F_OK) == 0) {
      file_.emplace(nameless, name);
    } else {
      if (nameless >= 0) close(nameless);
      file_.emplace(temporary_.emplace(target_.parent_path()).path(), O_WRONLY | O_CREAT | O_EXCL);
    }
    if (seen_) {  // each fails only where we may not, or where the file system keeps no such thing
      [[maybe_unused]] const int owned = fchown(file_->get(), seen_->st_uid, seen_->st_gid);
      fchmod(file_->get(), seen_->st_mode & 07777);
    }
    return *file_;
  }

  void replace_target() {
    const Descriptor& file = content();
    file.sync(name);
    if (!temporary_ && linkat(AT_FDCWD, fmt::format("/proc/self/fd/{}", file.get()).c_str(), AT_FDCWD,
                              temporary_.emplace(target_.parent_path()).path().c_str(), AT_SYMLINK_FOLLOW) != 0) {
      throw_file_error(name, errno);
    }
    const FileStatus present = status_at(target_);
    const bool changed = present && !same_version(present, seen_);
    const fs::path place = changed ? fs::path(fmt::format("{}.tercet-{}", target_.string(), getpid())) : target_;
    rename_file(temporary_->path(), place);
    temporary_.reset();
    file_.reset();
    if (changed) {
      throw FileError(fmt::format("{}: another program changed this file meanwhile, so the output is in {}", name,
                                  printable(place.string())),
                      EBUSY);
    }
    seen_ = status_at(target_);
  }

  int sync() override {
    const std::string_view pending(pbase(), pptr());
    setp(buffer_.data(), buffer_.data() + buffer_.size());
    if (pending.empty()) return 0;
    if (!is_replaced()) std::fflush(stdout);  // it may be the same file
    under_own_name([&] { content().write(pending, name); });
    return 0;
  }

  int_type overflow(int_type next) override {
    sync();
    return next == traits_type::eof() ? 0 : sputc(traits_type::to_char_type(next));
  }

  pos_type seekoff(off_type offset, std::ios::seekdir from, std::ios::openmode /*which*/) override {
    if (!is_replaced()) return -1;
    sync();
    const int whence = from == std::ios::beg ? SEEK_SET : SEEK_CUR;
    return lseek(content().get(), offset, from == std::ios::end ? SEEK_END : whence);
  }

  pos_type seekpos(pos_type position, std::ios::openmode which) override {
    return seekoff(position, std::ios::beg, which);
  }

  static inline std::mutex open_mutex;
  static inline std::set<const Sink*> open_sinks;

  fs::path target_;
  FileStatus seen_;  // the target, when it was opened or last committed
  std::optional<Descriptor> folder_;
  std::optional<Descriptor> file_;
  std::optional<TemporaryName> temporary_;
  std::array<char, 1 << 16> buffer_;  // not zeroed, so that a short output touches one page
};

OutputFile::OutputFile(const fs::path& path, const std::vector<fs::path>& inputs) {
  if (path.empty()) throw UsageError("the name of an output file is empty");
  sink_ = std::make_unique<Sink>(path, inputs);
}

OutputFile::~OutputFile() = default;
OutputFile::OutputFile(OutputFile&& other) noexcept = default;
OutputFile& OutputFile::operator=(OutputFile&& other) noexcept = default;

const std::string& OutputFile::name() const { return sink_->name; }
bool OutputFile::is_replaced() const { return sink_->is_replaced(); }
bool OutputFile::is_at(const fs::path& path) const { return sink_->is_at(path); }
std::ostream& OutputFile::stream() { return sink_->stream; }
void OutputFile::write(std::string_view bytes) { stream() << bytes; }
void OutputFile::commit() { sink_->commit(); }

void OutputFile::commit(std::string_view last_bytes) {
  write(last_bytes);
  commit();
}

bool promises_other_format(const fs::path& path, std::initializer_list<std::string_view> own) {
  static const std::vector<std::string_view> known = split_words(
      ".7z .alist .bmp .bz2 .csv .docx .eps .gif .gz .h5 .hdf5 .htm .html .jpeg .jpg .json .mat .mtx .npy .npz .ods "
      ".parquet .pchk .pdf .pickle .pkl .png .ps .pt .qc .svg .svgz .tar .tex .tif .tiff .toml .tsv .wav .webp .xls "
      ".xlsx .xml .xz .yaml .yml .zip .zst");
  const std::string extension = to_lower(path.extension().string());
  return std::ranges::count(known, extension) > 0 && std::ranges::count(own, extension) == 0;
}

void check_extension(const fs::path& path, std::initializer_list<std::string_view> own) {
  if (!promises_other_format(path, own)) return;
  throw UsageError(fmt::format("{}: this output cannot be written as {}; it can be {}", printable(path.string()),
                               path.extension().string(),
                               own.size() > 0 ? fmt::to_string(fmt::join(own, ", ")) : "given any other name"));
}

void remove_unfinished_outputs() noexcept {
  for (const std::atomic<const char*>& slot : TemporaryName::slots) {
    if (const char* const path = slot) unlink(path);
  }
}

}  // namespace tercet
