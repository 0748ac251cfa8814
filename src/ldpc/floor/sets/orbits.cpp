#include "ldpc/floor/sets/orbits.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cassert>

namespace tercet::ldpc {

std::uint32_t circulant_size_of(const Code& code) {
  const QuasiCyclic* blocks = code.quasi_cyclic();
  return blocks != nullptr ? blocks->z : 1;
}

std::vector<std::uint32_t> shift_set(std::span<const std::uint32_t> columns, std::uint32_t shift,
                                     std::uint32_t circulant_size) {
  if (circulant_size == 0) throw UsageError("the size of a circulant is at least 1");
  std::vector<std::uint32_t> shifted(columns.begin(), columns.end());
  for (std::uint32_t& column : shifted) {
    const std::uint32_t offset = column % circulant_size;
    column += static_cast<std::uint32_t>((std::uint64_t{offset} + shift) % circulant_size) - offset;
  }
  std::ranges::sort(shifted);
  return shifted;
}

std::vector<std::uint32_t> odd_checks(const Code& code, std::span<const std::uint32_t> columns) {
  std::vector<std::uint32_t> sorted(columns.begin(), columns.end());
  std::ranges::sort(sorted);
  if (const auto twice = std::ranges::adjacent_find(sorted); twice != sorted.end()) {
    throw UsageError(fmt::format("column {} is given twice", *twice));
  }
  std::vector<std::uint32_t> touched;
  for (const std::uint32_t column : sorted) {
    if (column >= code.n()) throw UsageError(fmt::format("column {} is past the last, {}", column, code.n() - 1));
    const auto checks = code.column(column);
    touched.insert(touched.end(), checks.begin(), checks.end());
  }
  std::ranges::sort(touched);
  std::vector<std::uint32_t> odd;
  for (const std::uint32_t check : touched) {
    if (!odd.empty() && odd.back() == check) {
      odd.pop_back();
    } else {
      odd.push_back(check);
    }
  }
  return odd;
}

// The least shift has a column at the start of the first block, so only those are tried. As many of them tie as there
// are shifts that map the set to itself.
SetOrbit orbit_of(std::span<const std::uint32_t> columns, std::uint32_t z) {
  assert(!columns.empty());
  const std::uint32_t first_block = std::ranges::min(columns) / z;
  std::vector<std::uint32_t> least;
  std::uint32_t ties = 1;
  for (const std::uint32_t column : columns) {
    if (column / z != first_block) continue;
    std::vector<std::uint32_t> shifted = shift_set(columns, z - column % z, z);
    if (least.empty() || shifted < least) {
      least = std::move(shifted);
      ties = 1;
    } else if (shifted == least) {
      ++ties;
    }
  }
  return {std::move(least), z / ties};
}

void ClassCounts::add(const SetOrbit& orbit, std::uint32_t odd) {
  SetClass& entry = classes_[{static_cast<std::uint32_t>(orbit.columns.size()), odd}];
  entry.count += orbit.shifts;
  ++entry.orbits;
  if (entry.listed.size() < max_listed_) entry.listed.push_back(orbit);
}

void ClassCounts::add(Unpacker& packed) {
  for (auto classes = packed.next<std::size_t>(); classes > 0; --classes) {
    const auto a = packed.next<std::uint32_t>();
    SetClass& entry = classes_[{a, packed.next<std::uint32_t>()}];
    entry.count += packed.next<std::uint64_t>();
    entry.orbits += packed.next<std::uint64_t>();
    for (auto listed = packed.next<std::size_t>(); listed > 0; --listed) {
      SetOrbit orbit;
      packed.read(orbit.columns);
      packed.read(orbit.shifts);
      if (entry.listed.size() < max_listed_) entry.listed.push_back(std::move(orbit));
    }
  }
}

Bytes ClassCounts::packed() const {
  Bytes bytes = pack(classes_.size());
  for (const auto& [key, entry] : classes_) {
    bytes += pack(key.first, key.second, entry.count, entry.orbits, entry.listed.size());
    for (const SetOrbit& orbit : entry.listed) bytes += pack(orbit.columns, orbit.shifts);
  }
  return bytes;
}

void ClassCounts::move_to(std::vector<SetClass>& classes, bool exhaustive) {
  for (auto& [key, entry] : classes_) {
    entry.a = key.first;
    entry.b = key.second;
    entry.exhaustive = exhaustive;
    std::ranges::sort(entry.listed);
    classes.push_back(std::move(entry));
  }
  classes_.clear();
}

}  // namespace tercet::ldpc
