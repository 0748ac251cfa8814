// The forms in which frames pass between link, decoder and trial loop.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <limits>
#include <span>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

#include "runtime/clock.hpp"
#include "tercet/ldpc/link.hpp"

namespace tercet::ldpc {

/// Any range: neither end need be a multiple of anything.
struct FrameRange {
  std::uint64_t first = 0;
  std::uint32_t count = 0;
};

/// The frames that one call should get. Any count from 1 to `most` works.
struct BatchSizes {
  std::uint32_t least = 1;  ///< Fills the device once.
  std::uint32_t most = 1;
};

/// Says when a call's result is no longer wanted: after a request, or so many seconds from now. The call should then
/// return within about 100 ms, with any result.
class StopSignal {
 public:
  StopSignal() = default;
  explicit StopSignal(std::stop_token token, double seconds = kNever) : token_(std::move(token)), seconds_(seconds) {}

  [[nodiscard]] bool is_set() const {
    return token_.stop_requested() || (seconds_ != kNever && watch_.seconds() >= seconds_);
  }

  static constexpr double kNever = std::numeric_limits<double>::infinity();

 private:
  std::stop_token token_;
  double seconds_ = kNever;
  Stopwatch watch_;
};

/// On the host, frames are made in groups of this many, from each multiple of it: one vector of floats on the widest
/// target, and one 128-bit block of bytes, which is what a byte shuffle can deal out to any lanes.
inline constexpr std::uint32_t kGroupFrames = 16;
/// The columns, or samples, of a group that are worked on together: 4 KiB, which stays in the first-level cache.
inline constexpr std::uint32_t kChunkRows = 64;

/// One value for each frame of a group.
template <class T>
struct alignas(kGroupFrames * sizeof(T)) GroupRow : std::array<T, kGroupFrames> {};
using LlrRow = GroupRow<float>;

/// Takes a group's LLRs for some consecutive columns.
using LlrSink = std::function<void(std::uint32_t first_column, std::span<const LlrRow> llrs)>;

/// Where a host decoder gets its frames, in whichever of two layouts it likes. Frames are asked for in rising order.
/// A frame has an LLR for each column of the decoding graph: never NaN, and infinite for a known bit.
class FrameSource {
 public:
  virtual ~FrameSource() = default;

  /// One frame after another; valid until the next call. Needs: the frames are of one group.
  virtual std::span<const float> llrs(FrameRange frames) = 0;

  /// Side by side, every column once. Needs: frames.first starts a group, and the frames are of that group.
  virtual void side_by_side(FrameRange frames, const LlrSink& sink);
  /// Whether that is how it makes them, so that llrs() would cost more.
  [[nodiscard]] virtual bool makes_groups() const { return false; }
};

/// Adds up the time that another source takes.
class TimedSource final : public FrameSource {
 public:
  explicit TimedSource(FrameSource& source) : source_(source) {}

  [[nodiscard]] double seconds() const { return seconds_; }

  std::span<const float> llrs(FrameRange frames) override {
    const Stopwatch watch;
    const std::span<const float> made = source_.llrs(frames);
    seconds_ += watch.seconds();
    return made;
  }
  void side_by_side(FrameRange frames, const LlrSink& sink) override {
    const Stopwatch watch;
    source_.side_by_side(frames, sink);
    seconds_ += watch.seconds();
  }
  [[nodiscard]] bool makes_groups() const override { return source_.makes_groups(); }

 private:
  FrameSource& source_;
  double seconds_ = 0;
};

/// Bit l stands for SIMD lane l.
using LaneMask = std::uint64_t;

/// A frame's decisions, in one of two layouts; the other is empty.
struct Decisions {
  std::span<const std::uint8_t> bytes;  ///< 0 or 1 for each column.
  std::span<const LaneMask> masks;      ///< Bit `lane` of each column's mask.
  std::uint32_t lane = 0;

  /// Those of the first bits.size() columns.
  void copy_to(std::span<std::uint8_t> bits) const;
};

/// A frame with a wrong decision in one of LinkPlan::data_columns.
struct Failure {
  std::uint32_t offset = 0;  ///< From FrameRange::first.
  std::uint32_t bit_errors = 0;
  std::uint32_t converged = 0;  ///< 1 if its syndrome is zero, also without early stop.
};

/// What became of a range of simulated frames.
struct Tally {
  std::vector<std::uint64_t> iteration_histogram;  ///< options.iterations + 1 entries; they count decodings.
  std::vector<Failure> failures;                   ///< All of them, in any order.
  double decoder_seconds = 0;
  std::string decoder;  ///< The name of the one that ran.
  LinkCounts link;
};

}  // namespace tercet::ldpc
