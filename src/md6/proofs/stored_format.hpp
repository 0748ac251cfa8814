// What tree files and proofs have in common: big-endian words, of which the first three are a mark, the format's
// version, and MD6's word V with z = p = 0. docs/md6-archives.md has both layouts.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "md6/tree/config.hpp"

namespace tercet::md6 {

struct StoredFormat {
  std::string_view mark;  ///< Eight bytes.
  std::string_view noun;
};

inline constexpr StoredFormat kTreeFormat{"MD6-TREE", "tree file"};
inline constexpr StoredFormat kProofFormat{"MD6PROOF", "proof"};

void append_word(std::string& bytes, std::uint64_t word);
std::string stored_header(const StoredFormat& format, const Config& config);

/// Takes untrusted bytes from the front. Every fault throws InputError.
class StoredReader {
 public:
  /// Reads the header. Its V is only compared with the caller's, for a better message than a wrong root would give.
  StoredReader(std::string_view bytes, const StoredFormat& format, const Config& config);

  std::string_view take(std::uint64_t byte_count);
  std::uint64_t take_word();
  /// The length of a message whose hash is a tree up to its root.
  std::uint64_t take_message_bytes();
  void require_end() const;

  /// "the proof " + what
  [[noreturn]] void refuse(std::string_view what) const;

 private:
  std::string_view rest_;
  const StoredFormat& format_;
  const Config& config_;
};

}  // namespace tercet::md6
