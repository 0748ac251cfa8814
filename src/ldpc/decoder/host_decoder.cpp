#include "ldpc/decoder/host_decoder.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "ldpc/decoder/frames_in_memory.hpp"
#include "ldpc/decoder/proof.hpp"

namespace tercet::ldpc {
namespace {

struct HostKind {
  std::string_view name;
  std::optional<HostOffer> (*offer)(const DecoderJob&, int threads);
};

/// The kinds of the cpu device. A run must not depend on its batch sizes, so all that take a job give the same bits.
constexpr std::array kHostKinds{
    HostKind{"lanes", offer_lanes},
    HostKind{"circulants", offer_circulants},
};

/// The upper limit of a batch only bounds its list of failures.
constexpr std::uint32_t kMostHostFrames = 1U << 16U;

constexpr double kCloseRatio = 2;
constexpr double kSecondsWorthATrial = 0.1;  ///< The rival has to be proved, too.
constexpr int kTrials = 3;

}  // namespace

std::size_t host_memory_budget(const DecoderJob& job) {
  return std::size_t{job.graph.n() <= 1U << 16U ? 768U : 4096U} << 20U;
}

std::vector<std::string_view> host_kind_names() {
  std::vector<std::string_view> names;
  for (const HostKind& kind : kHostKinds) names.push_back(kind.name);
  return names;
}

std::pair<std::size_t, std::size_t> OfferChoice::rivals(double frames) const {
  const auto seconds = [&](std::size_t index) { return offers_[index].seconds(frames); };
  std::size_t cheapest = 0;
  std::size_t next = 0;
  for (std::size_t index = 1; index < offers_.size(); ++index) {
    if (seconds(index) < seconds(cheapest)) {
      next = std::exchange(cheapest, index);
    } else if (next == cheapest || seconds(index) < seconds(next)) {
      next = index;
    }
  }
  return {cheapest, seconds(next) < kCloseRatio * seconds(cheapest) ? next : cheapest};
}

std::size_t OfferChoice::choose(double frames) const {
  const auto [cheapest, rival] = rivals(frames);
  if (rival == cheapest || spent_ < kSecondsWorthATrial) return cheapest;
  const Record& first = records_[cheapest];
  const Record& second = records_[rival];
  if (std::min(first.trials, second.trials) < kTrials) return second.trials < first.trials ? rival : cheapest;
  const bool rival_wins =
      second.least_ratio * offers_[rival].seconds(frames) < first.least_ratio * offers_[cheapest].seconds(frames);
  return rival_wins ? rival : cheapest;
}

void OfferChoice::record(std::size_t index, double frames, double seconds) {
  Record& own = records_[index];
  if (const auto [cheapest, rival] = rivals(frames);
      rival != cheapest && spent_ >= kSecondsWorthATrial && own.trials < kTrials) {
    ++own.trials;
    own.least_ratio = std::min(own.least_ratio, seconds / offers_[index].seconds(frames));
  }
  spent_ += seconds;
}

HostDecoders::HostDecoders(std::shared_ptr<Shared> shared)
    : shared_(std::move(shared)), choice_(shared_->offers), started_(shared_->offers.size()) {}

std::vector<HostDecoders> HostDecoders::make(const std::shared_ptr<const DecoderJob>& job, const Device& device,
                                             int threads, std::size_t other_bytes, std::string_view kind) {
  if (job->options.layout != Layout::tuned) {
    throw UsageError("the node and edge layouts are GPU kernels; use a cuda or opencl device, not " + device.id);
  }
  const auto shared = std::make_shared<Shared>();
  shared->job = job;
  shared->is_alone = threads == 1;
  if (device.backend == Backend::reference) {
    shared->offers.push_back(*offer_reference(*job));
    shared->needs_proof = false;
  } else {
    const bool forced = std::ranges::count(kHostKinds, kind, &HostKind::name) != 0;
    for (const HostKind& candidate : kHostKinds) {
      if (forced && candidate.name != kind) continue;
      if (auto offer = candidate.offer(*job, threads)) shared->offers.push_back(std::move(*offer));
    }
    if (shared->offers.empty()) throw UsageError(fmt::format("the {} decoder does not take this job", kind));
  }
  // A thread may come to hold each decoder that is the cheapest for some batch, or close to that.
  std::size_t bytes = other_bytes;
  for (std::size_t index = 0; index < shared->offers.size(); ++index) {
    const HostOffer& offer = shared->offers[index];
    const auto may_run = [&](double frames) {
      const auto [cheapest, rival] = OfferChoice(shared->offers).rivals(frames);
      return index == cheapest || index == rival;
    };
    if (may_run(offer.least_frames) || may_run(kMostHostFrames)) bytes += offer.bytes;
  }
  const std::size_t count = std::clamp<std::size_t>(host_memory_budget(*job) / bytes, 1, threads);
  std::vector<HostDecoders> decoders;
  while (decoders.size() < count) decoders.push_back(HostDecoders(shared));
  return decoders;
}

BatchSizes HostDecoders::batch_sizes() const {
  // Batches that suit the rival too could leave other threads idle.
  const auto [cheapest, rival] = choice_.rivals(kMostHostFrames);
  const auto least_of = [&](std::size_t index) { return shared_->offers[index].least_frames; };
  return {.least = std::max(least_of(cheapest), shared_->is_alone ? least_of(rival) : 1), .most = kMostHostFrames};
}

const std::string& HostDecoders::decode(const Arithmetic& arithmetic, const HostBatch& batch) {
  const std::size_t index = choice_.choose(batch.frames.count);
  const HostOffer& offer = shared_->offers[index];
  if (!started_[index]) {
    std::unique_ptr<HostDecoder> decoder = offer.start();
    const auto decode = [&](const Arithmetic& brief, std::span<const float> llrs, const DecodeOutput& output) {
      FramesInMemory frames(llrs, shared_->job->graph.n());
      decoder->decode(brief, frames.batch_into(output));
    };
    if (shared_->needs_proof) {
      shared_->proofs.require(offer.name, [&] { prove_decoder(*shared_->job, arithmetic, offer.name, true, decode); });
    }
    started_[index] = std::move(decoder);
  }
  const Stopwatch watch;
  started_[index]->decode(arithmetic, batch);
  if (!batch.stop.is_set()) choice_.record(index, batch.frames.count, watch.seconds());
  return offer.name;
}

}  // namespace tercet::ldpc
