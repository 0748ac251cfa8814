// The batch decoder: frames are the pool's pieces, and each worker writes its results straight to the caller's memory.
#include "tercet/ldpc/decoder.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <set>
#include <utility>

#include "ldpc/decoder/array_decoder.hpp"
#include "ldpc/options/decoder_options.hpp"
#include "runtime/clock.hpp"
#include "runtime/gpu.hpp"
#include "runtime/pool.hpp"

namespace tercet::ldpc {
namespace {

/// Decoding from host memory is bound by the bus (8.7 GB/s from pageable memory), however fast the GPU is.
constexpr double kHostBytesPerSecond = 8e9;
constexpr std::uint64_t kMostLlrsInAPiece = 1 << 24;

struct CallInHand {
  std::span<const float> llrs;
  DecodeOutput output;
};

template <class T>
std::span<T> frames_of(std::span<T> all, PieceRange frames, std::size_t per_frame) {
  return all.empty() ? all : all.subspan(frames.first * per_frame, frames.size() * per_frame);
}

[[noreturn]] void throw_nan_error(std::uint64_t index, std::size_t n) {
  throw InputError(fmt::format("LLR {} of frame {} is NaN (counting from 0)", index % n, index / n));
}

class DecodeWorker final : public Worker {
 public:
  DecodeWorker(const DecoderJob& job, std::unique_ptr<ArrayDecoder> decoder, const CallInHand& batch)
      : n_(job.graph.n()), arithmetic_(make_arithmetic(job.options)), decoder_(std::move(decoder)), batch_(batch) {}

  Grain begin(std::string_view /*task*/) override {
    const BatchSizes sizes = decoder_->batch_sizes();
    const std::uint64_t most = std::min<std::uint64_t>(std::max<std::uint64_t>(kMostLlrsInAPiece / n_, 64), sizes.most);
    return {.least = std::min<std::uint64_t>(sizes.least, most), .most = most};
  }

  Bytes run(PieceRange frames, const std::stop_token& stop) override {
    return decoder_->decode(arithmetic_, frames_of(batch_.llrs, frames, n_), output_of(frames), StopSignal(stop));
  }

  void run_on_device_memory(const std::stop_token& stop) {
    const std::uint64_t all = batch_.llrs.size() / n_;
    for (PieceRange frames{0, 0}; frames.end < all;) {
      frames = {frames.end, std::min(frames.end + decoder_->batch_sizes().most, all)};
      const std::optional<std::uint64_t> nan =
          decoder_->decode_cuda(arithmetic_, frames_of(batch_.llrs, frames, n_), output_of(frames), StopSignal(stop));
      if (nan) throw_nan_error(frames.first * n_ + *nan, n_);
      if (stop.stop_requested()) throw Cancelled();
    }
  }

 private:
  [[nodiscard]] DecodeOutput output_of(PieceRange frames) const {
    const DecodeOutput& output = batch_.output;
    return {.bits = frames_of(output.bits, frames, n_),
            .posteriors = frames_of(output.posteriors, frames, n_),
            .iterations = frames_of(output.iterations, frames, 1),
            .converged = frames_of(output.converged, frames, 1)};
  }

  std::size_t n_;
  Arithmetic arithmetic_;
  std::unique_ptr<ArrayDecoder> decoder_;
  const CallInHand& batch_;
};

}  // namespace

struct Decoder::State {
  Code code;
  DecoderOptions options;
  Execution execution;
  CallInHand batch;
  std::unique_ptr<WorkerPool> pool;
  std::map<std::string, std::unique_ptr<DecodeWorker>> cuda_workers;
  std::set<std::string> kernels_named;
  bool sign_checked = false;

  /// Checks the sizes, and returns the number of frames.
  std::size_t take(std::span<const float> llrs, const DecodeOutput& output) {
    const std::size_t frames = llrs.size() / code.n();
    if (llrs.size() % code.n() != 0) {
      throw UsageError(fmt::format("{} LLRs are not a whole number of frames of {}", llrs.size(), code.n()));
    }
    const auto check = [](std::string_view name, std::size_t size, std::size_t needed) {
      if (size == 0 || size == needed) return;
      throw UsageError(fmt::format("the output for {} has room for {} values, not {}", name, size, needed));
    };
    check("bits", output.bits.size(), llrs.size());
    check("posteriors", output.posteriors.size(), llrs.size());
    check("iterations", output.iterations.size(), frames);
    check("convergence", output.converged.size(), frames);
    batch = {llrs, output};
    return frames;
  }

  void check_values(std::span<const float> llrs) {
    unsigned has_nan = 0;  // With no early exit, so that the loop is vectorised.
    for (const float llr : llrs) has_nan |= std::isnan(llr) ? 1U : 0U;
    if (has_nan != 0) {
      throw_nan_error(std::ranges::find_if(llrs, [](float llr) { return std::isnan(llr); }) - llrs.begin(), code.n());
    }
    if (!std::exchange(sign_checked, true) && std::ranges::none_of(llrs, [](float llr) { return llr < 0; })) {
      execution.say(Severity::warning,
                    "no LLR is negative, so every bit decodes as 0: are these bits or probabilities rather than LLRs?");
    }
  }

  void warn_of_clipping(const Arithmetic& arithmetic) const {
    const float largest = arithmetic.llr_limit / arithmetic.llr_scale;
    const std::span<const float> sample = batch.llrs.first(std::min<std::size_t>(batch.llrs.size(), 1 << 20));
    const auto finite = std::ranges::count_if(sample, [](float llr) { return std::isfinite(llr); });
    const auto clipped = finite - std::ranges::count_if(sample, [&](float llr) { return std::abs(llr) <= largest; });
    if (4 * clipped <= 3 * finite) return;
    execution.say(Severity::warning, fmt::format("{}% of the LLRs are clipped to {:g}: lower llr-scale, or use f32",
                                                 100 * clipped / finite, largest));
  }

  /// The first batch chooses the devices, which then stay, and with them the bits that given LLRs decode to.
  void start_pool(std::size_t frames) {
    Workload workload = forecast(code, options, static_cast<double>(frames));
    workload.gpu_seconds += static_cast<double>(batch.llrs.size_bytes()) / kHostBytesPerSecond;
    const auto job = make_decoder_job(code, resolve_options(code, options, runs_on_gpu(options, execution, workload)));
    const WorkerFactory make_workers = [this, job, frames](const Device& device, int threads) {
      Workers workers;
      for (auto& decoder : make_array_decoders(job, device, threads, static_cast<double>(frames))) {
        workers.push_back(std::make_unique<DecodeWorker>(*job, std::move(decoder), batch));
      }
      return workers;
    };
    pool = std::make_unique<WorkerPool>(execution,
                                        PoolPlan{.make_workers = make_workers, .workload = workload, .remote = {}});
    execution.say(Severity::detail, describe(job->options));
    if (job->options.precision == Precision::i8) warn_of_clipping(make_arithmetic(job->options));
  }
};

Decoder::Decoder(const Code& code, const DecoderOptions& options, const Execution& execution)
    : state_(new State{
          .code = code, .options = options, .execution = execution, .batch = {}, .pool = {}, .cuda_workers = {}}) {
  resolve_options(code, options, false);
  check_device_text(execution.device);
}

Decoder::~Decoder() = default;
Decoder::Decoder(Decoder&&) noexcept = default;
Decoder& Decoder::operator=(Decoder&&) noexcept = default;

const Code& Decoder::code() const { return state_->code; }

void Decoder::decode(std::span<const float> llrs, const DecodeOutput& output) {
  const std::size_t frames = state_->take(llrs, output);
  if (frames == 0) return;
  state_->check_values(llrs);
  if (!state_->pool) state_->start_pool(frames);
  const Stopwatch watch;
  const Outcome outcome = state_->pool->run("", {.first = 0, .end = frames}, [&](const PieceResult& result) {
    if (state_->kernels_named.emplace(result.bytes).second) {
      state_->execution.say(Severity::detail, fmt::format("{} runs the kernel \"{}\"", result.device, result.bytes));
    }
    state_->execution.report({.done = static_cast<double>(result.pieces.end),
                              .total = static_cast<double>(frames),
                              .unit = "frames",
                              .seconds = watch.seconds()});
    return true;
  });
  if (outcome == Outcome::cancelled) throw Cancelled();
}

void Decoder::decode_cuda(std::span<const float> llrs, const DecodeOutput& output) {
  if (state_->take(llrs, output) == 0) return;
  const Device device = cuda_device_holding(llrs.data());
  const std::string& wanted = state_->execution.device;
  if (wanted != "auto" && wanted != "all" && wanted != "cuda" && wanted.find(device.id) == std::string::npos) {
    throw UsageError(fmt::format("these LLRs are on {}, but the decoder was made for {}", device.id, wanted));
  }
  std::unique_ptr<DecodeWorker>& worker = state_->cuda_workers[device.id];
  if (!worker) {
    const auto job = make_decoder_job(state_->code, resolve_options(state_->code, state_->options, true));
    auto decoders = make_array_decoders(job, device, 1, std::numeric_limits<double>::infinity());
    worker = std::make_unique<DecodeWorker>(*job, std::move(decoders.front()), state_->batch);
  }
  worker->run_on_device_memory(state_->execution.stop);
}

}  // namespace tercet::ldpc
