// What a line of a checksum list names, and how it is written.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "tercet/md6/lists.hpp"

namespace tercet::md6 {

/// A file, or a message that the reference md6sum spells as an option.
struct Subject {
  enum class Kind : std::uint8_t {
    file,     ///< "-" is standard input.
    text,     ///< -Mtext
    pattern,  ///< -Bbytes or -bbits of the bytes 11 22 33 44 55 66 77 11 ...
  };
  Kind kind = Kind::file;
  std::string name;
  std::uint64_t pattern_bits = 0;
  bool may_be_file = false;  ///< A text or pattern in a list where it is not told from a file of that name.
};

/// The text or pattern that this name spells, if it does. A pattern has at most 2^40 bytes.
std::optional<Subject> spelled_subject(std::string_view name);

/// Needs: a text or a pattern.
Digest hash_spelled(const Subject& subject, const Parameters& parameters, const Execution& execution);

/// With its line end. A file whose name spells a message is written as ./NAME.
std::string checksum_line(const std::string& hex, const Subject& subject, const Parameters& parameters,
                          const LineStyle& style);

/// A name that stays on one line, as coreutils shows it in a check's result.
std::string shown_name(std::string_view name);

}  // namespace tercet::md6
