// Frame error rates far below the reach of a simulation, for BPSK and QPSK on AWGN, with the user's own decoder.
//
// The FER is the sum of two parts. The *covered* part is of the failures that a mixture of shifted noise reaches well,
// and comes from importance sampling. The *remainder* comes from independent runs of multilevel splitting, which needs
// no list of sets. docs/ldpc-floors.md has the method, and what it cannot prove.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "tercet/ldpc/simulation.hpp"

namespace tercet::ldpc {

/// The most columns of a code.
inline constexpr std::uint32_t kMaxFloorLength = 1U << 17;
/// No upper limit is given from fewer runs of splitting.
inline constexpr std::uint64_t kLeastFloorRuns = 30;

/// A point ends at the first of these that it reaches. With none: an accuracy of 0.3, or else 1000 runs.
struct FloorStop {
  std::optional<double> accuracy;  ///< The interval is at most twice this share of the estimate wide.
  std::optional<double> seconds;
  std::optional<std::uint64_t> runs;  ///< Of splitting.
};

/// Those that SimulationOptions has too mean the same.
struct FloorOptions {
  DecoderOptions decoder;
  LinkOptions link;
  Axis axis = Axis::ebn0_db;
  std::vector<double> points;
  FloorStop stop;
  std::uint64_t seed = 1;
  bool zero_word = false;
  std::filesystem::path output;
  /// The frames of one run of splitting, 64 to 2^20. By default 1024 on a CPU and 16384 on a GPU, and fewer of a long
  /// code. A point that is carried on keeps its own.
  std::optional<std::uint32_t> population;
};

/// The failures that end with a wrong columns, which leave b checks odd. b = 0 is an undetected error. Detected ones of
/// over 40 columns are one class, with a = b = 0.
struct FloorClass {
  std::uint32_t a = 0;
  std::uint32_t b = 0;
  double share = 0;  ///< Of the FER.
};

struct FloorEstimate {
  double fer = 0;
  double fer_low = 0;              ///< With fer_high, a 95% interval.
  std::optional<double> fer_high;  ///< Absent if only "at least fer_low" is claimed.
  std::string doubt;               ///< Why it is absent.
  Estimate undetected;             ///< Without fer_high, its `high` is not claimed either; nor those of the next two.
  Estimate covered;
  Estimate remainder;
  std::vector<FloorClass> classes;  ///< By falling share.
};

/// Of independent values, none of them negative.
struct Moments {
  std::uint64_t count = 0;
  double sum = 0;
  double squares = 0;
  double largest = 0;

  bool operator==(const Moments&) const = default;
};

/// All that an estimate is made from.
struct FloorSums {
  struct OfClass {
    std::uint32_t a = 0;
    std::uint32_t b = 0;
    double covered = 0;
    double remainder = 0;

    bool operator==(const OfClass&) const = default;
  };

  Moments covered;  ///< These two have a value for each frame of importance sampling,
  Moments covered_undetected;
  Moments remainder;  ///< and these three for each run of splitting.
  Moments remainder_undetected;
  Moments covered_by_splitting;
  std::vector<OfClass> classes;  ///< By a, and then b.

  bool operator==(const FloorSums&) const = default;
};

/// A mean of the noise, in standard deviations towards the wrong bit, which is drawn with all its cyclic shifts.
struct FloorComponent {
  double share = 0;
  std::vector<std::uint32_t> columns;  ///< Rising.
  std::vector<float> means;

  bool operator==(const FloorComponent&) const = default;
};

enum class FloorEnding : std::uint8_t { running, accuracy, runs, seconds, interrupted };

struct FloorPoint {
  double value = 0;  ///< On the run's axis.
  double ebn0_db = 0;
  double esn0_db = 0;
  std::optional<double> llr_scale;  ///< i8: steps for one unit of LLR.

  std::uint32_t population = 0;
  std::vector<FloorComponent> mixture;
  double cut = 0;  ///< A failure is covered if its weight is at most this. 0 until the mixture is ready.
  FloorSums sums;
  std::optional<Replay> frame;  ///< One that failed, of a leading class.

  FloorEnding ended_by = FloorEnding::running;
  std::uint64_t decodings = 0;  ///< With those that made the mixture.
  double seconds = 0;
  std::string device;

  [[nodiscard]] FloorEstimate estimate() const;
};

/// What a floor file holds.
struct FloorResults {
  Conditions conditions;
  std::uint64_t seed = 1;
  std::vector<FloorPoint> points;

  /// Throws InputError for anything but a sound floor file.
  static FloorResults load(const std::filesystem::path& path);
  /// Replaces the file atomically.
  void save(const std::filesystem::path& path) const;
};

/// A point's estimate with all its conditions, as a line of the command's JSON or CSV. The classes are not in it.
std::vector<Field> record(const Conditions& conditions, std::uint64_t seed, const FloorPoint& point);

/// Called on the calling thread as a point goes on, with FloorEnding::running, and once more when it ends.
using FloorCallback = std::function<void(const Conditions&, const FloorPoint&)>;

/// Takes options.points in their order. Unless time ends a point, its result on one kind of device depends on neither
/// threads, ranks nor interruptions. "auto" is a GPU if there is one. A requested stop saves options.output and throws
/// Cancelled. Throws UsageError for other links than BPSK or QPSK on AWGN.
FloorResults estimate_floor(const Code& code, const FloorOptions& options, const Execution& execution = {},
                            const FloorCallback& on_point = {});

}  // namespace tercet::ldpc
