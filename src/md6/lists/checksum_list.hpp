// Reads checksum lists: plain and tagged lines as coreutils has them, and the output of the reference md6sum.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "md6/lists/checksum_line.hpp"

namespace tercet::md6 {

/// Parameters as far as an option, a label or a line has stated them.
struct StatedParameters {
  std::optional<int> digest_bits;
  std::optional<int> levels;
  std::optional<int> rounds;
  std::optional<std::string> key;

  /// With defaults for the rest.
  [[nodiscard]] Parameters complete() const;
};

struct ListEntry {
  Subject subject;
  Parameters parameters;
  std::string hex;  ///< In lower case.
  /// Why it cannot be checked: its parameters contradict the user's, or it needs a key. Never holds a key.
  std::string conflict;
};

/// Takes a list in parts, in bounded memory. The first part tells whether lines end in NUL, LF or a lone CR.
class ListReader {
 public:
  static constexpr std::size_t kMaxLineBytes = 1 << 20;

  /// Gets each entry, and nothing for a malformed line. Lines count from 1.
  using OnLine = std::function<void(std::uint64_t line_number, std::optional<ListEntry> entry)>;

  /// What the user has `given` is binding, and stands in for what the list does not say.
  ListReader(std::string list_name, StatedParameters given, OnLine on_line);

  /// Throws InputError for a list in UTF-16.
  void feed(std::string_view part);
  void finish();

 private:
  void end_line();
  /// A line of the reference md6sum that starts with a dash. Returns whether it is well formed.
  bool take_option(std::string_view line);
  [[nodiscard]] std::optional<ListEntry> parse_entry(std::string_view line) const;
  [[nodiscard]] std::optional<ListEntry> parse_plain(std::string_view line) const;
  [[nodiscard]] std::optional<ListEntry> parse_tagged(std::string_view line) const;
  [[nodiscard]] std::optional<ListEntry> make_entry(std::string_view hex, std::string_view name,
                                                    StatedParameters stated) const;

  std::string list_name_;
  StatedParameters given_;
  OnLine on_line_;
  std::optional<char> line_end_;
  std::string line_;
  std::uint64_t line_number_ = 0;
  /// From its first option or date line on, a list is the reference md6sum's.
  std::optional<StatedParameters> reference_options_;
};

}  // namespace tercet::md6
