// The one way to write a file that a user names. Make it before the work, so that a bad name costs no time.
#pragma once

#include <filesystem>
#include <initializer_list>
#include <iosfwd>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace tercet {

/// A regular file takes its new content at commit(), whole and synced; until then it stays as it was, whatever ends the
/// process. "-" (standard output), /dev/stdout, /dev/fd/N, pipes and devices are written to as the bytes come.
/// Symbolic links are followed, dangling ones too. Failures throw FileError.
class OutputFile {
 public:
  /// Throws UsageError if the file is one of `inputs` ("-" is standard input) or another output of this process, and
  /// FileError if it cannot be written or another process has it open as an output.
  explicit OutputFile(const std::filesystem::path& path, const std::vector<std::filesystem::path>& inputs = {});
  ~OutputFile();
  OutputFile(OutputFile&& other) noexcept;
  OutputFile& operator=(OutputFile&& other) noexcept;

  /// For messages.
  [[nodiscard]] const std::string& name() const;
  /// True for a regular file: its stream can seek, and it can be committed again and again, each time anew.
  [[nodiscard]] bool is_replaced() const;
  /// Whether this path names the file, or its unfinished content: for a listing that passes over its own output.
  [[nodiscard]] bool is_at(const std::filesystem::path& path) const;

  /// Buffered. A failed write throws.
  std::ostream& stream();
  void write(std::string_view bytes);

  /// If another program has changed the file meanwhile, both contents are kept, and the error says where ours is.
  void commit();
  void commit(std::string_view last_bytes);

 private:
  class Sink;
  std::unique_ptr<Sink> sink_;
};

/// Whether the path ends, in any letter case, in the extension of a well-known format other than `own` ones (".svg").
bool promises_other_format(const std::filesystem::path& path, std::initializer_list<std::string_view> own);
/// Throws UsageError, naming the formats on offer, if it does.
void check_extension(const std::filesystem::path& path, std::initializer_list<std::string_view> own);

/// Removes the temporary files of all outputs. Safe in a signal handler, which must then end the process.
void remove_unfinished_outputs() noexcept;

}  // namespace tercet
