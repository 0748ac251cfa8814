// Runs a Plan: groups stay on their multiprocessors and take frame after frame (kernels/slots.h), in as many launches
// as keep each short.
#include <fmt/core.h>

#include <atomic>
#include <utility>

#include "ldpc/decoder/gpu/numbers.hpp"
#include "ldpc/decoder/gpu/plan.hpp"

namespace tercet::ldpc::gpu {
namespace {

constexpr double kLaunchSeconds = 1e-5;
/// A group takes new frames for this long. Those that it then holds take at most kLongestFrameSeconds.
constexpr double kBudgetSeconds = 0.05;
/// A card may be this much slower with all its groups at work than a plan says, or than one group alone shows.
constexpr double kUnmeasuredSlowness = 8;
/// A batch that fills the device more often is worth a turn, in which it is measured.
constexpr u32 kMostQueuedRounds = 64;

/// For one iteration of the frames that a multiprocessor holds.
double planned_round_seconds(const DecoderJob& job, const Plan& plan) {
  return std::max(1.0 * job.graph.edges() * plan.group_frames * plan.groups / plan.pace,
                  plan.barriers * plan.barrier_seconds);
}

class ResidentDecoder final : public DeviceDecoder {
 public:
  ResidentDecoder(const DecoderJob& job, Plan plan, Gpu& gpu)
      : job_(job),
        plan_(std::move(plan)),
        gpu_(gpu),
        build_(gpu.build(*plan_.source, plan_.specialisation)),
        kernel_(build_->wait().kernel("decode")) {
    // NVIDIA's OpenCL reports 256 for every kernel, even one that has been compiled for a larger group.
    if (gpu.traits().compute_capability == 0 && kernel_.max_group_size() < plan_.group_size) {
      throw DeviceError(fmt::format("{} cannot run it in groups of {} threads", gpu.device().id, plan_.group_size));
    }
    const Device& device = gpu.device();
    const std::uint32_t resident =
        std::max(plan_.groups, kernel_.resident_groups(plan_.group_size, plan_.shared_bytes));
    const std::uint64_t affordable = scratch_allowance(gpu) / std::max<std::size_t>(plan_.scratch_bytes, 1);
    const std::uint64_t wanted = static_cast<std::uint64_t>(device.compute_units) * (device.is_gpu ? resident : 1);
    most_groups_ = static_cast<std::uint32_t>(std::clamp<std::uint64_t>(affordable, 1, wanted));
    if (plan_.make_tables) tables_ = gpu.upload(plan_.make_tables());
  }

  [[nodiscard]] std::uint32_t slots() const override { return most_groups_ * plan_.group_frames; }

  [[nodiscard]] double frame_seconds() const override { return round_seconds_ * job_.options.iterations; }

  // Each stream has a workspace, so its scratch memory may be no larger than the frames that it goes with.
  [[nodiscard]] std::uint32_t most_queued() const override {
    if (plan_.scratch_bytes > sizeof(float) * job_.graph.n() * plan_.group_frames * 2) return 0;
    return slots() * std::clamp<u32>(budget() / job_.options.iterations, 1, kMostQueuedRounds);
  }

  void queue(Stream& stream, const Arithmetic& arithmetic, const DeviceBatch& batch, Workspace& own) const override {
    launch(stream, arithmetic, batch, own, batch.frames > slots() ? new_ticket(stream, own) : Buffer{}, UINT32_MAX);
  }

  double decode(Stream& stream, const Arithmetic& arithmetic, const DeviceBatch& batch) override {
    const auto timed_launch = [&](const Buffer& ticket) {
      stream.start_timer();
      launch(stream, arithmetic, batch, workspace_, ticket, budget());
      return stream.stop_timer();
    };
    workspace_.scratch.reserve(gpu_, groups_for(batch) * plan_.scratch_bytes);  // Before the timer starts.
    const bool is_first_call = !std::exchange(was_called_, true);
    if (batch.frames <= slots() && !is_first_call) return timed_launch({});
    // It is the proof's. A kernel's first launch takes longer, and would spoil the measurement.
    if (is_first_call) queue(stream, arithmetic, batch, workspace_);

    const Buffer& on_device = new_ticket(stream, workspace_);
    double total = 0;
    for (Ticket ticket; ticket.next_frame < batch.frames && !batch.stop.is_set();) {
      const bool is_full = batch.frames - ticket.next_frame > slots();
      const u32 frames_before = ticket.next_frame;
      const double seconds = timed_launch(on_device);
      total += seconds;
      stream.download(&ticket, on_device, 0, sizeof ticket);
      stream.zero(on_device, sizeof ticket.next_frame, sizeof ticket.most_rounds);
      stream.wait();
      if (ticket.next_frame <= frames_before)
        throw DeviceError("the LDPC kernel \"" + plan_.name + "\" takes no frames");
      const double measured = seconds / std::max(ticket.most_rounds, 1U);
      round_seconds_ = is_full         ? measured
                       : is_first_call ? std::max(round_seconds_.load(), measured)
                                       : round_seconds_.load();
      measured_when_full_ = measured_when_full_ || is_full;
    }
    return total;
  }

 private:
  struct Ticket {
    u32 next_frame = 0;
    u32 most_rounds = 0;
  };

  /// The iterations after which a group takes no more frames.
  [[nodiscard]] u32 budget() const {
    const double rounds = kBudgetSeconds / round_seconds_ / (measured_when_full_ ? 1 : kUnmeasuredSlowness);
    return static_cast<u32>(std::clamp(rounds, 1.0, 1e9));
  }

  [[nodiscard]] std::uint32_t groups_for(const DeviceBatch& batch) const {
    return std::min(most_groups_, ceil_div(batch.frames, plan_.group_frames));
  }

  const Buffer& new_ticket(Stream& stream, Workspace& workspace) const {
    stream.zero(workspace.ticket.reserve(gpu_, sizeof(Ticket)), 0, sizeof(Ticket));
    return workspace.ticket.get();
  }

  void launch(Stream& stream, const Arithmetic& arithmetic, const DeviceBatch& batch, Workspace& workspace,
              const Buffer& ticket, u32 most_rounds) const {
    BatchShape shape = shape_of(job_, arithmetic, batch);
    shape.budget = most_rounds;
    const std::uint32_t groups = groups_for(batch);
    stream.launch(kernel_, {.groups = groups, .group_size = plan_.group_size, .shared_bytes = plan_.shared_bytes},
                  {shape, numbers_for(job_, arithmetic, plan_.halves),
                   workspace.corrections.get(gpu_, job_, arithmetic, plan_.halves), tables_,
                   workspace.scratch.reserve(gpu_, groups * plan_.scratch_bytes), ticket, batch.llrs, batch.bits,
                   batch.posteriors, batch.iterations, batch.converged});
  }

  const DecoderJob& job_;
  Plan plan_;
  Gpu& gpu_;
  std::shared_ptr<Build> build_;
  const Kernel& kernel_;
  std::atomic<double> round_seconds_ = planned_round_seconds(job_, plan_);
  std::atomic<bool> measured_when_full_ = false;
  bool was_called_ = false;
  std::uint32_t most_groups_ = 0;
  Buffer tables_;
  Workspace workspace_;
};

}  // namespace

DeviceOffer offer_of(const DecoderJob& job, const Hardware& hardware, const Plan& plan) {
  // A frame keeps to one multiprocessor, so a small batch takes as long as one frame does.
  const double frame_seconds = job.graph.edges() / plan.pace;
  const double least_seconds = std::max(frame_seconds * (plan.halves ? std::min(plan.group_frames, 2U) : 1),
                                        plan.barriers * plan.barrier_seconds);
  const auto seconds = [=, iterations = job.typical_iterations(), units = hardware.multiprocessors](double frames) {
    return kLaunchSeconds + iterations * std::max(least_seconds, frames * frame_seconds / units);
  };
  return {.name = plan.name,
          .source = plan.source,
          .specialisation = plan.specialisation,
          .seconds = seconds,
          .frame_seconds = planned_round_seconds(job, plan) * job.options.iterations,
          .start = [&job, plan](Gpu& gpu) { return std::make_unique<ResidentDecoder>(job, plan, gpu); }};
}

}  // namespace tercet::ldpc::gpu
