#include "ldpc/sim/recheck.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <numeric>
#include <utility>

#include "ldpc/link/block_link.hpp"
#include "ldpc/link/reference_link.hpp"

namespace tercet::ldpc {
namespace {

constexpr std::size_t kRecheckedOfEachSort = 4;
constexpr double kShareForRechecks = 0.02;
/// Where rounding differs, a posterior below this may have either sign, and so may all of a frame that takes longer.
constexpr float kClearPosterior = 0.05F;
constexpr std::uint32_t kClearIterations = 25;

/// The last failures of the range, and its last frames that passed, as failures of no bits.
std::vector<Failure> sample_of(const Tally& tally, std::uint32_t frames) {
  std::vector<Failure> failures = tally.failures;
  std::ranges::sort(failures, std::greater{}, &Failure::offset);
  std::vector<Failure> sample;
  auto failure = failures.begin();
  for (std::uint32_t offset = frames; offset-- > 0 && sample.size() < kRecheckedOfEachSort;) {
    if (failure != failures.end() && failure->offset == offset) {
      ++failure;
    } else {
      sample.push_back({.offset = offset});
    }
  }
  failures.resize(std::min(failures.size(), kRecheckedOfEachSort));
  sample.insert(sample.end(), failures.begin(), failures.end());
  return sample;
}

/// The columns of a block whose errors count.
std::vector<std::uint32_t> counted_columns(const Experiment& experiment, std::uint32_t block) {
  const FramePlan* const plan = experiment.frame_plan();
  if (plan == nullptr) return experiment.link().data_columns;
  std::vector<std::uint32_t> columns(plan->layout.blocks[block].columns);
  std::iota(columns.begin(), columns.end(), plan->layout.first_column);
  return columns;
}

}  // namespace

void Rechecker::recheck(Trials& trials, const Point& point, FrameRange frames, const Tally& tally,
                        const StopSignal& stop) {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock) return;  // Another stream is at it.
  const std::uint32_t codewords = frames.count * experiment_.conditions().blocks;
  const bool has_passed = tally.failures.size() < codewords;
  const bool has_failed = !tally.failures.empty();
  const bool is_new = (has_passed && !records_[0].sampled) || (has_failed && !records_[1].sampled);
  if (!is_new && seconds_spent_ > kShareForRechecks * age_.seconds()) return;

  const Stopwatch watch;
  compare(trials, point, frames.first, sample_of(tally, codewords), stop);
  seconds_spent_ += watch.seconds();
  for (const Record& record : records_) record.frames.require_sound(*experiment_.job(), tally.decoder);
}

void Rechecker::compare(Trials& trials, const Point& point, std::uint64_t first, std::span<const Failure> sample,
                        const StopSignal& stop) {
  const DecoderJob& job = *experiment_.job();
  const std::uint32_t blocks = experiment_.conditions().blocks;
  const std::size_t n = job.graph.n();
  if (!host_) host_.emplace(job);
  const FramePlan* const plan = experiment_.frame_plan();
  std::vector<float> llrs;
  std::vector<std::uint8_t> sent;
  std::vector<float> frame_llrs;  // These two are of one frame, whose blocks often follow one another here.
  std::vector<std::uint8_t> frame_bits;
  for (std::uint64_t frame = UINT64_MAX; const Failure& codeword : sample) {
    if (std::exchange(frame, first + codeword.offset / blocks) != first + codeword.offset / blocks) {
      frame_llrs = trials.receive(point, {.first = frame, .count = 1});
      frame_bits = plan != nullptr ? reference_frame(*plan, point.channel, frame)
                                   : reference_codeword(experiment_.code(), experiment_.link(), point.channel, frame);
    }
    const std::size_t block = codeword.offset % blocks;
    std::copy_n(&frame_llrs[block * n], n, std::back_inserter(llrs));
    std::copy_n(&frame_bits[block * (frame_bits.size() / blocks)], n, std::back_inserter(sent));
  }
  if (std::ranges::any_of(llrs, [](float llr) { return std::isnan(llr); }))
    throw DeviceError("the LDPC link gives NaN");

  std::vector<std::uint8_t> bits(llrs.size());
  std::vector<float> posteriors(llrs.size());
  std::vector<std::uint32_t> iterations(sample.size());
  std::vector<std::uint8_t> converged(sample.size());
  const std::vector<bool> ended = host_->decode(
      point.arithmetic, {.frames = sample.size(), .floats = llrs, .output = {bits, posteriors, iterations, converged}},
      stop);
  if (stop.is_set()) return;

  for (std::size_t index = 0; index < sample.size(); ++index) {
    const Failure& counted = sample[index];
    Record& record = records_.at(counted.bit_errors != 0 ? 1 : 0);
    record.sampled = true;
    if (!ended[index]) continue;
    const std::vector<std::uint32_t> columns = counted_columns(experiment_, counted.offset % blocks);
    const auto decided = std::span(bits).subspan(index * n, n);
    const auto is_wrong = [&](std::uint32_t column) { return decided[column] != sent[index * n + column]; };
    const auto errors = static_cast<std::uint32_t>(std::ranges::count_if(columns, is_wrong));
    if (job.is_bit_exact() ? errors == counted.bit_errors : (errors != 0) == (counted.bit_errors != 0)) {
      ++record.frames.confirmed;
      continue;
    }
    const auto is_clear = [&](std::uint32_t column) {
      return std::abs(posteriors[index * n + column]) > kClearPosterior;
    };
    const auto is_clearly_wrong = [&](std::uint32_t column) { return is_wrong(column) && is_clear(column); };
    const bool is_certain = errors == 0
                                ? iterations[index] <= kClearIterations && std::ranges::all_of(columns, is_clear)
                                : std::ranges::any_of(columns, is_clearly_wrong);
    if (job.is_bit_exact() || is_certain) ++record.frames.contradicted;
  }
}

}  // namespace tercet::ldpc
