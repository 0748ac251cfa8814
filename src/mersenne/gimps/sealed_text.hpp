// The frame of Tercet's own small state files: a line with the kind and version, the body, and a line with a CRC-32.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "tercet/device.hpp"

namespace tercet::mersenne {

/// Needs: every line of the body has its line end.
std::string seal_text(std::string_view heading, std::string_view body);

/// The lines of the body. Throws InputError if the heading or the checksum is wrong.
std::vector<std::string_view> unseal_text(std::string_view heading, std::string_view text);

/// Renames a damaged file to NAME.bad, or NAME.2.bad and so on, and warns.
void set_aside(const std::filesystem::path& file, std::string_view reason, const Execution& execution);

}  // namespace tercet::mersenne
