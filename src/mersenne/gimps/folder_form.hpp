// Whether a folder's work is for Mersenne or for Wagstaff numbers. Its work lines do not say, so other files must.
#pragma once

#include <filesystem>

#include "mersenne/gimps/settings.hpp"
#include "tercet/mersenne.hpp"

namespace tercet::mersenne {

/// Throws InputError, naming the file that shows it, if the folder has been used for the other form.
void check_folder_form(const std::filesystem::path& folder, const Settings& settings, Form form);

}  // namespace tercet::mersenne
