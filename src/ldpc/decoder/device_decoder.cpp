#include "ldpc/decoder/device_decoder.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <tuple>

#include "ldpc/decoder/host_decoder.hpp"
#include "ldpc/decoder/proof.hpp"
#include "runtime/text.hpp"

namespace tercet::ldpc::gpu {
namespace {

struct DeviceKind {
  std::string_view name;
  Layout layout;
  std::optional<DeviceOffer> (*offer)(const DecoderJob&, const Hardware&, bool soft);
};

/// One may take over from another between any two batches, so all of one Layout give the same bits: they take their
/// arithmetic from gpu/kernels/rules.h.
constexpr std::array kDeviceKinds{
    DeviceKind{"circulant", Layout::tuned, offer_circulant},  //
    DeviceKind{"dvb", Layout::tuned, offer_dvb},              //
    DeviceKind{"gather", Layout::tuned, offer_gather},        //
    DeviceKind{"streaming", Layout::tuned, offer_streaming},  //
    DeviceKind{"general", Layout::tuned, offer_general},      //
    DeviceKind{"node", Layout::node, offer_node_layout},      //
    DeviceKind{"edge", Layout::edge, offer_edge_layout},
};

/// A build takes a few seconds, so none starts for a shorter job.
constexpr double kSecondsWorthABuild = 1;
/// Nor before so many calls, which show that more will come, however little time they take.
constexpr std::uint64_t kCallsWorthABuild = 64;
constexpr double kLargeBatch = 1 << 20;

bool is_tuned_kind(std::string_view name) {
  return std::ranges::any_of(kDeviceKinds,
                             [&](const DeviceKind& kind) { return kind.name == name && kind.layout == Layout::tuned; });
}

void check_kind_name(std::string_view kind) {
  std::vector<std::string_view> names = host_kind_names();
  for (const DeviceKind& known : kDeviceKinds) {
    if (known.layout == Layout::tuned) names.push_back(known.name);
  }
  if (kind.empty() || kind == "specialised" || std::ranges::count(names, kind) != 0) return;
  throw UsageError(fmt::format("TERCET_LDPC_KERNEL must be auto, specialised or one of {}, not {}",
                               fmt::join(names, ", "), excerpt(kind)));
}

}  // namespace

Hardware hardware_of(const Device& device, const GpuTraits& traits) {
  return {.is_gpu = device.is_gpu,
          .is_cuda = device.backend == Backend::cuda,
          .max_group_size = std::max(traits.max_group_size, traits.max_required_group_size),
          .shared_bytes = traits.max_shared_bytes,
          .multiprocessors = static_cast<std::uint32_t>(device.compute_units),
          .compute_capability = traits.compute_capability};
}

std::uint32_t output_columns(const DecoderJob& job, std::uint32_t wanted) {
  const QuasiCyclic* blocks = job.graph.quasi_cyclic();
  return blocks != nullptr ? round_up(wanted, blocks->z) : wanted;
}

std::vector<DeviceOffer> device_offers(const DecoderJob& job, const Hardware& hardware, bool soft,
                                       std::string_view kind) {
  const bool forced = job.options.layout == Layout::tuned && is_tuned_kind(kind);
  std::vector<DeviceOffer> offers;
  for (const DeviceKind& candidate : kDeviceKinds) {
    if (candidate.layout != job.options.layout || (forced && candidate.name != kind)) continue;
    if (auto offer = candidate.offer(job, hardware, soft)) offers.push_back(std::move(*offer));
  }
  std::ranges::stable_sort(offers, {}, [](const DeviceOffer& offer) { return offer.seconds(kLargeBatch); });
  return offers;
}

std::string kernel_source_text(const DecoderJob& job, const Hardware& hardware, bool soft, std::string_view kind) {
  if (!kind.empty() && !is_tuned_kind(kind)) throw UsageError(fmt::format("there is no kernel {}", excerpt(kind)));
  const std::vector<DeviceOffer> offers = device_offers(job, hardware, soft, kind);
  if (offers.empty()) throw UsageError(fmt::format("the {} kernel does not take this job", kind));
  return fmt::format("// {}\n{}", offers[0].name, kernel_text(*offers[0].source, offers[0].specialisation));
}

DeviceDecoders::DeviceDecoders(std::shared_ptr<const DecoderJob> job, Gpu& gpu, double expected_frames,
                               std::string kind)
    : job_(std::move(job)),
      gpu_(gpu),
      expected_frames_(std::isfinite(expected_frames) ? expected_frames : 0),
      kind_(std::move(kind)),
      waits_(kind_ == "specialised" || is_tuned_kind(kind_)) {
  check_kind_name(kind_);
}

bool DeviceDecoders::is_ready(Candidate& candidate, bool build_pays) {
  const DeviceOffer& offer = candidate.offer;
  if (offer.specialisation.empty() || waits_) return true;
  if (!candidate.was_built) candidate.was_built = gpu_.is_built(*offer.source, offer.specialisation);
  if (*candidate.was_built) return true;
  if (build_pays && !candidate.build) candidate.build = gpu_.build(*offer.source, offer.specialisation);
  return candidate.build && candidate.build->is_done();
}

DeviceDecoders::Candidate& DeviceDecoders::choose(double frames, bool soft) {
  std::vector<Candidate>& candidates = candidates_.at(soft ? 1 : 0);
  if (candidates.empty()) {
    // A CPU runs a precompiled kernel about as fast.
    const bool builds = gpu_.traits().can_specialise && (gpu_.device().is_gpu || waits_);
    for (DeviceOffer& offer : device_offers(*job_, hardware_of(gpu_.device(), gpu_.traits()), soft, kind_)) {
      if (builds || offer.specialisation.empty()) candidates.emplace_back().offer = std::move(offer);
    }
    if (candidates.empty()) throw UsageError(fmt::format("the {} kernel does not take this job", kind_));
  }

  std::vector<Candidate*> ranked;
  double expected_seconds = INFINITY;  // Of the whole job, with no build.
  for (Candidate& candidate : candidates) {
    if (candidate.failed) continue;
    ranked.push_back(&candidate);
    if (!candidate.offer.specialisation.empty()) continue;
    expected_seconds = std::min(expected_seconds, candidate.offer.seconds(expected_frames_));
  }
  std::ranges::stable_sort(ranked, {}, [&](const Candidate* candidate) {
    const DeviceOffer& offer = candidate->offer;
    const double frame_seconds = candidate->decoder ? candidate->decoder->frame_seconds() : offer.frame_seconds;
    return std::tuple(kind_ == "specialised" && offer.specialisation.empty(), frame_seconds > kLongestFrameSeconds,
                      offer.seconds(frames));
  });

  const bool job_is_long =
      std::max(expected_seconds, busy_seconds_) >= kSecondsWorthABuild || calls_ >= kCallsWorthABuild;
  for (Candidate* candidate : ranked) {
    if (candidate->decoder) return *candidate;
    if (!is_ready(*candidate, job_is_long && candidate == ranked.front())) continue;
    try {
      if (candidate->build) candidate->build->wait();
      candidate->decoder = candidate->offer.start(gpu_);
      return *candidate;
    } catch (const DeviceError& error) {
      if (candidate == ranked.back() || kind_ == "specialised") throw;
      candidate->failed = true;
      failure_ = fmt::format(", for want of \"{}\" ({})", candidate->offer.name, error.what());
    }
  }
  throw DeviceError(fmt::format("{} has no LDPC kernel for this job{}", gpu_.device().id, failure_));
}

void DeviceDecoders::prove(Candidate& candidate, Stream& stream, const Arithmetic& arithmetic, bool soft) {
  const std::uint32_t n = job_->graph.n();
  const auto decode = [&](const Arithmetic& brief, std::span<const float> llrs, const DecodeOutput& output) {
    // The outputs go up too, so that a kernel that writes nothing leaves what the proof has put there.
    const auto upload = [&](auto values) {
      if (values.empty()) return Buffer{};
      Buffer buffer = gpu_.allocate(values.size_bytes());
      stream.upload(buffer, 0, values.data(), values.size_bytes());
      return buffer;
    };
    const auto download = [&](auto values, const Buffer& buffer) {
      if (!values.empty()) stream.download(values.data(), buffer, 0, values.size_bytes());
    };
    const DeviceBatch batch{.frames = static_cast<std::uint32_t>(llrs.size() / n),
                            .output_columns = n,
                            .output_stride = n,
                            .llrs = upload(llrs),
                            .bits = upload(output.bits),
                            .posteriors = upload(output.posteriors),
                            .iterations = upload(output.iterations),
                            .converged = upload(output.converged)};
    candidate.decoder->decode(stream, brief, batch);
    download(output.bits, batch.bits);
    download(output.posteriors, batch.posteriors);
    download(output.iterations, batch.iterations);
    download(output.converged, batch.converged);
    stream.wait();
  };
  prove_decoder(*job_, arithmetic, candidate.offer.name, soft, decode);
  candidate.proved = true;
}

DeviceDecoders::Candidate& DeviceDecoders::choose_proved(Stream& stream, const Arithmetic& arithmetic,
                                                         const DeviceBatch& batch) {
  soft_ = batch.posteriors.bytes != 0;
  Candidate* candidate = &choose(batch.frames, soft_);
  while (!candidate->proved) {  // A proof also measures it, which may change the choice.
    const std::scoped_lock turn(running_);
    prove(*candidate, stream, arithmetic, soft_);
    candidate = &choose(batch.frames, soft_);
  }
  return *candidate;
}

std::string DeviceDecoders::queue(Stream& stream, const Arithmetic& arithmetic, const DeviceBatch& batch,
                                  Workspace& own) {
  std::unique_lock choice(choosing_);
  const Candidate& candidate = choose_proved(stream, arithmetic, batch);
  const bool takes_turn = batch.frames > candidate.decoder->most_queued();
  std::string name = candidate.offer.name + failure_;
  calls_ += takes_turn ? 0 : 1;
  choice.unlock();

  if (takes_turn) {
    stream.wait();  // Else the other streams would wait for this one's copying too.
    return decode(stream, arithmetic, batch).name;
  }
  candidate.decoder->queue(stream, arithmetic, batch, own);
  return name;
}

DeviceDecoders::Run DeviceDecoders::decode(Stream& stream, const Arithmetic& arithmetic, const DeviceBatch& batch) {
  std::unique_lock choice(choosing_);
  const Candidate& candidate = choose_proved(stream, arithmetic, batch);
  Run run{.name = candidate.offer.name + failure_};
  choice.unlock();

  std::unique_lock turn(running_);
  run.seconds = candidate.decoder->decode(stream, arithmetic, batch);
  turn.unlock();

  choice.lock();
  busy_seconds_ += run.seconds;
  ++calls_;
  return run;
}

double DeviceDecoders::busy_seconds() {
  const std::scoped_lock lock(choosing_);
  return busy_seconds_;
}

void DeviceDecoders::wait_for_builds() {
  const std::scoped_lock lock(choosing_);
  waits_ = waits_ || gpu_.device().is_gpu;
}

BatchSizes DeviceDecoders::batch_sizes(std::uint32_t length) {
  const std::scoped_lock lock(choosing_);
  // Asked once, before the batches take their own memory.
  if (most_frames_ == 0) most_frames_ = most_batch_frames(gpu_, length);
  const std::uint32_t most = most_frames_;
  return {.least = std::min(choose(most, soft_).decoder->slots(), most), .most = most};
}

double DeviceDecoders::least_turn_seconds(std::uint32_t frames) {
  const std::scoped_lock lock(choosing_);
  const Candidate& candidate = choose(most_frames_, soft_);
  return frames <= candidate.decoder->most_queued() ? 0 : candidate.offer.seconds(1);
}

}  // namespace tercet::ldpc::gpu
