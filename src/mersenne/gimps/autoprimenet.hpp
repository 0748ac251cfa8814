// What can be seen of the set-up of AutoPrimeNet, the program that fetches a folder's work and sends its results.
#pragma once

#include <filesystem>
#include <optional>
#include <string_view>

#include "mersenne/gimps/settings.hpp"

namespace tercet::mersenne {

/// Where AutoPrimeNet lists the lines that it has sent.
inline constexpr std::string_view kSentFileName = "results_sent.txt";

/// The prime.ini, here or further up, that makes this folder AutoPrimeNet's.
std::optional<std::filesystem::path> find_autoprimenet(const std::filesystem::path& folder);

/// Warns if it would not send our results, or would register this machine under another program's name.
void check_autoprimenet(const std::filesystem::path& folder, const Settings& settings, const Execution& execution);

}  // namespace tercet::mersenne
