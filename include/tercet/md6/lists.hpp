// Checksum lists: writing one for a folder, checking it, auditing the folder against it, and bringing it up to date.
// Names are bytes. A list that cannot be read or written throws; a listed file that cannot be read is a Finding.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tercet/md6/hash.hpp"

namespace tercet::md6 {

/// Parameters as far as the user, a label or a line has stated them.
struct StatedParameters {
  std::optional<int> digest_bits;
  std::optional<int> levels;
  std::optional<int> rounds;
  std::optional<std::string> key;
  GpuKernel gpu_kernel = GpuKernel::automatic;

  /// With defaults for the rest.
  [[nodiscard]] Parameters complete() const;
};

struct LineStyle {
  bool tagged = false;    ///< "MD6-256 (name) = digest"
  bool binary = false;    ///< "digest *name"
  bool nameless = false;  ///< "digest"
  bool zero = false;      ///< Ends in NUL, and escapes nothing.

  bool operator==(const LineStyle&) const = default;
};

struct ListOptions {
  /// What is stated here binds every entry, and stands in for what a line does not say.
  StatedParameters parameters;
  /// Every name, an absolute one too, is looked up under this folder. The list itself is not.
  std::filesystem::path directory;
  /// Shell patterns. One without a slash matches a file's or folder's own name; one with slashes, the end of its path.
  std::vector<std::string> exclude;
  bool follow_links = false;     ///< Otherwise links under a folder are passed over, as pipes and devices always are.
  bool one_file_system = false;  ///< Passes over what is mounted under a folder.
  LineStyle style;               ///< Of a new list.
  bool strict = false;           ///< A malformed line fails, and so does a weak d or r that only the list asks for.
  bool ignore_missing = false;   ///< For check_list().
  bool replace_changed = false;  ///< For update_list(): read the listed files too, and take their new digests.
  bool reads_standard_input = false;  ///< For check_list(): the name "-" is standard input, not a malformed line.
};

enum class Verdict : std::uint8_t {
  ok,
  changed,
  missing,
  added,
  moved,       ///< Added, with the digest of a missing file, which is then not reported.
  unreadable,  ///< A file or folder.
  rejected,    ///< Not read: the entry's parameters contradict those stated, or are too weak, or it needs a key.
  malformed,   ///< A line of the list.
};

/// "ok", "changed", ...
std::string_view verdict_name(Verdict verdict);

struct Finding {
  Verdict verdict = Verdict::ok;
  std::string name;        ///< Of the file; for a malformed line, of the list.
  std::string reason;      ///< A sentence that names the file, where there is more to say than the verdict.
  std::string moved_from;  ///< The listed name.
  std::uint64_t line = 0;  ///< Of a malformed line, from 1.
};

/// Optional. Runs on the calling thread.
using OnFinding = std::function<void(const Finding&)>;

struct ListSummary {
  /// For a check, some file is ok and none has failed. For an audit, all are ok. Otherwise, all could be read.
  bool passed = false;
  std::uint64_t ok = 0;
  std::uint64_t changed = 0;
  std::uint64_t missing = 0;
  std::uint64_t added = 0;
  std::uint64_t moved = 0;
  std::uint64_t unreadable = 0;
  std::uint64_t rejected = 0;
  std::uint64_t malformed = 0;
  /// Entries whose files were not read: those excluded or outside the named folders, and those that an update keeps.
  std::uint64_t unread = 0;
};

/// Lists these files, and the regular files under these folders, depth first and in the order of their names' bytes.
/// An old list is replaced when the new one is whole, and not at all if there were only failures.
ListSummary write_list(const std::filesystem::path& list, std::span<const std::string> names,
                       const ListOptions& options = {}, const OnFinding& on_finding = {},
                       const Execution& execution = {});

/// Hashes the files that a list names, in its order and in bounded memory. The list "-" is standard input.
ListSummary check_list(const std::filesystem::path& list, const ListOptions& options = {},
                       const OnFinding& on_finding = {}, const Execution& execution = {});

/// Compares these folders and files with the part of a list that lies under them. If no part does, and there is one
/// folder, it may be the folder that the list was made in, or a copy of the listed one.
ListSummary audit_list(const std::filesystem::path& list, std::span<const std::string> names,
                       const ListOptions& options = {}, const OnFinding& on_finding = {},
                       const Execution& execution = {});

/// Adds the files that the list lacks and drops those that are missing; its other lines stay byte for byte. A list that
/// does not exist is made. What has been hashed is saved even if the call is cancelled or fails, so another resumes it.
ListSummary update_list(const std::filesystem::path& list, std::span<const std::string> names,
                        const ListOptions& options = {}, const OnFinding& on_finding = {},
                        const Execution& execution = {});

}  // namespace tercet::md6
