// Reads checksum lists: plain and tagged lines as coreutils has them, and the output of the reference md6sum.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>

#include "md6/lists/checksum_line.hpp"
#include "runtime/input_file.hpp"

namespace tercet::md6 {

struct ListEntry {
  Subject subject;
  Parameters parameters;
  std::string hex;  ///< In lower case.
  /// Why it cannot be checked: its parameters contradict the user's, or it needs a key. Never holds a key.
  std::string conflict;
  /// "-d4", "-r0" or "-d4 -r0": what only the list asks for, and lets another file pass.
  std::string weak_options;
  LineStyle style;  ///< In which another line could stand beside it.
};

/// A line that is neither blank nor a comment nor an option.
struct ListLine {
  std::uint64_t number = 0;  ///< From 1.
  std::uint64_t begin = 0;   ///< Its offset in the list.
  std::uint64_t end = 0;     ///< Past its line end.
  bool is_ended = true;      ///< The last line may have no line end.
  std::optional<ListEntry> entry;
  /// Without an entry the line is malformed. Then:
  std::string_view fault;  ///< a likely cause, if there is one;
  bool is_cut = false;     ///< and whether it is the start of a line at which the writer was interrupted.
};

/// Takes a list in parts, in bounded memory. Its start tells whether lines end in NUL, LF or a lone CR.
class ListReader {
 public:
  static constexpr std::size_t kMaxLineBytes = 1 << 20;

  using OnLine = std::function<void(const ListLine&)>;

  /// What the user has `given` is binding, and stands in for what the list does not say.
  ListReader(std::string list_name, StatedParameters given, OnLine on_line);

  /// These throw InputError for a list in UTF-16.
  void feed(std::string_view part);
  void finish();
  /// Feeds a whole file, and finishes.
  void read(InputFile& list, const std::stop_token& stop);

  /// "\n", "\r\n", "\r" or NUL, as the list has them.
  [[nodiscard]] std::string line_end() const;
  [[nodiscard]] bool is_of_reference_program() const { return reference_options_.has_value(); }

 private:
  void take_start();
  void split_lines(std::string_view part);
  void end_line(bool is_ended);
  /// A line of the reference md6sum that starts with a dash. Returns whether it is well formed.
  bool take_option(std::string_view line);
  [[nodiscard]] std::optional<ListEntry> parse_entry(std::string_view line);
  [[nodiscard]] std::optional<ListEntry> parse_plain(std::string_view line);
  [[nodiscard]] std::optional<ListEntry> parse_tagged(std::string_view line) const;
  [[nodiscard]] std::optional<ListEntry> make_entry(std::string_view hex, std::string_view name,
                                                    StatedParameters stated) const;

  std::string list_name_;
  StatedParameters given_;
  OnLine on_line_;
  std::string start_;  ///< Gathered until the line end is known.
  std::optional<char> line_end_;
  bool has_crlf_ = false;
  std::string line_;
  std::uint64_t line_number_ = 0;
  std::uint64_t line_begin_ = 0;
  std::uint64_t offset_ = 0;
  /// As in coreutils, the first plain line tells whether one blank or two characters stand before a name.
  std::optional<bool> has_one_blank_;
  /// From its first option or date line on, a list is the reference md6sum's.
  std::optional<StatedParameters> reference_options_;
};

/// A list's name for messages.
std::string list_name(const std::filesystem::path& list);

}  // namespace tercet::md6
