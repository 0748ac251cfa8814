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

}  // namespace

std::size_t host_memory_budget(const DecoderJob& job) {
  return std::size_t{job.graph.n() <= 1U << 16U ? 768U : 4096U} << 20U;
}

std::vector<std::string_view> host_kind_names() {
  std::vector<std::string_view> names;
  for (const HostKind& kind : kHostKinds) names.push_back(kind.name);
  return names;
}

std::size_t HostDecoders::Shared::cheapest(double frames) const {
  return std::ranges::min_element(offers, {}, [&](const HostOffer& offer) { return offer.seconds(frames); }) -
         offers.begin();
}

HostDecoders::HostDecoders(std::shared_ptr<Shared> shared)
    : shared_(std::move(shared)), started_(shared_->offers.size()) {}

std::vector<HostDecoders> HostDecoders::make(const std::shared_ptr<const DecoderJob>& job, const Device& device,
                                             int threads, std::size_t other_bytes, std::string_view kind) {
  if (job->options.layout != Layout::tuned) {
    throw UsageError("the node and edge layouts are GPU kernels; use a cuda or opencl device, not " + device.id);
  }
  const auto shared = std::make_shared<Shared>();
  shared->job = job;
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
  // A thread may come to hold each decoder that is the cheapest for some batch.
  std::size_t bytes = other_bytes;
  for (std::size_t index = 0; index < shared->offers.size(); ++index) {
    const HostOffer& offer = shared->offers[index];
    if (shared->cheapest(offer.least_frames) == index || shared->cheapest(kMostHostFrames) == index)
      bytes += offer.bytes;
  }
  const std::size_t count = std::clamp<std::size_t>(host_memory_budget(*job) / bytes, 1, threads);
  std::vector<HostDecoders> decoders;
  while (decoders.size() < count) decoders.push_back(HostDecoders(shared));
  return decoders;
}

BatchSizes HostDecoders::batch_sizes() const {
  return {.least = shared_->offers[shared_->cheapest(kMostHostFrames)].least_frames, .most = kMostHostFrames};
}

const std::string& HostDecoders::decode(const Arithmetic& arithmetic, const HostBatch& batch) {
  const std::size_t index = shared_->cheapest(batch.frames.count);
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
  started_[index]->decode(arithmetic, batch);
  return offer.name;
}

}  // namespace tercet::ldpc
