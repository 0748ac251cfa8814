// Sets up to cyclic shifts, and their counts by class.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <utility>
#include <vector>

#include "runtime/bytes.hpp"
#include "tercet/ldpc/sets.hpp"

namespace tercet::ldpc {

/// The size of H's circulants, or 1.
std::uint32_t circulant_size_of(const Code& code);

/// The orbit of some columns, in any order but at least one, under shifts within blocks of z.
SetOrbit orbit_of(std::span<const std::uint32_t> columns, std::uint32_t z);

/// Counts orbits, and lists the first few of each class.
class ClassCounts {
 public:
  explicit ClassCounts(std::uint64_t max_listed) : max_listed_(max_listed) {}

  void add(const SetOrbit& orbit, std::uint32_t odd);
  /// Adds what another's packed() gave.
  void add(Unpacker& packed);
  [[nodiscard]] Bytes packed() const;

  /// Moves the classes to the end of a list.
  void move_to(std::vector<SetClass>& classes, bool exhaustive);

 private:
  std::uint64_t max_listed_;
  std::map<std::pair<std::uint32_t, std::uint32_t>, SetClass> classes_;  // by a and b
};

}  // namespace tercet::ldpc
