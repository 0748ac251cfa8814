// Whole-number rounding.
#pragma once

#include <cassert>
#include <type_traits>

namespace tercet {

/// The least n with n * unit >= count, without overflow. Needs: count >= 0, unit > 0.
template <class Count, class Unit>
constexpr std::common_type_t<Count, Unit> divide_up(Count count, Unit unit) {
  assert((count > 0 || count == 0) && unit > 0);
  return count / unit + (count % unit != 0 ? 1 : 0);
}

}  // namespace tercet
