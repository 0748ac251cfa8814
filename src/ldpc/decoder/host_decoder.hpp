// Decoders that run on a host thread. Each kind looks at a job and makes an offer, or none; for each batch the
// cheapest offer runs. To add a kind, write its offer function and give it a row in kHostKinds (host_decoder.cpp).
#pragma once

#include <cmath>
#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "ldpc/common/frames.hpp"
#include "ldpc/decoder/job.hpp"
#include "runtime/proofs.hpp"

namespace tercet::ldpc {

/// Valid during the call of HostBatch::finish.
struct FinishedFrame {
  std::uint64_t frame = 0;
  std::uint32_t iterations = 0;
  bool converged = false;
  Decisions decisions;
  std::span<const float> posteriors;  ///< In LLR units; only if they are wanted.
};

struct HostBatch {
  FrameRange frames;
  FrameSource* source = nullptr;
  /// Takes each frame once, in any order.
  std::function<void(const FinishedFrame&)> finish;
  bool wants_syndrome = true;  ///< If not, `converged` may be anything without early stop.
  bool wants_posteriors = false;
  StopSignal stop;
  /// The same frames, from frame 0, if the source would only multiply these by `int8_factor`. A kind may read them
  /// in its place.
  std::span<const std::int8_t> int8_llrs{};
  float int8_factor = 1;
};

/// One thread's decoder, with its memory.
class HostDecoder {
 public:
  virtual ~HostDecoder() = default;
  virtual void decode(const Arithmetic& arithmetic, const HostBatch& batch) = 0;
};

/// What a kind would do for a job. It may refer to the job, and holds what the job's threads share.
struct HostOffer {
  std::string name;                ///< For --verbose. It starts with the kind's.
  std::uint32_t least_frames = 1;  ///< That reach its full speed.
  std::size_t bytes = 0;           ///< Of one decoder.
  /// About how long one thread takes for a batch of so many frames, at DecoderJob::typical_iterations().
  std::function<double(double frames)> seconds;
  std::function<std::unique_ptr<HostDecoder>()> start;
};

std::optional<HostOffer> offer_reference(const DecoderJob& job);
// `threads` share the last-level cache.
std::optional<HostOffer> offer_lanes(const DecoderJob& job, int threads = 1);
std::optional<HostOffer> offer_circulants(const DecoderJob& job, int threads = 1);

/// What all of a job's threads may take together. A job that fills it runs on fewer threads than it was offered: its
/// decoders are far out of the caches by then.
std::size_t host_memory_budget(const DecoderJob& job);

std::vector<std::string_view> host_kind_names();

/// Chooses among a job's offers. Their costs are estimates, which miss by half where caches differ. So in a job that
/// lasts, two that are close take a few batches in turn, and their measured times settle it.
class OfferChoice {
 public:
  /// The offers must outlive it.
  explicit OfferChoice(std::span<const HostOffer> offers) : offers_(offers), records_(offers.size()) {}

  /// The cheapest offer by estimate, and the closest to that if it is close, else the cheapest again.
  [[nodiscard]] std::pair<std::size_t, std::size_t> rivals(double frames) const;
  [[nodiscard]] std::size_t choose(double frames) const;
  void record(std::size_t index, double frames, double seconds);

 private:
  struct Record {
    int trials = 0;
    double least_ratio = INFINITY;  ///< Of measured to estimated time.
  };

  std::span<const HostOffer> offers_;
  std::vector<Record> records_;
  double spent_ = 0;
};

/// One thread's decoders. Each is proved against the reference before its first batch.
class HostDecoders {
 public:
  /// One for each thread, as far as the budget goes if each takes `other_bytes` besides. `kind` forces a choice, if it
  /// names a host kind. Throws UsageError if no kind takes the job.
  static std::vector<HostDecoders> make(const std::shared_ptr<const DecoderJob>& job, const Device& device, int threads,
                                        std::size_t other_bytes, std::string_view kind);

  [[nodiscard]] BatchSizes batch_sizes() const;
  /// Returns the name of the decoder that ran.
  const std::string& decode(const Arithmetic& arithmetic, const HostBatch& batch);

 private:
  struct Shared {
    std::shared_ptr<const DecoderJob> job;
    std::vector<HostOffer> offers;
    bool needs_proof = true;
    bool is_alone = false;  ///< The job has one thread.
    Proofs proofs;
  };

  explicit HostDecoders(std::shared_ptr<Shared> shared);

  std::shared_ptr<Shared> shared_;
  OfferChoice choice_;
  std::vector<std::unique_ptr<HostDecoder>> started_;  ///< By offer.
};

}  // namespace tercet::ldpc
