// The keys of mfaktc.ini and mfakto.ini that are not tuning.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

#include "tercet/device.hpp"

namespace tercet::mersenne {

/// Not results.json.txt, from which AutoPrimeNet would send them as Mersenne results.
inline constexpr std::string_view kWagstaffResultsFileName = "wagstaff.json.txt";

enum class StopAfterFactor : std::uint8_t { never, after_stage, after_class };

/// The defaults are the values that mfaktc ships with.
struct Settings {
  std::string user;
  std::string computer;
  bool stages = false;  ///< On if the ini file lacks the key, as in mfaktc.
  StopAfterFactor stop_after_factor = StopAfterFactor::after_stage;
  bool checkpoints = true;
  int checkpoint_seconds = 30;
  bool merge_added_work = true;
  bool logging = false;
  bool legacy_results = false;
  bool legacy_timestamps = false;
  bool timestamp_on_same_line = false;
  int timestamp_seconds = 1;
  std::string work_file = "worktodo.txt";
  std::string results_file = "results.json.txt";
  std::string legacy_results_file = "results.txt";
  std::string log_file = "mfaktc.log";

  bool operator==(const Settings&) const = default;
};

/// The first line with a key counts. A value that cannot be used draws a warning, and leaves the default.
Settings parse_settings(std::string_view text, std::string_view name, const Execution& execution);

/// From `ini_file` if one is given, else the folder's mfaktc.ini, else its mfakto.ini, else the defaults.
Settings read_settings(const std::filesystem::path& folder, const std::filesystem::path& ini_file,
                       const Execution& execution);

}  // namespace tercet::mersenne
