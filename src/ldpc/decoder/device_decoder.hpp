// Decoders that run on a CUDA or OpenCL device. Each kind looks at a job and makes an offer, or none; for each batch
// the cheapest offer whose kernels are built runs. To add a kind, write its offer function and give it a row in
// kDeviceKinds (device_decoder.cpp).
#pragma once

#include <array>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ldpc/common/frames.hpp"
#include "ldpc/common/gpu_support.hpp"
#include "ldpc/decoder/job.hpp"

namespace tercet::ldpc::gpu {

/// What the CUDA driver keeps of the shared memory for each group.
inline constexpr std::size_t kReservedSharedBytes = 1024;

/// A card may drive its user's screen, so no launch may last much more than 100 ms. A kind that could spend more than
/// this on one frame is passed over for any that cannot.
inline constexpr double kLongestFrameSeconds = 0.05;

/// What a kind may know of a device. Offers are made without the device itself.
struct Hardware {
  bool is_gpu = true;
  bool is_cuda = true;
  std::uint32_t max_group_size = 0;
  std::size_t shared_bytes = 0;  ///< For one group.
  std::uint32_t multiprocessors = 1;
  int compute_capability = 90;  ///< 0 for other vendors than NVIDIA.
  /// That a thread should plan with. Other vendors' compilers need many more for the same work, and then spill.
  std::uint32_t most_registers = compute_capability != 0 ? 255 : 96;

  /// Whether packed fp16 runs at full rate. Elsewhere it is worked out in floats, and fixed point is better kept in
  /// those.
  [[nodiscard]] bool has_fast_halves() const { return compute_capability >= 53 && compute_capability != 61; }

  /// What each of so many groups on one multiprocessor may have.
  [[nodiscard]] std::size_t shared_bytes_each(std::uint32_t groups) const {
    return is_cuda ? (shared_bytes + kReservedSharedBytes) / groups - kReservedSharedBytes : shared_bytes;
  }
};

Hardware hardware_of(const Device& device, const GpuTraits& traits);

/// Frames in the device's memory. Any of the outputs may be empty.
struct DeviceBatch {
  std::uint32_t frames = 0;
  std::uint32_t output_columns = 0;  ///< The first so many are written: graph.n(), or what output_columns() gave.
  std::uint32_t output_stride = 0;   ///< From one frame's bits, or posteriors, to the next one's.
  Buffer llrs;                       ///< graph.n() floats a frame: never NaN, and infinite for a known bit.
  Buffer bits;                       ///< A byte for each decision.
  Buffer posteriors;                 ///< Floats, in LLR units.
  Buffer iterations;                 ///< 32 bits a frame.
  Buffer converged;                  ///< A byte a frame.
  StopSignal stop;
};

/// The fewest output columns, from `wanted` up, that every kind can give: whole circulants.
std::uint32_t output_columns(const DecoderJob& job, std::uint32_t wanted);

/// For a kernel that runs many iterations: the factor or offset of each, as words on the device.
class DeviceCorrections {
 public:
  /// Empty while all iterations have the same.
  const Buffer& get(Gpu& gpu, const DecoderJob& job, const Arithmetic& arithmetic, bool halves);

 private:
  std::vector<Correction> uploaded_;
  bool halves_ = false;
  Buffer words_;
};

/// What a launch needs besides its batch. A stream that has one of its own need not take turns with the others.
struct Workspace {
  GrowingBuffer scratch;
  GrowingBuffer ticket;
  DeviceCorrections corrections;
};

/// A kind's kernels, tables and scratch memory on one device. Calls of decode() never overlap.
class DeviceDecoder {
 public:
  virtual ~DeviceDecoder() = default;

  /// The frames that fill the device once.
  [[nodiscard]] virtual std::uint32_t slots() const = 0;

  /// As DeviceOffer::frame_seconds, by what it has measured. It may be called during decode().
  [[nodiscard]] virtual double frame_seconds() const { return 0; }

  /// Decodes the batch after the stream's other work, in any number of launches; waits for them, and returns the
  /// device's time for them.
  virtual double decode(Stream& stream, const Arithmetic& arithmetic, const DeviceBatch& batch) = 0;

  /// The most frames that queue() takes. These two may be called during decode().
  [[nodiscard]] virtual std::uint32_t most_queued() const { return 0; }
  /// Queues one launch that decodes the whole batch, and returns at once.
  virtual void queue(Stream& /*stream*/, const Arithmetic& /*arithmetic*/, const DeviceBatch& /*batch*/,
                     Workspace& /*own*/) const {}
};

/// What a kind would do for a job. It may refer to the job.
struct DeviceOffer {
  std::string name;  ///< For --verbose. It starts with the kind's.
  const KernelSource* source = nullptr;
  /// Empty for a precompiled kernel. Any other is built in the background, and only when that pays; start() then
  /// gets it from Gpu::build(), and holds on to that.
  std::string specialisation;
  /// About how long a batch of so many frames takes, at DecoderJob::typical_iterations().
  std::function<double(double frames)> seconds;
  /// If it takes a frame through all its iterations in one launch: how long that lasts, at worst.
  double frame_seconds = 0;
  /// Throws DeviceError if the device cannot run it after all; the next cheapest offer then runs.
  std::function<std::unique_ptr<DeviceDecoder>(Gpu&)> start;
};

// `soft` says whether batches will ask for posteriors.
std::optional<DeviceOffer> offer_circulant(const DecoderJob& job, const Hardware& hardware, bool soft);
std::optional<DeviceOffer> offer_dvb(const DecoderJob& job, const Hardware& hardware, bool soft);
std::optional<DeviceOffer> offer_gather(const DecoderJob& job, const Hardware& hardware, bool soft);
std::optional<DeviceOffer> offer_streaming(const DecoderJob& job, const Hardware& hardware, bool soft);
std::optional<DeviceOffer> offer_general(const DecoderJob& job, const Hardware& hardware, bool soft);
std::optional<DeviceOffer> offer_node_layout(const DecoderJob& job, const Hardware& hardware, bool soft);
std::optional<DeviceOffer> offer_edge_layout(const DecoderJob& job, const Hardware& hardware, bool soft);

/// The offers for a job, cheapest first for a large batch. `kind` keeps only that kind's, if it names one.
std::vector<DeviceOffer> device_offers(const DecoderJob& job, const Hardware& hardware, bool soft,
                                       std::string_view kind = {});

/// The whole source text of the cheapest offer's kernels, as the device's compiler would get it, under a comment with
/// the offer's name. Throws UsageError if there is no offer.
std::string kernel_source_text(const DecoderJob& job, const Hardware& hardware, bool soft, std::string_view kind = {});

/// The paper's work-groups, for `nodes` nodes with `items_per_node` work-items each: as many whole nodes as fit in
/// `max_group_size`. Its formula adds an idle group where that number divides `nodes`; this does not.
Grid paper_grid(std::uint32_t nodes, std::uint32_t items_per_node, std::uint32_t max_group_size);

/// A job's decoders on one device, which its streams share. Each is proved against the reference before its first
/// batch. Any number of threads may use it.
class DeviceDecoders {
 public:
  /// `expected_frames` forecasts the job (infinity if it is open-ended), to tell whether a build pays. `kind` is as
  /// forced_kind() gives it. Throws UsageError if there is no such kind.
  DeviceDecoders(std::shared_ptr<const DecoderJob> job, Gpu& gpu, double expected_frames, std::string kind);

  struct Run {
    double seconds = 0;  ///< The device's.
    std::string name;
  };

  /// Batches take turns: each fills the device, so they can share their scratch memory and their times add up.
  Run decode(Stream& stream, const Arithmetic& arithmetic, const DeviceBatch& batch);
  /// The same, untimed. Where the decoder can, it takes no turn and does not wait. Returns the decoder's name.
  std::string queue(Stream& stream, const Arithmetic& arithmetic, const DeviceBatch& batch, Workspace& own);

  /// The sum of those times so far.
  double busy_seconds();
  /// From now on no batch runs on a slower decoder for want of a build.
  void wait_for_builds();
  /// For frames of which `length` values each are on the device.
  BatchSizes batch_sizes(std::uint32_t length);
  /// About how long a turn of the decoder of large batches takes for even one frame, or 0 if batches of `frames` take
  /// no turns. Needs: batch_sizes() has been called.
  double least_turn_seconds(std::uint32_t frames);

 private:
  struct Candidate {
    DeviceOffer offer;
    std::optional<bool> was_built;  ///< When it was first considered.
    std::shared_ptr<Build> build;
    std::unique_ptr<DeviceDecoder> decoder;
    bool proved = false;
    bool failed = false;
  };

  Candidate& choose(double frames, bool soft);
  Candidate& choose_proved(Stream& stream, const Arithmetic& arithmetic, const DeviceBatch& batch);
  bool is_ready(Candidate& candidate, bool build_pays);
  void prove(Candidate& candidate, Stream& stream, const Arithmetic& arithmetic, bool soft);

  std::shared_ptr<const DecoderJob> job_;
  Gpu& gpu_;
  double expected_frames_;
  std::string kind_;

  std::mutex running_;   ///< Guards the decoders' memory.
  std::mutex choosing_;  ///< Guards the rest.
  bool waits_;
  bool soft_ = false;  ///< Of the latest batch.
  double busy_seconds_ = 0;
  std::uint64_t calls_ = 0;
  std::uint32_t most_frames_ = 0;
  std::string failure_;                               ///< Why a better decoder is missing.
  std::array<std::vector<Candidate>, 2> candidates_;  ///< By `soft`.
};

}  // namespace tercet::ldpc::gpu
