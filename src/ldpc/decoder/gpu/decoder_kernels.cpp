#include "ldpc/decoder/gpu/decoder_kernels.hpp"

#include <fmt/core.h>

#include <bit>
#include <cmath>
#include <numbers>
#include <utility>

#include "ldpc/decoder/gpu/kernel_types.hpp"
#include "ldpc/decoder/gpu/kernels/general.cl.hpp"
#include "runtime/text.hpp"

namespace tercet::ldpc::gpu {
namespace {

static_assert(kRuleNms == static_cast<int>(Rule::nms) && kRuleOms == static_cast<int>(Rule::oms) &&
              kRuleScms == static_cast<int>(Rule::scms) && kRuleSpa == static_cast<int>(Rule::spa));
static_assert(kPrecisionF16 == static_cast<int>(Precision::f16) && kPrecisionI8 == static_cast<int>(Precision::i8));

/// A build takes a few seconds, and a job that ends during one waits for it. So none starts for a shorter job.
constexpr double kSecondsWorthABuild = 1;
/// Edge updates a second of the general kernel on one multiprocessor, roughly.
constexpr double kGeneralPace = 1.5e9;

/// Needs: the value is exact in fp16, or is to be rounded towards 0.
std::uint32_t both_halves(float value) {
  // Scaling moves fp16's exponents, subnormal ones too, to the bottom of float's.
  const std::uint32_t magnitude = std::bit_cast<std::uint32_t>(std::ldexp(std::abs(value), -112)) >> 13;
  return 0x10001U * (magnitude | (value < 0 ? 0x8000U : 0));
}

Numbers numbers_for(const Setup& setup, const Arithmetic& arithmetic, bool halves) {
  const auto word = [&](float value) { return halves ? both_halves(value) : std::bit_cast<std::uint32_t>(value); };
  const Precision precision = setup.options.precision;
  const float unit = setup.options.rule == Rule::spa ? std::numbers::log2e_v<float> : 1;
  const float weight = precision == Precision::f16 ? arithmetic.factor : 1;
  return {.rule = static_cast<u32>(setup.options.rule),
          .precision = static_cast<u32>(precision),
          .zero_decides_one = setup.link.zero_word ? 1U : 0U,
          .input_scale = arithmetic.llr_scale * unit,
          .input_limit = arithmetic.llr_limit * unit,
          .known = arithmetic.known,
          .inverse_scale = 1 / (arithmetic.llr_scale * unit),
          .cap = word(arithmetic.message_limit * unit),
          .weight = word(weight),
          .minus_weight = word(-weight),
          .factor = word(arithmetic.factor),
          .offset = word(arithmetic.offset)};
}

}  // namespace

KernelChoice kernel_choice_from_environment() {
  const std::string text = environment("TERCET_LDPC_KERNEL");
  if (text.empty() || text == "auto") return KernelChoice::automatic;
  if (text == "general") return KernelChoice::general;
  if (text == "specialised") return KernelChoice::specialised;
  throw UsageError(fmt::format("TERCET_LDPC_KERNEL must be auto, general or specialised, not '{}'", text));
}

Hardware hardware_of(const Gpu& gpu) {
  return {.is_gpu = gpu.device().is_gpu,
          .is_cuda = gpu.device().backend == Backend::cuda,
          .max_group_size = gpu.traits().max_group_size,
          .shared_bytes = gpu.traits().max_shared_bytes};
}

DecoderKernels::DecoderKernels(std::shared_ptr<const Setup> setup, Gpu& gpu, KernelChoice choice,
                               double expected_frames)
    : setup_(std::move(setup)), gpu_(gpu), choice_(choice) {
  // A CPU runs the general kernel about as fast.
  if (!gpu.traits().can_specialise || (choice == KernelChoice::automatic && !gpu.device().is_gpu)) {
    choice_ = KernelChoice::general;
  }
  const int iterations =
      setup_->options.early_stop ? std::min(setup_->options.iterations, 4) : setup_->options.iterations;
  const double updates = std::isfinite(expected_frames) ? expected_frames * setup_->graph.edges() * iterations : 0;
  expected_seconds_ = updates / kGeneralPace / gpu.device().compute_units;
}

std::optional<DecoderKernels::Loaded> DecoderKernels::load(Plan plan) const {
  const Kernel& kernel = gpu_.load(*plan.source, plan.specialisation).kernel("decode");
  // NVIDIA's OpenCL reports 256 for every kernel, even one that has been compiled for a larger group.
  if (gpu_.traits().compute_capability == 0 && kernel.max_group_size() < plan.group_size) return std::nullopt;

  const Device& device = gpu_.device();
  const std::uint32_t resident = std::max(plan.groups, kernel.resident_groups(plan.group_size, plan.shared_bytes));
  const std::uint64_t memory = device.is_gpu ? device.memory_bytes / 4 : std::uint64_t{1} << 28;
  const std::uint64_t affordable =
      std::min<std::uint64_t>(memory, gpu_.traits().max_buffer_bytes) / std::max<std::size_t>(plan.scratch_bytes, 1);
  const std::uint64_t wanted = static_cast<std::uint64_t>(device.compute_units) * (device.is_gpu ? resident : 1);
  Buffer tables = plan.tables.empty() ? Buffer{} : gpu_.upload(plan.tables);
  plan.tables = {};
  return Loaded{.plan = std::move(plan),
                .kernel = &kernel,
                .tables = std::move(tables),
                .most_groups = static_cast<std::uint32_t>(std::clamp<std::uint64_t>(affordable, 1, wanted))};
}

const DecoderKernels::Loaded* DecoderKernels::specialised() {
  Specialised& next = specialised_.at(soft_ ? 1 : 0);
  bool waits = choice_ == KernelChoice::specialised;
  if (!std::exchange(next.planned, true)) {
    next.plan = specialised_plan(*setup_, hardware_of(gpu_), soft_);
    waits = waits || (next.plan && gpu_.is_built(*next.plan->source, next.plan->specialisation));
  }
  if (next.plan && (waits || std::max(expected_seconds_, busy_seconds_) >= kSecondsWorthABuild)) {
    next.build = std::async(std::launch::async, [this, plan = std::move(*next.plan)] { return load(plan); });
    next.plan.reset();
  }
  if (next.build.valid() && (waits || next.build.wait_for(std::chrono::seconds(0)) == std::future_status::ready)) {
    try {
      next.loaded = next.build.get();
    } catch (const DeviceError& error) {
      if (choice_ == KernelChoice::specialised) throw;
      build_failure_ = fmt::format(", for want of a specialised one ({})", error.what());  // The job can go on.
    }
  }
  return next.loaded ? &*next.loaded : nullptr;
}

const DecoderKernels::Loaded& DecoderKernels::current() {
  const std::scoped_lock lock(choosing_);
  if (const Loaded* found = choice_ == KernelChoice::general ? nullptr : specialised()) return *found;
  if (!general_) {
    Hardware hardware = hardware_of(gpu_);
    hardware.max_group_size = gpu_.load(kernels::general).kernel("decode").max_group_size();
    general_ = load(general_plan(*setup_, hardware));
  }
  if (!general_) throw DeviceError(fmt::format("{} cannot run groups of {} threads", gpu_.device().id, kWarp));
  return *general_;
}

double DecoderKernels::decode(Stream& stream, const DecodeJob& job) {
  if (job.posteriors.bytes != 0) {
    const std::scoped_lock lock(choosing_);
    soft_ = true;
  }
  const Loaded& loaded = current();
  const Plan& plan = loaded.plan;
  const bool general = plan.specialisation.empty();
  // In a small batch, each frame gets more of its group's threads.
  const std::uint32_t spread = std::bit_ceil(ceil_div(job.frames, gpu_.device().compute_units));
  const std::uint32_t group_frames = general ? std::min(plan.group_frames, spread) : plan.group_frames;
  const Batch batch{.frames = job.frames,
                    .columns = setup_->graph.n(),
                    .output_columns = job.output_columns,
                    .output_stride = job.output_stride,
                    .iterations = static_cast<u32>(setup_->options.iterations),
                    .early_stop = setup_->options.early_stop ? 1U : 0U,
                    .lanes = group_frames,
                    .zero = 0};
  const std::uint32_t groups = std::min(loaded.most_groups, ceil_div(job.frames, group_frames));

  std::unique_lock turn(launching_);
  const Buffer& scratch = scratch_.reserve(gpu_, groups * plan.scratch_bytes / (plan.group_frames / group_frames));
  const Buffer& ticket = ticket_.reserve(gpu_, sizeof(u32));
  stream.zero(ticket, 0, sizeof(u32));
  stream.start_timer();
  stream.launch(*loaded.kernel, {.groups = groups, .group_size = plan.group_size, .shared_bytes = plan.shared_bytes},
                {batch, numbers_for(*setup_, job.arithmetic, plan.halves), loaded.tables, scratch, ticket, job.llrs,
                 job.bits, job.posteriors, job.iterations, job.converged});
  const double seconds = stream.stop_timer();
  turn.unlock();

  const std::scoped_lock lock(choosing_);
  busy_seconds_ += seconds;
  return seconds;
}

double DecoderKernels::busy_seconds() {
  const std::scoped_lock lock(choosing_);
  return busy_seconds_;
}

void DecoderKernels::wait_for_specialised() {
  const std::scoped_lock lock(choosing_);
  if (choice_ == KernelChoice::automatic) choice_ = KernelChoice::specialised;
}

std::string DecoderKernels::name() {
  const Plan& plan = current().plan;
  const std::scoped_lock lock(choosing_);
  return plan.specialisation.empty() ? plan.name + build_failure_ : plan.name;
}

std::uint32_t DecoderKernels::slots() {
  const Loaded& loaded = current();
  return loaded.most_groups * loaded.plan.group_frames;
}

std::uint32_t DecoderKernels::output_columns(std::uint32_t wanted) const {
  const QuasiCyclic* blocks = setup_->graph.quasi_cyclic();
  return blocks != nullptr ? round_up(wanted, blocks->z) : wanted;
}

}  // namespace tercet::ldpc::gpu
