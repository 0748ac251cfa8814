// A code as bytes, for the other ranks of a job.
#pragma once

#include <string>
#include <string_view>

#include "tercet/ldpc/code.hpp"

namespace tercet::ldpc {

// Name, family, H and punctured columns; all else follows from those. Not a stored format: both ends run the same
// program.
std::string serialize_code(const Code& code);
Code deserialize_code(std::string_view bytes);

}  // namespace tercet::ldpc
