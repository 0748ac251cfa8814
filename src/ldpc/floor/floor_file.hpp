// The floor file: one JSON object, with a line for each point. It holds the sums, the mixture that goes on adding to
// them, and a failed frame. The estimates are there for other readers.
#pragma once

#include "ldpc/sim/result_output.hpp"
#include "runtime/clock.hpp"
#include "tercet/ldpc/floor.hpp"

namespace tercet::ldpc {

inline constexpr std::size_t kMaxFloorPoints = 200;
inline constexpr std::uint32_t kLeastPopulation = 64;

/// Its values of noise have indices of 30 bits.
inline std::uint32_t most_population(std::uint32_t n) { return std::min(1U << 20, (1U << 28) / n); }

/// The options that the two share, for callers that read them from the option table.
FloorOptions floor_options_of(const SimulationOptions& options);

/// Whether JSON text means to be a floor file, and not a result file.
bool is_floor_text(std::string_view text);
std::string format_floor(const FloorResults& results);
/// Throws InputError, which starts with `name`.
FloorResults parse_floor(std::string_view text, std::string_view name);

/// The file that a run holds as its output. With an empty path it does nothing.
class FloorOutput {
 public:
  explicit FloorOutput(const std::filesystem::path& path);

  [[nodiscard]] std::string name() const { return file_ ? file_->name() : ""; }
  /// What it holds already. Throws InputError if that is neither nothing nor a floor.
  [[nodiscard]] std::optional<FloorResults> saved() const;
  void save(const FloorResults& results);
  /// For at most 5% of the time, and never into a pipe, which is written once.
  void save_if_due(const FloorResults& results);

 private:
  std::optional<ResultOutput> file_;
  Stopwatch since_save_;
  double save_interval_ = 0;
};

}  // namespace tercet::ldpc
