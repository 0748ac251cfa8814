// The public decoder: frames are the pool's pieces, and each worker writes its results straight to the caller's memory.
#include "tercet/ldpc/decoder.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <utility>

#include "ldpc/arrays/host_recheck.hpp"
#include "ldpc/decoder/device_decoder.hpp"
#include "ldpc/link/rate_matching.hpp"
#include "ldpc/options/decoder_options.hpp"
#include "runtime/background.hpp"
#include "runtime/pool.hpp"

namespace tercet::ldpc {
namespace {

/// A call of up to so many edge updates ends before other threads would be at work.
constexpr double kSmallCallUpdates = 1e6;
/// The LLRs of the first call that are looked at for a warning.
constexpr std::size_t kSampledLlrs = 1 << 20;

/// [H | I]: its codewords are the words of any syndrome, each followed by that syndrome.
Code with_syndrome_columns(const Code& code) {
  std::vector<std::uint32_t> starts{0};
  std::vector<std::uint32_t> columns;
  for (std::uint32_t row = 0; row < code.m(); ++row) {
    columns.insert(columns.end(), code.row(row).begin(), code.row(row).end());
    columns.push_back(code.n() + row);
    starts.push_back(static_cast<std::uint32_t>(columns.size()));
  }
  return Code::from_rows(code.n() + code.m(), std::move(starts), std::move(columns), code.name());
}

bool has_fast_halves(const Device& device) {
  return device.is_gpu && gpu::hardware_of(device, open_gpu(device).traits()).has_fast_halves();
}

struct MappedGraph {
  Code graph;
  std::shared_ptr<const FrameMap> map;
};

/// Says which NaN it is, or what else is wrong. `before` is the number of floats before those of the error.
[[noreturn]] void explain(const BadInput& error, const FrameArrays& arrays, std::size_t before) {
  if (error.nan_index == BadInput::kNoNan) throw UsageError("a syndrome holds a byte other than 0 or 1");
  // Workers overlap, so the first to meet one need not have met the first.
  const std::size_t index =
      arrays.in_cuda_memory
          ? before + error.nan_index
          : std::ranges::find_if(arrays.floats, [](float llr) { return std::isnan(llr); }) - arrays.floats.begin();
  const std::size_t length = arrays.floats.size() / arrays.frames;
  throw InputError(fmt::format("LLR {} of frame {} is NaN (counting from 0)", index % length, index / length));
}

class DecodeWorker final : public Worker {
 public:
  DecodeWorker(std::shared_ptr<ArrayDecoder> decoder, const Arithmetic& arithmetic, const FrameArrays& call,
               bool has_a_core)
      : decoder_(std::move(decoder)), arithmetic_(arithmetic), call_(call), has_a_core_(has_a_core) {}

  [[nodiscard]] bool keeps_a_core_busy() const override { return has_a_core_; }

  Grain begin(std::string_view /*task*/) override {
    const BatchSizes sizes = decoder_->batch_sizes(false);
    return {.least = sizes.least, .most = sizes.most};
  }

  Bytes run(PieceRange frames, const std::stop_token& stop) override {
    return decoder_->decode(arithmetic_, call_.part(frames.first, frames.size()), StopSignal(stop));
  }

 private:
  std::shared_ptr<ArrayDecoder> decoder_;
  const Arithmetic& arithmetic_;
  const FrameArrays& call_;
  bool has_a_core_;
};

/// One job on its devices. A small call runs on the calling thread, and any other in a pool.
class DecodePool {
 public:
  /// `first` is the device that small calls go to, if there is only one that the job starts on.
  DecodePool(const MappedGraph& mapped, const DecoderOptions& options, const Execution& execution,
             std::optional<Device> first, double expected_frames)
      : job_(make_decoder_job(mapped.graph, options)),
        map_(mapped.map),
        arithmetic_(make_arithmetic(options)),
        execution_(execution),
        first_(std::move(first)),
        expected_frames_(expected_frames) {
    execution.say(Severity::detail, describe(options));
    if (first_) {
      const StopScope scope(execution.stop);
      for (auto& decoder : decoders_on(*first_, thread_count(execution))) on_first_.push_back(std::move(decoder));
    }
  }

  [[nodiscard]] const DecoderOptions& options() const { return job_->options; }
  [[nodiscard]] const Arithmetic& arithmetic() const { return arithmetic_; }

  void decode(const FrameArrays& arrays) {
    if (!arrays.output.fixed_posteriors.empty() && options().precision != Precision::i8) {
      throw UsageError("posteriors are integers only in precision i8");
    }
    const StopScope scope(execution_.stop);
    const Stopwatch watch;
    std::size_t done = 0;
    const auto report = [&](std::size_t end, std::string_view device, std::string_view kernel) {
      done = end;
      if (!kernels_named_.contains(kernel)) {
        kernels_named_.emplace(kernel);
        execution_.say(Severity::detail, fmt::format("{} runs the kernel \"{}\"", device, kernel));
      }
      execution_.report({static_cast<double>(end), static_cast<double>(arrays.frames), "frames", watch.seconds()});
    };
    try {
      while (done < arrays.frames && (arrays.in_cuda_memory || is_small(arrays.frames))) {
        ArrayDecoder& decoder = *on_first_.front();
        const std::size_t count =
            std::min<std::size_t>(arrays.frames - done, decoder.batch_sizes(arrays.in_cuda_memory).most);
        const std::string& kernel = decoder.decode(arithmetic_, arrays.part(done, count), StopSignal(execution_.stop));
        if (execution_.stop.stop_requested()) throw Cancelled();
        report(done + count, first_->id, kernel);
      }
      if (done == arrays.frames) return;
      call_ = arrays;
      const Outcome outcome = pool().run("", {.first = done, .end = arrays.frames}, [&](const PieceResult& result) {
        report(result.pieces.end, result.device, result.bytes);
        return true;
      });
      if (outcome == Outcome::cancelled) throw Cancelled();
    } catch (const BadInput& error) {
      explain(error, arrays, done * map_->inputs);
    }
  }

 private:
  [[nodiscard]] ArrayDecoders decoders_on(const Device& device, int threads) const {
    ArrayDecoders decoders = make_array_decoders(job_, device, threads, expected_frames_, forced_kind(), map_);
    if (runs_kernels(device)) add_rechecks(decoders, job_, map_, device);
    return decoders;
  }

  [[nodiscard]] bool is_small(std::size_t frames) const {
    if (!first_) return false;
    if (runs_kernels(*first_)) return frames <= std::size_t{2} * on_first_.front()->batch_sizes(false).least;
    return frames == 1 ||
           static_cast<double>(frames) * job_->graph.edges() * job_->typical_iterations() <= kSmallCallUpdates;
  }

  WorkerPool& pool() {
    const auto make_workers = [this](const Device& device, int threads) {
      Workers workers;
      const auto add = [&](auto&& decoders) {
        const bool have_cores = std::ssize(decoders) <= threads;
        for (auto& decoder : decoders)
          workers.push_back(std::make_unique<DecodeWorker>(std::move(decoder), arithmetic_, call_, have_cores));
      };
      first_&& device.id == first_->id ? add(std::vector(on_first_)) : add(decoders_on(device, threads));
      return workers;
    };
    if (!pool_) pool_ = std::make_unique<WorkerPool>(execution_, PoolPlan{.make_workers = make_workers});
    return *pool_;
  }

  std::shared_ptr<const DecoderJob> job_;
  std::shared_ptr<const FrameMap> map_;
  Arithmetic arithmetic_;
  const Execution& execution_;
  std::optional<Device> first_;
  double expected_frames_;
  std::vector<std::shared_ptr<ArrayDecoder>> on_first_;
  std::set<std::string, std::less<>> kernels_named_;
  FrameArrays call_;
  std::unique_ptr<WorkerPool> pool_;  ///< Last, since its workers refer to the rest.
};

}  // namespace

struct Decoder::State {
  Code code;
  DecoderOptions options;
  Execution execution;
  DeviceChoice choice{execution.device};
  std::optional<LinkOptions> link;
  FrameLayout layout;
  std::optional<MappedGraph> plain;
  /// By whether it takes syndromes, and by the CUDA device that holds the arrays, if one does.
  std::map<std::pair<bool, std::string>, DecodePool> pools;
  bool input_checked = false;

  [[nodiscard]] MappedGraph map_graph(bool takes_syndromes) const {
    Code graph = code;
    FrameMap map(code.n());
    map.least_informed = std::max(code.n() - std::min(code.m(), code.n()), 1U);  // At most k, which takes long to find.
    if (link) {
      const RateMatcher matcher(code, *link);
      if (!takes_syndromes && !layout.codeword_input && !layout.codeword_output) graph = decoding_graph(code, matcher);
      map = FrameMap(code, matcher, layout, graph.n());
    }
    if (takes_syndromes) {
      graph = with_syndrome_columns(code);
      map.add_syndrome(code.m());
    }
    return {graph, std::make_shared<const FrameMap>(std::move(map))};
  }

  /// Counts the frames, and checks every size.
  void measure(FrameArrays& arrays) const {
    const FrameMap& map = *plain->map;
    const std::size_t values = arrays.floats.size() + arrays.bytes.size();
    arrays.frames = values / map.inputs;
    if (values % map.inputs != 0) {
      throw UsageError(fmt::format("{} LLRs are not a whole number of frames of {}", values, map.inputs));
    }
    const auto check = [&](std::string_view name, std::size_t size, std::size_t each) {
      if (size == 0 || size == arrays.frames * each) return;
      throw UsageError(fmt::format("the {} has room for {} values, not {}", name, size, arrays.frames * each));
    };
    check("array of syndromes", arrays.syndromes.size(), code.m());
    check("output for bits", arrays.output.bits.size(), map.bit_bytes());
    check("output for posteriors", arrays.output.posteriors.size(), map.outputs.size());
    check("output for fixed-point posteriors", arrays.output.fixed_posteriors.size(), map.outputs.size());
    check("output for iterations", arrays.output.iterations.size(), 1);
    check("output for convergence", arrays.output.converged.size(), 1);
  }

  /// The one place that chooses devices. "auto" starts on the CPU, and the pool adds a card when that pays.
  DecodePool& pool_for(const FrameArrays& arrays) {
    std::optional<Device> first;
    if (arrays.in_cuda_memory) {
      first = cuda_device_holding(arrays.floats.empty() ? static_cast<const void*>(arrays.bytes.data())
                                                        : arrays.floats.data());
      if (!choice.allows(*first)) {
        throw UsageError(
            fmt::format("these LLRs are on {}, but the decoder was made for {}", first->id, execution.device));
      }
    }
    const std::pair key(!arrays.syndromes.empty(), first ? first->id : "");
    if (const auto found = pools.find(key); found != pools.end()) return found->second;

    const std::vector<Device> named = first ? std::vector{*first} : choice.named_devices();
    if (named.size() == 1) first = named[0];
    if (named.empty() && options.layout == Layout::tuned) first = cpu_device();
    // i8 gives the same bits on every device, so a job that may move between them takes that.
    const bool in_halves =
        options.precision == Precision::fastest && !named.empty() && std::ranges::all_of(named, has_fast_halves);
    return pools
        .try_emplace(key, key.first ? map_graph(true) : *plain, resolve_options(code, options, in_halves), execution,
                     first, arrays.in_cuda_memory ? INFINITY : static_cast<double>(arrays.frames))
        .first->second;
  }

  template <class Value>
  void warn_of_input(std::span<const Value> values, const DecodePool& pool) const {
    values = values.first(std::min(values.size(), kSampledLlrs));
    const auto count = [&](const auto& test) { return std::ranges::count_if(values, test); };
    if (count([](float value) { return value < 0; }) == 0) {
      execution.say(Severity::warning, "no LLR is negative: are these bits or probabilities rather than LLRs?");
    }
    const double largest = pool.arithmetic().llr_limit / pool.arithmetic().llr_scale * layout.input_scale;
    const auto soft = count([](float value) { return value != 0 && std::isfinite(value); });
    const auto clipped = count([&](float value) { return std::abs(value) > largest && std::isfinite(value); });
    if (4 * clipped <= 3 * soft) return;
    execution.say(
        Severity::warning,
        fmt::format("{}% of the LLRs are clipped to {:g}, which makes them hard decisions: scale them to true "
                    "LLRs (input-scale), or use the rule nms in f32, which takes any scale",
                    100 * clipped / soft, largest));
  }

  void decode(FrameArrays arrays) {
    measure(arrays);
    if (arrays.frames == 0) return;
    DecodePool& pool = pool_for(arrays);
    pool.decode(arrays);
    if (arrays.in_cuda_memory || std::exchange(input_checked, true)) return;
    arrays.floats.empty() ? warn_of_input(arrays.bytes, pool) : warn_of_input(arrays.floats, pool);
  }
};

Decoder::Decoder(const Code& code, const DecoderOptions& options, const Execution& execution)
    : state_(new State{.code = code, .options = options, .execution = execution}) {
  resolve_options(code, options, false);
  state_->plain = state_->map_graph(false);
}

Decoder Decoder::for_link(const Code& code, const LinkOptions& link, const DecoderOptions& options,
                          const FrameLayout& layout, const Execution& execution) {
  if (!(layout.input_scale >= 1e-12 && layout.input_scale <= 1e12)) {
    throw UsageError(fmt::format("input-scale must be from 1e-12 to 1e12, not {}", layout.input_scale));
  }
  Decoder decoder(code, options, execution);
  decoder.state_->link = link;
  decoder.state_->layout = layout;
  decoder.state_->plain = decoder.state_->map_graph(false);
  return decoder;
}

Decoder::~Decoder() = default;
Decoder::Decoder(Decoder&&) noexcept = default;
Decoder& Decoder::operator=(Decoder&&) noexcept = default;

const Code& Decoder::code() const { return state_->code; }
std::uint32_t Decoder::input_length() const { return state_->plain->map->inputs; }
std::uint32_t Decoder::output_length() const { return state_->plain->map->outputs.size(); }

void Decoder::decode(std::span<const float> llrs, const DecodeOutput& output) {
  state_->decode({.floats = llrs, .output = output});
}

void Decoder::decode_cuda(std::span<const float> llrs, const DecodeOutput& output) {
  state_->decode({.floats = llrs, .output = output, .in_cuda_memory = true});
}

void Decoder::decode_frames(const DecodeInput& input, const DecodeOutput& output) {
  if (!input.llrs.empty() && !input.int8_llrs.empty())
    throw UsageError("give the LLRs as floats or as bytes, not both");
  state_->decode({0, input.llrs, input.int8_llrs, input.syndromes, output, input.in_cuda_memory});
}

}  // namespace tercet::ldpc
