// Monte-Carlo error rates: random data, encoder, link, decoder and counting, all on the chosen devices.
//
// Data and noise are a function of seed, point and frame index, and a point always counts frames 0, 1, 2, ... up to
// its last. So on one kind of device the counts do not depend on threads, batches, ranks or interruptions.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "tercet/device.hpp"
#include "tercet/ldpc/code.hpp"
#include "tercet/ldpc/decoder.hpp"
#include "tercet/ldpc/link.hpp"

namespace tercet::ldpc {

/// What the value of a point is. BSC and BEC take a probability, the other channels a ratio in dB.
enum class Axis : std::uint8_t { ebn0_db, esn0_db, probability };

inline constexpr std::size_t kMaxPoints = 10000;

/// A point ends at the first of these limits that it reaches.
struct StopRule {
  std::uint64_t errors = 100;           ///< Frame errors; 0 for no such limit.
  std::optional<std::uint64_t> frames;  ///< By default 10^9, or with `seconds` no limit.
  std::optional<double> seconds;
  std::optional<double> min_fer;  ///< The sweep ends after a point whose FER is below this.
  std::optional<double> min_ber;  ///< The same for the BER.
};

struct SimulationOptions {
  DecoderOptions decoder;
  LinkOptions link;
  Axis axis = Axis::ebn0_db;
  std::vector<double> points;
  StopRule stop;
  std::uint64_t seed = 1;
  /// Send the all-zero word and need no encoder; only with BPSK or QPSK. A posterior of 0 then counts as an error.
  bool zero_word = false;
  /// A result file, saved as the run goes. If it exists its counts are carried on; if it was made under other
  /// conditions that is an InputError, and the file is left as it is.
  std::filesystem::path output;
};

/// Everything but the seed that decides the counts. Defaults are written out.
struct Conditions {
  std::string code;    ///< Its name, or the standard link's.
  std::string sha256;  ///< Of H.
  std::uint32_t n = 0;
  std::uint32_t info_bits = 0;  ///< K, or a standard link's payload.
  std::uint32_t sent_bits = 0;  ///< E, over all transmissions; under HARQ, of the first.
  DecoderOptions decoder;
  LinkOptions link;
  Axis axis = Axis::ebn0_db;
  bool zero_word = false;
  std::uint32_t blocks = 1;  ///< Codewords in a frame.

  [[nodiscard]] bool is_standard_link() const { return !link.standard.name.empty(); }
  [[nodiscard]] double rate() const { return static_cast<double>(info_bits) / sent_bits; }
  bool operator==(const Conditions&) const = default;
};

enum class Ending : std::uint8_t { running, errors, frames, seconds, interrupted, merged };

struct FailedFrame {
  std::uint64_t seed = 0;
  std::uint64_t index = 0;
  std::uint32_t bit_errors = 0;
  bool undetected = false;

  bool operator==(const FailedFrame&) const = default;
};

/// An estimate and its 95% confidence interval.
struct Estimate {
  double value = 0;
  double low = 0;
  double high = 0;
};

inline constexpr std::size_t kMaxLoggedFailures = 1000;

/// The counts at one point. Errors are counted on the K information bits.
struct PointResult {
  double value = 0;  ///< On the run's axis.
  std::optional<double> ebn0_db;
  std::optional<double> esn0_db;
  std::uint32_t info_bits = 0;

  std::uint64_t frames = 0;
  std::uint64_t frame_errors = 0;
  std::uint64_t undetected_errors = 0;  ///< Frame errors whose decisions satisfy every check, or pass the CRCs.
  std::uint64_t bit_errors = 0;
  double bit_errors_squared = 0;                   ///< The sum over frames of the square of their bit errors.
  std::vector<std::uint64_t> iteration_histogram;  ///< [i]: the decodings that took i iterations.
  std::vector<FailedFrame> failed_frames;          ///< The first kMaxLoggedFailures.

  std::optional<double> llr_scale;      ///< i8: steps for one unit of LLR.
  std::optional<double> clipped_share;  ///< i8: the share of received LLRs that were clipped, from a sample.

  Ending ended_by = Ending::running;
  double seconds = 0;                     ///< Wall time.
  std::optional<double> decoder_seconds;  ///< The decoder's part of it.
  std::string device;
  LinkCounts link{};  ///< Only for a standard link.

  /// With the Clopper-Pearson interval; without errors, `high` is the one-sided bound.
  [[nodiscard]] Estimate fer() const;
  /// The interval takes frames, not bits, as independent.
  [[nodiscard]] Estimate ber() const;
  /// For one decoding of one codeword.
  [[nodiscard]] double mean_iterations() const;

  // For a standard link.
  /// As fer(), after the transmission of this index, from 0.
  [[nodiscard]] Estimate fer_after(std::size_t transmission) const;
  [[nodiscard]] double mean_transmissions() const;
  /// The payload bits of the frames that are right and known to be, for each symbol sent.
  [[nodiscard]] double throughput(const Conditions& conditions) const;
};

/// A run, or the sum of several. It is what a result file holds.
struct Results {
  Conditions conditions;
  std::vector<std::uint64_t> seeds;  ///< More than one after a merge.
  std::vector<PointResult> points;

  /// Throws InputError for anything but a sound result file.
  static Results load(const std::filesystem::path& path);
  /// Replaces the file atomically.
  void save(const std::filesystem::path& path) const;
};

/// A named value; std::monostate where it does not apply.
struct Field {
  using Value = std::variant<std::monostate, bool, std::uint64_t, double, std::string, std::vector<std::uint64_t>>;

  std::string name;
  Value value;
};

/// A point with all its conditions, as one flat record: a line of the command's JSON or CSV. The names are the same,
/// in the same order, for every point of every run of a code. A standard link adds its own.
std::vector<Field> record(const Conditions& conditions, std::span<const std::uint64_t> seeds, const PointResult& point);

/// Called on the calling thread as a point's counts grow, with Ending::running, and once more when the point ends.
using PointCallback = std::function<void(const Conditions&, const PointResult&)>;

/// Simulates options.points in their order. A requested stop saves options.output and throws Cancelled.
Results simulate(const Code& code, const SimulationOptions& options, const Execution& execution = {},
                 const PointCallback& on_point = {});

struct Threshold {
  Estimate value;   ///< On the run's axis.
  Results results;  ///< The points that the search took.
};

/// Searches for the point at which the FER is `target_fer`, starting at options.points[0] if there is one.
/// options.stop.errors sets the precision.
Threshold find_threshold(const Code& code, const SimulationOptions& options, double target_fer,
                         const Execution& execution = {}, const PointCallback& on_point = {});

/// Adds up runs. Throws InputError unless their conditions are the same and their seeds all differ.
Results merge(std::span<const Results> runs);
/// Also saves the sum. A file that exists is replaced only if the sum holds all of its frames.
Results merge(std::span<const Results> runs, const std::filesystem::path& output);

/// One frame of a simulation, in full. The first four vectors have an entry for each column.
/// Of a standard link it is the first transmission before any outer decoder, with the blocks one after the other.
struct Replay {
  std::vector<std::uint8_t> codeword;
  std::vector<float> llrs;  ///< From the channel, before any quantising.
  std::vector<std::uint8_t> decisions;
  std::vector<float> posteriors;
  std::vector<std::uint32_t> wrong_columns;
  std::vector<std::uint32_t> unsatisfied_checks;
  std::uint32_t bit_errors = 0;  ///< Among the information bits.
  std::uint32_t iterations = 0;
  bool converged = false;
};

/// Runs frame `index` of options.points[0] again. Use the kind of device on which it failed.
Replay replay(const Code& code, const SimulationOptions& options, std::uint64_t index, const Execution& execution = {});

}  // namespace tercet::ldpc
