// Takes the lines of a work folder through their stages, checkpoints and results.
#pragma once

#include <filesystem>

#include "mersenne/search/class_worker.hpp"
#include "tercet/mersenne.hpp"

namespace tercet::mersenne {

/// work(), with the back ends that this factory makes.
WorkSummary work_with(const std::filesystem::path& folder, const WorkOptions& options, const Execution& execution,
                      SearcherFactory make_searchers);

/// Throws FileError unless it is a folder.
void check_folder(const std::filesystem::path& folder);

}  // namespace tercet::mersenne
