#include "ldpc/arrays/array_decoder.hpp"

#include <algorithm>
#include <cmath>

#include "ldpc/decoder/host_decoder.hpp"
#include "runtime/devices.hpp"

namespace tercet::ldpc {
namespace {

/// Each frame passes through the map just before the decoder needs it, and just after, while it is in the cache.
class HostArrayDecoder final : public ArrayDecoder, private FrameSource {
 public:
  HostArrayDecoder(HostDecoders decoders, std::shared_ptr<const FrameMap> map)
      : decoders_(std::move(decoders)), shared_map_(std::move(map)), map_(*shared_map_) {}

  [[nodiscard]] BatchSizes batch_sizes(bool /*in_cuda_memory*/) const override { return decoders_.batch_sizes(); }

  const std::string& decode(const Arithmetic& arithmetic, const FrameArrays& arrays, const StopSignal& stop) override {
    const DecodeOutput& output = arrays.output;
    arrays_ = arrays;
    llr_scale_ = arithmetic.llr_scale;
    is_informed_.resize(arrays.frames);
    return decoders_.decode(arithmetic,
                            {.frames = {.first = 0, .count = static_cast<std::uint32_t>(arrays.frames)},
                             .source = this,
                             .finish = [this](const FinishedFrame& done) { store(done); },
                             .wants_syndrome = !output.converged.empty(),
                             .wants_posteriors = !output.posteriors.empty() || !output.fixed_posteriors.empty(),
                             .stop = stop,
                             .int8_llrs = passes_bytes() ? arrays.bytes : std::span<const std::int8_t>(),
                             .int8_factor = map_.input_factor});
  }

 private:
  /// The decoder may then read the caller's bytes, and never call llrs().
  [[nodiscard]] bool passes_bytes() const { return !arrays_.bytes.empty() && map_.keeps_columns(); }

  [[nodiscard]] bool is_informed(std::size_t frame) const {
    if (!passes_bytes()) return is_informed_[frame] != 0;
    constexpr std::size_t kRun = 64;  // A loop of a fixed length is vectorised.
    const std::span<const std::int8_t> bytes = arrays_.bytes.subspan(frame * map_.inputs, map_.inputs);
    std::size_t zeros = std::ranges::count(bytes.last(bytes.size() % kRun), 0);
    for (std::size_t first = 0; first + kRun <= bytes.size(); first += kRun) {
      std::uint8_t in_run = 0;
      for (std::size_t i = 0; i < kRun; ++i) in_run += bytes[first + i] == 0 ? 1 : 0;
      zeros += in_run;
    }
    return bytes.size() - zeros >= map_.least_informed;
  }

  std::span<const float> llrs(FrameRange frames) override {
    const std::size_t n = map_.columns;
    const bool passes = map_.passes_floats() && !arrays_.floats.empty();
    const std::span<const float> made =
        passes ? arrays_.floats.subspan(frames.first * n, frames.count * n) : gather(frames);
    if (passes_bytes() || (arrays_.floats.empty() && arrays_.output.converged.empty())) return made;
    for (std::size_t index = 0; index < frames.count; ++index) {
      const LlrCensus census = survey_llrs(made.subspan(index * n, n));
      if (census.has_nan) {
        throw BadInput(std::ranges::find_if(arrays_.floats, [](float llr) { return std::isnan(llr); }) -
                       arrays_.floats.begin());
      }
      is_informed_[frames.first + index] = census.not_zero >= map_.least_informed ? 1 : 0;
    }
    return made;
  }

  std::span<const float> gather(FrameRange frames) {
    const std::size_t n = map_.columns;
    while (gathered_.size() < frames.count * n) {  // What no input changes is written once.
      gathered_.resize(gathered_.size() + n);
      for (const std::uint32_t column : map_.known_columns) gathered_[gathered_.size() - n + column] = INFINITY;
    }
    for (std::size_t frame = frames.first, start = 0; start < frames.count * n; ++frame, start += n) {
      if (arrays_.floats.empty()) {
        gather_llrs(map_, &arrays_.bytes[frame * map_.inputs], &gathered_[start]);
      } else {
        gather_llrs(map_, &arrays_.floats[frame * map_.inputs], &gathered_[start]);
      }
      for (std::size_t column = start + n - map_.syndrome_bits; const std::uint8_t bit : syndrome_of(frame)) {
        if (bit > 1) throw BadInput(BadInput::kNoNan);
        gathered_[column++] = bit != 0 ? -INFINITY : INFINITY;
      }
    }
    return std::span(gathered_).first(frames.count * n);
  }

  [[nodiscard]] std::span<const std::uint8_t> syndrome_of(std::size_t frame) const {
    return arrays_.syndromes.subspan(frame * map_.syndrome_bits, map_.syndrome_bits);
  }

  std::span<const std::uint8_t> as_bytes(const Decisions& decisions) {
    if (!decisions.bytes.empty()) return decisions.bytes;
    decisions_.resize(map_.decided_columns());
    decisions.copy_to(decisions_);
    return decisions_;
  }

  void store_bits(const Decisions& decisions, std::span<std::uint8_t> to) {
    const Selection& outputs = map_.outputs;
    if (!map_.packed)
      return outputs.is_prefix() ? decisions.copy_to(to) : outputs.pick(as_bytes(decisions).data(), to.data());
    if (outputs.is_prefix()) return pack_bits(as_bytes(decisions).first(outputs.size()), to.data());
    picked_.resize(outputs.size());
    outputs.pick(as_bytes(decisions).data(), picked_.data());
    pack_bits(picked_, to.data());
  }

  void store(const FinishedFrame& done) {
    const DecodeOutput& output = arrays_.output;
    if (!output.bits.empty())
      store_bits(done.decisions, output.bits.subspan(done.frame * map_.bit_bytes(), map_.bit_bytes()));
    const std::size_t first = done.frame * map_.outputs.size();
    if (!output.posteriors.empty()) {
      std::ranges::transform(map_.outputs.sources(), &output.posteriors[first],
                             [&](std::uint32_t column) { return map_.posterior_sign * done.posteriors[column] + 0; });
    }
    if (!output.fixed_posteriors.empty()) {
      std::ranges::transform(map_.outputs.sources(), &output.fixed_posteriors[first], [&](std::uint32_t column) {
        return static_cast<std::int8_t>(std::lrint(done.posteriors[column] * llr_scale_));
      });
    }
    if (!output.iterations.empty()) output.iterations[done.frame] = done.iterations;
    if (output.converged.empty()) return;
    // A check's largest message can cancel even a known bit, and so change the syndrome that is met.
    const bool meets_syndrome =
        map_.syndrome_bits == 0 ||
        std::ranges::equal(as_bytes(done.decisions).last(map_.syndrome_bits), syndrome_of(done.frame));
    output.converged[done.frame] = done.converged && meets_syndrome && is_informed(done.frame) ? 1 : 0;
  }

  HostDecoders decoders_;
  std::shared_ptr<const FrameMap> shared_map_;
  const FrameMap& map_;
  FrameArrays arrays_;
  float llr_scale_ = 1;
  std::vector<float> gathered_;
  std::vector<std::uint8_t> is_informed_;
  std::vector<std::uint8_t> decisions_;
  std::vector<std::uint8_t> picked_;
};

}  // namespace

FrameArrays FrameArrays::part(std::size_t first, std::size_t count) const {
  const auto cut = [&](auto all) { return all.subspan(all.size() / frames * first, all.size() / frames * count); };
  return {.frames = count,
          .floats = cut(floats),
          .bytes = cut(bytes),
          .syndromes = cut(syndromes),
          .output = {cut(output.bits), cut(output.posteriors), cut(output.iterations), cut(output.converged),
                     cut(output.fixed_posteriors)},
          .in_cuda_memory = in_cuda_memory};
}

ArrayDecoders make_array_decoders(const std::shared_ptr<const DecoderJob>& job, const Device& device, int threads,
                                  double expected_frames, const std::string& kind,
                                  std::shared_ptr<const FrameMap> map) {
  if (!map) map = std::make_shared<const FrameMap>(job->graph.n());
  if (runs_kernels(device)) return make_device_array_decoders(job, device, threads, expected_frames, kind, map);
  ArrayDecoders made;
  for (HostDecoders& decoders : HostDecoders::make(job, device, threads, sizeof(LlrRow) * map->columns, kind)) {
    made.push_back(std::make_unique<HostArrayDecoder>(std::move(decoders), map));
  }
  return made;
}

}  // namespace tercet::ldpc
