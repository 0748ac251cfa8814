#include "ldpc/sim/recheck.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <iterator>
#include <numeric>

#include "ldpc/link/block_link.hpp"
#include "ldpc/link/reference_link.hpp"

namespace tercet::ldpc {
namespace {

constexpr std::size_t kRecheckedOfEachSort = 4;
constexpr double kShareForRechecks = 0.02;
/// The host gives a frame up after so many edge updates, some tens of milliseconds, and then knows nothing of it.
constexpr double kRecheckedUpdates = 5e6;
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

struct SentWord {
  std::vector<std::uint8_t> bits;
  std::vector<std::uint32_t> counted;  ///< The columns whose errors count.
};

SentWord sent_word(const Experiment& experiment, const ChannelPoint& point, std::uint64_t frame, std::uint32_t block) {
  const FramePlan* const plan = experiment.frame_plan();
  if (plan == nullptr) {
    return {reference_codeword(experiment.code(), experiment.link(), point, frame), experiment.link().data_columns};
  }
  const std::vector<std::uint8_t> places = reference_frame(*plan, point, frame);
  const auto own = std::span(places).subspan(std::size_t{block} * plan->stride, plan->stride);
  SentWord word{{own.begin(), own.end()}, std::vector<std::uint32_t>(plan->layout.blocks[block].columns)};
  std::iota(word.counted.begin(), word.counted.end(), plan->layout.first_column);
  return word;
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
  for (const Record& record : records_) {
    // A sound device whose rounding is not the host's is contradicted now and then, but never mostly.
    const std::uint64_t excused = experiment_.job()->is_bit_exact() ? 0 : std::max<std::uint64_t>(record.confirmed, 2);
    if (record.contradicted <= excused) continue;
    throw DeviceError(fmt::format("the LDPC kernel \"{}\" is wrong on {} of {} frames that the host decoded again",
                                  tally.decoder, record.contradicted, record.contradicted + record.confirmed));
  }
}

void Rechecker::compare(Trials& trials, const Point& point, std::uint64_t first, std::span<const Failure> sample,
                        const StopSignal& stop) {
  const DecoderJob& job = *experiment_.job();
  const std::uint32_t blocks = experiment_.conditions().blocks;
  const std::size_t n = job.graph.n();
  if (!host_) {
    auto on_host = std::make_shared<DecoderJob>(job);
    on_host->options.layout = Layout::tuned;
    host_ = std::move(make_array_decoders(on_host, cpu_device(), 1, 1, "").front());
  }
  std::vector<float> llrs;
  for (const Failure& frame : sample) {
    const std::vector<float> received = trials.receive(point, {.first = first + frame.offset / blocks, .count = 1});
    std::copy_n(&received[frame.offset % blocks * n], n, std::back_inserter(llrs));
  }
  if (std::ranges::any_of(llrs, [](float llr) { return std::isnan(llr); }))
    throw DeviceError("the LDPC link gives NaN");

  Arithmetic brief = point.arithmetic;
  const double affordable = std::max(kRecheckedUpdates / std::max(job.graph.edges(), 1U), 8.0);
  brief.iterations = static_cast<std::uint32_t>(std::min<double>(brief.iterations, affordable));
  std::vector<std::uint8_t> bits(llrs.size());
  std::vector<float> posteriors(llrs.size());
  std::vector<std::uint32_t> iterations(sample.size());
  std::vector<std::uint8_t> converged(sample.size());
  host_->decode(brief, {.frames = sample.size(), .floats = llrs, .output = {bits, posteriors, iterations, converged}},
                stop);
  if (stop.is_set()) return;

  for (std::size_t index = 0; index < sample.size(); ++index) {
    const Failure& counted = sample[index];
    Record& record = records_.at(counted.bit_errors != 0 ? 1 : 0);
    record.sampled = true;
    const bool ended =
        iterations[index] == point.arithmetic.iterations || (job.options.early_stop && converged[index] != 0);
    if (!ended) continue;
    const SentWord sent =
        sent_word(experiment_, point.channel, first + counted.offset / blocks, counted.offset % blocks);
    const auto decided = std::span(bits).subspan(index * n, n);
    const auto is_wrong = [&](std::uint32_t column) { return decided[column] != sent.bits[column]; };
    const auto errors = static_cast<std::uint32_t>(std::ranges::count_if(sent.counted, is_wrong));
    if (job.is_bit_exact() ? errors == counted.bit_errors : (errors != 0) == (counted.bit_errors != 0)) {
      ++record.confirmed;
      continue;
    }
    const auto is_clear = [&](std::uint32_t column) {
      return std::abs(posteriors[index * n + column]) > kClearPosterior;
    };
    const auto is_clearly_wrong = [&](std::uint32_t column) { return is_wrong(column) && is_clear(column); };
    const bool is_certain = errors == 0
                                ? iterations[index] <= kClearIterations && std::ranges::all_of(sent.counted, is_clear)
                                : std::ranges::any_of(sent.counted, is_clearly_wrong);
    if (job.is_bit_exact() || is_certain) ++record.contradicted;
  }
}

}  // namespace tercet::ldpc
