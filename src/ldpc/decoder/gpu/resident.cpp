// Runs a Plan: one launch, whose groups stay on their multiprocessors and take frame after frame (kernels/slots.h).
#include <fmt/core.h>

#include <bit>

#include "ldpc/decoder/gpu/numbers.hpp"
#include "ldpc/decoder/gpu/plan.hpp"

namespace tercet::ldpc::gpu {
namespace {

constexpr double kLaunchSeconds = 1e-5;

class ResidentDecoder final : public DeviceDecoder {
 public:
  ResidentDecoder(const DecoderJob& job, Plan plan, Gpu& gpu)
      : job_(job),
        plan_(std::move(plan)),
        gpu_(gpu),
        kernel_(gpu.load(*plan_.source, plan_.specialisation).kernel("decode")) {
    // NVIDIA's OpenCL reports 256 for every kernel, even one that has been compiled for a larger group.
    if (gpu.traits().compute_capability == 0 && kernel_.max_group_size() < plan_.group_size) {
      throw DeviceError(fmt::format("{} cannot run it in groups of {} threads", gpu.device().id, plan_.group_size));
    }
    const Device& device = gpu.device();
    const std::uint32_t resident =
        std::max(plan_.groups, kernel_.resident_groups(plan_.group_size, plan_.shared_bytes));
    const std::uint64_t memory = device.is_gpu ? device.memory_bytes / 4 : std::uint64_t{1} << 28;
    const std::uint64_t affordable =
        std::min<std::uint64_t>(memory, gpu.traits().max_buffer_bytes) / std::max<std::size_t>(plan_.scratch_bytes, 1);
    const std::uint64_t wanted = static_cast<std::uint64_t>(device.compute_units) * (device.is_gpu ? resident : 1);
    most_groups_ = static_cast<std::uint32_t>(std::clamp<std::uint64_t>(affordable, 1, wanted));
    if (plan_.make_tables) tables_ = gpu.upload(plan_.make_tables());
    ticket_ = gpu.allocate(sizeof(u32));
  }

  [[nodiscard]] std::uint32_t slots() const override { return most_groups_ * plan_.group_frames; }

  double decode(Stream& stream, const Arithmetic& arithmetic, const DeviceBatch& batch) override {
    // In a small batch, each frame gets more of its group's threads.
    const std::uint32_t spread = std::bit_ceil(ceil_div(batch.frames, gpu_.device().compute_units));
    const std::uint32_t group_frames =
        plan_.specialisation.empty() ? std::min(plan_.group_frames, spread) : plan_.group_frames;
    const BatchShape shape{.frames = batch.frames,
                           .columns = job_.graph.n(),
                           .output_columns = batch.output_columns,
                           .output_stride = batch.output_stride,
                           .iterations = arithmetic.iterations,
                           .early_stop = job_.options.early_stop ? 1U : 0U,
                           .lanes = group_frames,
                           .zero = 0};
    const std::uint32_t groups = std::min(most_groups_, ceil_div(batch.frames, group_frames));
    const Buffer& scratch = scratch_.reserve(gpu_, groups * plan_.scratch_bytes / (plan_.group_frames / group_frames));
    if (arithmetic.corrections.size() > 1 && arithmetic.corrections != uploaded_) {
      corrections_ = gpu_.upload(correction_words(job_, arithmetic, plan_.halves));
      uploaded_ = arithmetic.corrections;
    }
    stream.zero(ticket_, 0, sizeof(u32));
    stream.start_timer();
    stream.launch(kernel_, {.groups = groups, .group_size = plan_.group_size, .shared_bytes = plan_.shared_bytes},
                  {shape, numbers_for(job_, arithmetic, plan_.halves), corrections_, tables_, scratch, ticket_,
                   batch.llrs, batch.bits, batch.posteriors, batch.iterations, batch.converged});
    return stream.stop_timer();
  }

 private:
  const DecoderJob& job_;
  Plan plan_;
  Gpu& gpu_;
  const Kernel& kernel_;
  std::uint32_t most_groups_ = 0;
  std::vector<Correction> uploaded_;
  Buffer corrections_;
  Buffer tables_;
  Buffer ticket_;
  GrowingBuffer scratch_;
};

}  // namespace

std::unique_ptr<DeviceDecoder> start_plan(const DecoderJob& job, Plan plan, Gpu& gpu) {
  return std::make_unique<ResidentDecoder>(job, std::move(plan), gpu);
}

DeviceOffer offer_of(const DecoderJob& job, const Hardware& hardware, const Plan& plan) {
  // A frame keeps to one multiprocessor, so a small batch takes as long as one frame does.
  const double frame_seconds = job.graph.edges() / plan.pace;
  const double least_seconds = std::max(frame_seconds * (plan.halves ? 2 : 1), plan.barriers * plan.barrier_seconds);
  const auto seconds = [=, iterations = job.typical_iterations(), units = hardware.multiprocessors](double frames) {
    return kLaunchSeconds + iterations * std::max(least_seconds, frames * frame_seconds / units);
  };
  return {.name = plan.name,
          .source = plan.source,
          .specialisation = plan.specialisation,
          .seconds = seconds,
          .start = [&job, plan](Gpu& gpu) { return start_plan(job, plan, gpu); }};
}

}  // namespace tercet::ldpc::gpu
