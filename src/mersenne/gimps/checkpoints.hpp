// Finds, writes and forgets the checkpoint files of a work folder.
#pragma once

#include <filesystem>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "mersenne/gimps/checkpoint_formats.hpp"

namespace tercet::mersenne {

/// Whether a name is of the kind that a checkpoint file of ours, mfaktc's or mfakto's has.
bool is_checkpoint_name(std::string_view name);

/// The names of the checkpoint files in a folder.
std::set<std::string> list_checkpoints(const std::filesystem::path& folder);

/// The exponent up to which an earlier run has reported this sweep, or 0. A damaged file is set aside.
std::uint64_t load_sweep_position(const std::filesystem::path& folder, const Sweep& sweep, const Execution& execution);
void save_sweep_position(const std::filesystem::path& folder, const SweepPosition& position);

/// The files of one stage of a work line.
class StageCheckpoint {
 public:
  /// `line` is what is left of the work line; the stage starts where it does.
  StageCheckpoint(std::filesystem::path folder, const Job& line, const Execution& execution);

  /// The state to carry on from, if one of the `listed` files is for a first stage that ends at `least_bit_hi` or
  /// later. Our own state comes first; another program's classes are taken over. Damaged files are set aside.
  std::optional<SearchState> load(const std::set<std::string>& listed, int least_bit_hi, std::optional<int> witnesses);

  /// Writes the state, then the line that AutoPrimeNet reads; the files that were taken over are then removed.
  void save(const SearchState& state);

  /// Forgets all that we searched, except for the factors.
  void rewind(SearchState& state);

  /// What to remove when the stage is finished.
  [[nodiscard]] const std::set<std::string>& files() const { return files_; }

 private:
  [[nodiscard]] std::vector<std::string> names_to_try(const std::set<std::string>& listed) const;
  [[nodiscard]] SearchState take_over(const ClassCheckpoint& checkpoint, std::optional<int> witnesses) const;

  std::filesystem::path folder_;
  Job line_;
  const Execution& execution_;
  std::set<std::string> files_;
};

}  // namespace tercet::mersenne
