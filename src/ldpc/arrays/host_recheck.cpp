#include "ldpc/arrays/host_recheck.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <mutex>
#include <optional>

#include "runtime/devices.hpp"
#include "runtime/gpu.hpp"

namespace tercet::ldpc {
namespace {

constexpr double kRecheckedUpdates = 5e6;
constexpr std::size_t kRecheckedOfBatch = 4;
constexpr std::size_t kMuchLarger = 16;
/// A caller's frames may all be alike, so rounding must not be able to turn a decision that counts.
constexpr float kFirmPosterior = 1;
constexpr std::uint32_t kFirmIterations = 12;

/// A copy in the host's memory.
class CopiedArrays {
 public:
  CopiedArrays(const FrameArrays& from, const Device& device) {
    const std::unique_ptr<Stream> stream = from.in_cuda_memory ? open_gpu(device).make_stream() : nullptr;
    const auto copy = [&]<class T>(std::span<T> values) {
      const auto kept = std::make_shared<std::vector<std::remove_const_t<T>>>(values.size());
      memory_.push_back(kept);
      if (!stream) {
        std::ranges::copy(values, kept->begin());
      } else if (const std::size_t bytes = values.size_bytes(); bytes != 0) {
        stream->download(kept->data(), open_gpu(device).borrow(values.data(), bytes), 0, bytes);
        stream->wait();
      }
      return std::span(*kept);
    };
    const DecodeOutput& output = from.output;
    arrays_ = {.frames = from.frames,
               .floats = copy(from.floats),
               .bytes = copy(from.bytes),
               .syndromes = copy(from.syndromes),
               .output = {copy(output.bits), copy(output.posteriors), copy(output.iterations), copy(output.converged),
                          copy(output.fixed_posteriors)}};
  }

  [[nodiscard]] const FrameArrays& arrays() const { return arrays_; }

 private:
  std::vector<std::shared_ptr<void>> memory_;
  FrameArrays arrays_;
};

bool overwrites_its_input(const FrameArrays& arrays) {
  const auto input = arrays.floats.empty() ? std::as_bytes(arrays.bytes) : std::as_bytes(arrays.floats);
  const auto overlaps = [&](auto values) {
    const auto output = std::as_bytes(values);
    return std::less()(output.data(), std::to_address(input.end())) &&
           std::less()(input.data(), std::to_address(output.end()));
  };
  return overlaps(arrays.output.bits) || overlaps(arrays.output.posteriors) || overlaps(arrays.output.fixed_posteriors);
}

/// OpenCL may take subnormal floats for 0, and the differences of values as small as these can be subnormal.
bool has_tiny_values(std::span<const float> values, float factor) {
  return std::ranges::any_of(values, [&](float value) { return value != 0 && std::abs(value * factor) < 1e-30F; });
}

/// In every array that it has.
bool equals_the_hosts(const DecodeOutput& given, const DecodeOutput& host) {
  const auto same = [&](auto array) { return (given.*array).empty() || std::ranges::equal(given.*array, host.*array); };
  return same(&DecodeOutput::bits) && same(&DecodeOutput::posteriors) && same(&DecodeOutput::iterations) &&
         same(&DecodeOutput::converged) && same(&DecodeOutput::fixed_posteriors);
}

/// Of one frame.
bool has_the_firm_decisions(const DecodeOutput& given, const DecodeOutput& host, const FrameMap& map) {
  std::vector<std::uint8_t> bits(given.bits.begin(), given.bits.end());
  if (map.packed && !bits.empty()) {
    bits.resize(map.outputs.size());
    unpack_bits(given.bits.data(), bits);
  }
  for (std::size_t index = 0; index < host.posteriors.size(); ++index) {
    const float wanted = host.posteriors[index];
    if (std::abs(wanted) <= kFirmPosterior) continue;
    if (!bits.empty() && bits[index] != (wanted * map.posterior_sign < 0 ? 1 : 0)) return false;
    if (!given.posteriors.empty() && !(given.posteriors[index] * wanted > 0)) return false;
  }
  return true;
}

/// One device's. Its streams wait for a verdict, so that none delivers a batch meanwhile.
class BatchRechecker {
 public:
  BatchRechecker(std::shared_ptr<const DecoderJob> job, std::shared_ptr<const FrameMap> map, Device device)
      : job_(std::move(job)), map_(std::move(map)), device_(std::move(device)) {}

  void recheck(const Arithmetic& arithmetic, const FrameArrays& batch, const std::string& kernel,
               const StopSignal& stop) {
    const std::scoped_lock lock(mutex_);
    Record& record = records_[kernel];
    if (batch.frames >= kMuchLarger * record.checked_batch && !overwrites_its_input(batch) && !stop.is_set()) {
      const std::uint64_t contradicted = record.frames.contradicted;
      const std::size_t count = std::min(batch.frames, kRecheckedOfBatch);
      compare(arithmetic, CopiedArrays(batch.part(batch.frames - count, count), device_).arrays(), record.frames, stop);
      record.checked_batch = record.frames.contradicted == contradicted && !stop.is_set() ? batch.frames : 0;
    }
    record.frames.require_sound(*job_, kernel);
  }

 private:
  struct Record {
    RecheckedFrames frames;
    std::size_t checked_batch = 0;  ///< 0 after a contradiction, so that the next batch is checked too.
  };

  void compare(const Arithmetic& arithmetic, const FrameArrays& given, RecheckedFrames& counts,
               const StopSignal& stop) {
    std::vector<std::uint8_t> bits(given.output.bits.size());
    std::vector<float> posteriors(given.frames * map_->outputs.size());
    std::vector<std::uint32_t> iterations(given.frames);
    std::vector<std::uint8_t> converged(given.frames);
    std::vector<std::int8_t> integers(given.output.fixed_posteriors.size());
    FrameArrays again = given;
    again.output = {bits, posteriors, iterations, converged, integers};
    if (!host_) host_.emplace(*job_, map_);
    const std::vector<bool> ended = host_->decode(arithmetic, again, stop);

    const bool is_exact = job_->is_bit_exact();
    for (std::size_t frame = 0; frame < given.frames; ++frame) {
      if (!ended[frame] || (!is_exact && (converged[frame] == 0 || iterations[frame] > kFirmIterations))) continue;
      const DecodeOutput device = given.part(frame, 1).output;
      const DecodeOutput host = again.part(frame, 1).output;
      if (has_tiny_values(given.part(frame, 1).floats, map_->input_factor) || has_tiny_values(host.posteriors, 1))
        continue;
      const bool agrees = is_exact ? equals_the_hosts(device, host) : has_the_firm_decisions(device, host, *map_);
      ++(agrees ? counts.confirmed : counts.contradicted);
    }
  }

  std::shared_ptr<const DecoderJob> job_;
  std::shared_ptr<const FrameMap> map_;
  Device device_;
  std::mutex mutex_;
  std::optional<HostRecheck> host_;
  std::map<std::string, Record> records_;  ///< By kernel.
};

class RecheckedDecoder final : public ArrayDecoder {
 public:
  RecheckedDecoder(std::unique_ptr<ArrayDecoder> decoder, std::shared_ptr<BatchRechecker> rechecker)
      : decoder_(std::move(decoder)), rechecker_(std::move(rechecker)) {}

  [[nodiscard]] BatchSizes batch_sizes(bool in_cuda_memory) const override {
    return decoder_->batch_sizes(in_cuda_memory);
  }

  const std::string& decode(const Arithmetic& arithmetic, const FrameArrays& arrays, const StopSignal& stop) override {
    const std::string& kernel = decoder_->decode(arithmetic, arrays, stop);
    rechecker_->recheck(arithmetic, arrays, kernel, stop);
    return kernel;
  }

 private:
  std::unique_ptr<ArrayDecoder> decoder_;
  std::shared_ptr<BatchRechecker> rechecker_;
};

}  // namespace

HostRecheck::HostRecheck(const DecoderJob& job, std::shared_ptr<const FrameMap> map) {
  auto on_host = std::make_shared<DecoderJob>(job);
  on_host->options.layout = Layout::tuned;
  job_ = std::move(on_host);
  decoder_ = std::move(make_array_decoders(job_, cpu_device(), 1, 1, "", std::move(map)).front());
}

std::vector<bool> HostRecheck::decode(const Arithmetic& arithmetic, const FrameArrays& arrays, const StopSignal& stop) {
  Arithmetic brief = arithmetic;
  const double affordable = std::max(kRecheckedUpdates / std::max(job_->graph.edges(), 1U), 8.0);
  brief.iterations = static_cast<std::uint32_t>(std::min<double>(brief.iterations, affordable));
  decoder_->decode(brief, arrays, stop);
  std::vector<bool> ended(arrays.frames);
  for (std::size_t frame = 0; frame < arrays.frames && !stop.is_set(); ++frame) {
    ended[frame] = arrays.output.iterations[frame] == arithmetic.iterations ||
                   (job_->options.early_stop && arrays.output.converged[frame] != 0);
  }
  return ended;
}

void RecheckedFrames::require_sound(const DecoderJob& job, std::string_view kernel) const {
  // A sound device whose rounding is not the host's is contradicted now and then, but never mostly.
  if (contradicted <= (job.is_bit_exact() ? 0 : std::max<std::uint64_t>(confirmed, 2))) return;
  throw DeviceError(fmt::format("the LDPC kernel \"{}\" is wrong on {} of {} frames that the host decoded again",
                                kernel, contradicted, contradicted + confirmed));
}

void add_rechecks(ArrayDecoders& decoders, const std::shared_ptr<const DecoderJob>& job,
                  const std::shared_ptr<const FrameMap>& map, const Device& device) {
  const auto rechecker = std::make_shared<BatchRechecker>(job, map, device);
  for (auto& decoder : decoders) decoder = std::make_unique<RecheckedDecoder>(std::move(decoder), rechecker);
}

}  // namespace tercet::ldpc
