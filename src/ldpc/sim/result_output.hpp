// A result file that a run or a merge holds as its output, so that no other can write it meanwhile.
#pragma once

#include "runtime/output_file.hpp"
#include "tercet/ldpc/simulation.hpp"

namespace tercet::ldpc {

inline constexpr std::uint64_t kMaxResultBytes = 256 << 20;

class ResultOutput {
 public:
  explicit ResultOutput(const std::filesystem::path& path) : path_(path), file_(path) {}

  [[nodiscard]] const std::string& name() const { return file_.name(); }
  /// False for a pipe, device or descriptor, which is never read, and should be written once.
  [[nodiscard]] bool is_replaced() const { return file_.is_replaced(); }

  /// What it holds already. Throws InputError if that is neither nothing nor results.
  [[nodiscard]] std::optional<Results> saved() const;
  void save(const Results& results);

  /// The same for any format: nothing if the file is absent or empty; and `kind` names the format in an error.
  [[nodiscard]] std::optional<std::string> saved_text() const;
  void save_text(std::string_view text, std::string_view kind);

 private:
  std::filesystem::path path_;
  OutputFile file_;
};

/// The output of a simulation, and the counts that it is to carry on.
struct RunFile {
  /// An empty path is no file. Any other will do, with a notice if it promises another format.
  RunFile(const std::filesystem::path& path, const Execution& execution);

  /// `asked`, unless nr_code() chose it and the saved run has the code that the same sizes gave in the first release.
  [[nodiscard]] Code code_to_run(const Code& asked, const Execution& execution) const;

  std::optional<ResultOutput> output;
  std::optional<Results> saved;
};

}  // namespace tercet::ldpc
