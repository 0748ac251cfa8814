// Inside one file. MD6 is a Merkle tree, so a file's ordinary digest commits to each of its ranges.
//
// Where a call takes a trusted digest, d is that digest's length, and L, r and the key are the caller's: none is ever
// taken from a proof or a tree file. One that is changed, cut or lengthened throws InputError, and so does a file that
// needs the sequential mode, which happens only with L below 27.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "tercet/md6/hash.hpp"

namespace tercet::md6 {

inline constexpr std::uint64_t kMinGroupBytes = 2 << 10;
inline constexpr std::uint64_t kMaxGroupBytes = 32 << 20;
inline constexpr std::uint64_t kMaxTreeBytes = 1 << 30;
inline constexpr std::uint64_t kMaxRangeBytes = 1 << 30;
/// No proof is longer than its range by more than this.
inline constexpr std::uint64_t kMaxProofOverhead = 32 << 10;

struct ByteRange {
  std::uint64_t offset = 0;
  std::uint64_t length = 0;

  bool operator==(const ByteRange&) const = default;
};

/// hash_file(), which also saves a tree file: 128 bytes for each group of the file. `group_bytes` is 512 times a power
/// of 4; 0 means 512 KiB, or more for a file of over 1 TiB. Only a tree file or an empty file is ever replaced.
Digest write_tree(const std::filesystem::path& file, const std::filesystem::path& tree,
                  const Parameters& parameters = {}, const Execution& execution = {}, std::uint64_t group_bytes = 0);

enum class DamageKind : std::uint8_t {
  changed,     ///< Each of its groups differs somewhere.
  unreadable,  ///< The system failed to read some of each of its groups.
  missing,     ///< From the group in which the copy ends, to the end of the original.
  extra,       ///< Past the end of the original.
};

/// "changed", "unreadable", ...
std::string_view damage_name(DamageKind kind);

struct Damage {
  ByteRange range;
  DamageKind kind = DamageKind::changed;

  bool operator==(const Damage&) const = default;
};

/// The stretches, in order, outside which a file or disk equals the original that has this digest and tree file. There
/// is none exactly when it has that digest. The tree file is checked against the digest first.
std::vector<Damage> locate_damage(const std::filesystem::path& file, const std::filesystem::path& tree,
                                  const Digest& digest, const Parameters& parameters = {},
                                  const Execution& execution = {});

/// A proof, which holds the range's bytes, for anyone who has the file's digest. Without a tree file all of the file is
/// hashed; with one, only the groups that hold the range, and the last, are read, and they must match it.
std::string prove_range(const std::filesystem::path& file, ByteRange range, const std::filesystem::path& tree = {},
                        const Parameters& parameters = {}, const Execution& execution = {});

/// The bytes of the range, as a part of `proof`, once all of it has been verified.
std::string_view verify_proof(std::string_view proof, const Digest& digest, ByteRange range,
                              const Parameters& parameters = {}, const Execution& execution = {});

}  // namespace tercet::md6
