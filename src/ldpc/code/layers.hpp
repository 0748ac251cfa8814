// The order in which a layered decoder takes the rows of H, and which of them it may take together.
#pragma once

#include <cstdint>
#include <vector>

#include "tercet/ldpc/code.hpp"

namespace tercet::ldpc {

// An iteration is defined as taking `rows` one at a time. Layer l is rows[starts[l] .. starts[l + 1]); its rows share
// no column, so taking them together, or in any order, gives the same bits.
struct Layers {
  std::vector<std::uint32_t> rows;
  std::vector<std::uint32_t> starts{0};
};

// Rows in rising order. Where H is made of single circulants, a layer is a whole number of block rows.
Layers natural_layers(const Code& code);

// Independent rows together. A group is a block row of a quasi-cyclic H (z >= 16), or in a DVB code the 360 rows
// g, g + q, g + 2q, ... (q = m / 360). Groups come in rising order; one whose rows do share columns is cut into
// several consecutive layers. Any other H is coloured into few layers of about equal size.
Layers grouped_layers(const Code& code);

inline constexpr std::uint32_t kDvbGroup = 360;

// Whether H is built as DVB's codes are. With k = n - m and q = m / 360: if H[r][c] is set for c < k, so is
// H[(r + q) mod m][c'], c' being the next column (cyclically) of c's group of 360; and columns k.. are a staircase.
bool has_dvb_structure(const Code& code);

}  // namespace tercet::ldpc
