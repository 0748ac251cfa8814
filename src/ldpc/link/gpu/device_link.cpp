#include "ldpc/link/gpu/device_link.hpp"

#include <bit>

#include "ldpc/code/encoding_plan.hpp"
#include "ldpc/link/channel_settings.hpp"
#include "ldpc/link/gpu/kernels/chain.cl.hpp"

namespace tercet::ldpc::gpu {

#include "ldpc/link/gpu/kernels/chain_arguments.h"

namespace {

static_assert(sizeof(Failure) == 3 * sizeof(u32) && sizeof(ColumnKind) == 1);

/// Enough threads to fill any device, where a kernel loops over its work.
constexpr std::uint32_t kTallyThreads = 1 << 16;
constexpr std::uint32_t kResidentThreads = 1024;  ///< That any multiprocessor holds.

const Kernel& chain_kernel(Gpu& gpu, const std::string& name) { return gpu.load(kernels::chain).kernel(name); }

Chain chain_argument(const LinkOnDevice& tables, FrameRange frames) {
  return {.first_low = static_cast<u32>(frames.first),
          .first_high = static_cast<u32>(frames.first >> 32),
          .frames = frames.count,
          .columns = static_cast<u32>(tables.plan.column_kinds.size()),
          .data_columns = static_cast<u32>(tables.plan.data_columns.size()),
          .words = tables.words};
}

/// The kernel draws chain.data_columns words for each group, and then runs so many levels of the encoder.
void launch_encode(Gpu& gpu, Stream& stream, const LinkOnDevice& tables, const Chain& chain,
                   const ChannelSettings& link, u32 groups, u32 levels, const Buffer& words) {
  const Kernel& encode = chain_kernel(gpu, "encode");
  // An encoder with a dense part has nearly all its work in one level of thousands. That gets the threads that are
  // idle.
  const u32 affordable = std::bit_floor(kResidentThreads * gpu.device().compute_units / groups);
  const u32 steps = levels != 0 ? std::max(tables.mean_level_steps, std::min(tables.weighted_level_steps, affordable))
                                : chain.data_columns / 4;
  const u32 threads = gpu.device().is_gpu ? std::max(std::bit_ceil(steps), kWarp) : 16;
  stream.launch(encode, {.groups = groups, .group_size = std::min(threads, encode.max_group_size())},
                {chain, link, tables.data_columns, levels, tables.level_starts, tables.steps, tables.sources, words});
}

std::span<const std::uint32_t> sources_of(const EncodingPlan& plan, std::size_t step) {
  return std::span(plan.sources)
      .subspan(plan.source_starts[step], plan.source_starts[step + 1] - plan.source_starts[step]);
}

/// Which steps the first `columns` words depend on. At a high rate most of NR's parity is never sent.
std::vector<bool> steps_for_columns(const EncodingPlan& plan, std::uint32_t columns) {
  std::vector<bool> wanted_words(plan.word_count);
  std::fill_n(wanted_words.begin(), columns, true);
  std::vector<bool> wanted_steps(plan.targets.size());
  for (std::size_t step = plan.targets.size(); step-- > 0;) {
    if (!wanted_words[plan.targets[step]]) continue;
    wanted_steps[step] = true;
    for (const std::uint32_t source : sources_of(plan, step)) wanted_words[source] = true;
  }
  return wanted_steps;
}

/// An EncodingPlan with the sources of each warp's steps interleaved, so that it reads them from one cache line.
struct InterleavedPlan {
  std::vector<std::uint32_t> level_starts{0};
  std::vector<EncoderStep> steps;
  std::vector<std::uint32_t> sources;

  InterleavedPlan(const EncodingPlan& plan, const std::vector<bool>& wanted) {
    for (std::size_t level = 0; level + 1 < plan.level_starts.size(); ++level) {
      std::vector<std::uint32_t> kept;
      for (std::uint32_t step = plan.level_starts[level]; step < plan.level_starts[level + 1]; ++step) {
        if (wanted[step]) kept.push_back(step);
      }
      for (std::size_t first = 0; first < kept.size(); first += kWarp) {
        add_warp(plan, std::span(kept).subspan(first, std::min<std::size_t>(kWarp, kept.size() - first)));
      }
      if (!kept.empty()) level_starts.push_back(static_cast<std::uint32_t>(steps.size()));
    }
  }

  [[nodiscard]] std::uint32_t weighted_level_steps() const {
    std::uint64_t sum = 0;
    for (std::size_t level = 0; level + 1 < level_starts.size(); ++level) {
      const auto own = std::span(steps).subspan(level_starts[level], level_starts[level + 1] - level_starts[level]);
      for (const EncoderStep& step : own) sum += step.count * own.size();
    }
    return ceil_div(sum, sources.size() + 1);
  }

  void add_warp(const EncodingPlan& plan, std::span<const std::uint32_t> warp) {
    auto first = static_cast<u32>(sources.size());
    const auto stride = static_cast<u32>(warp.size());
    for (const std::uint32_t step : warp) {
      const auto own = sources_of(plan, step);
      sources.resize(std::max(sources.size(), first + own.size() * stride));
      for (std::size_t i = 0; i < own.size(); ++i) sources[first + i * stride] = own[i];
      steps.push_back(
          {.target = plan.targets[step], .first = first++, .count = static_cast<u32>(own.size()), .stride = stride});
    }
  }
};

}  // namespace

LinkOnDevice::LinkOnDevice(const Code& code, const LinkPlan& link, Gpu& gpu, std::optional<std::uint32_t> block_columns)
    : code(code), plan(link), data_columns(gpu.upload(link.data_columns)) {
  const auto columns = static_cast<std::uint32_t>(link.column_kinds.size());
  if (!link.zero_word) {
    const EncodingPlan& whole = encoding_plan(code);
    const InterleavedPlan encoder(whole, steps_for_columns(whole, block_columns.value_or(columns)));
    words = whole.word_count;
    levels = static_cast<std::uint32_t>(encoder.level_starts.size() - 1);
    mean_level_steps = ceil_div(encoder.steps.size(), std::max(levels, 1U));
    weighted_level_steps = encoder.weighted_level_steps();
    level_starts = gpu.upload(encoder.level_starts);
    steps = gpu.upload(encoder.steps);
    sources = gpu.upload(encoder.sources);
  }
  std::vector<ColumnKind> kinds = link.column_kinds;
  kinds.resize(round_up(columns, 4), ColumnKind::unsent);
  column_kinds = gpu.upload(kinds);
  std::vector<std::uint8_t> is_data(kinds.size());
  for (const std::uint32_t column : link.data_columns) is_data[column] = 1;
  counted = gpu.upload(is_data);
  if (!link.direct || block_columns) {
    points = gpu.upload(link.constellation.points);
    slot_columns = gpu.upload(link.slot_columns);
    column_slot_starts = gpu.upload(link.column_slot_starts);
    column_slots = gpu.upload(link.column_slots);
  }
}

void DeviceLink::transmit(Stream& stream, const ChannelPoint& point, FrameRange frames, const Buffer& llrs) {
  const Chain chain = chain_argument(tables_, frames);
  const ChannelSettings link = channel_settings(tables_.plan, point);
  const std::uint64_t bundles = bundles_of(frames);
  const std::size_t word_bytes = sizeof(u32) * (tables_.words != 0 ? bundles * tables_.words : tables_.code.n());
  const Buffer& words = words_.reserve(gpu_, word_bytes);
  if (tables_.words == 0 || chain.data_columns < tables_.code.k()) stream.zero(words, 0, word_bytes);

  if (tables_.words != 0) launch_encode(gpu_, stream, tables_, chain, link, bundles_of(frames), tables_.levels, words);

  if (tables_.plan.direct) {
    launch_threads(gpu_, stream, chain_kernel(gpu_, "send_directly"),
                   bundles * (kFramesPerDataWord / kDirectRun) * ceil_div(chain.columns, 4),
                   {chain, link, tables_.column_kinds, words, llrs});
  } else {
    launch_threads(gpu_, stream, chain_kernel(gpu_, "send"), std::uint64_t{frames.count} * chain.columns,
                   {chain, link, tables_.column_kinds, tables_.points, tables_.slot_columns, tables_.column_slot_starts,
                    tables_.column_slots, words, llrs});
  }
}

void DeviceLink::draw_data(Stream& stream, const ChannelPoint& point, FrameRange frames, std::uint32_t stride,
                           const Buffer& words) {
  Chain chain = chain_argument(tables_, frames);
  chain.words = stride;
  launch_encode(gpu_, stream, tables_, chain, channel_settings(tables_.plan, point), bundles_of(frames), 0, words);
}

void DeviceLink::run_encoder(Stream& stream, std::uint32_t count, std::uint32_t stride, const Buffer& words) {
  launch_encode(gpu_, stream, tables_, {.words = stride}, {}, count, tables_.levels, words);
}

Tally DeviceLink::count(Stream& stream, FrameRange frames, const DeviceDecisions& decisions) {
  const u32 fours = decisions.stride / 4;
  const Buffer& bit_errors = bit_errors_.reserve(gpu_, sizeof(u32) * frames.count);
  stream.zero(bit_errors, 0, sizeof(u32) * frames.count);
  launch_threads(gpu_, stream, chain_kernel(gpu_, "count_errors"), u64{bundles_of(frames)} * fours,
                 {chain_argument(tables_, frames), fours, tables_.counted, words_.get(), decisions.bits, bit_errors});
  return tally(stream, frames.count, decisions, bit_errors);
}

Tally DeviceLink::tally(Stream& stream, std::uint32_t frames, const DeviceDecisions& decisions,
                        const Buffer& bit_errors) {
  std::vector<u32> sums(decisions.most_iterations + 2);
  const Buffer& totals = totals_.reserve(gpu_, sizeof(u32) * sums.size());
  const Buffer& failures = failures_.reserve(gpu_, sizeof(Failure) * frames);
  stream.zero(totals, 0, totals.bytes);
  launch_threads(gpu_, stream, chain_kernel(gpu_, "tally"), std::min(frames, kTallyThreads),
                 {frames, decisions.iterations, decisions.converged, bit_errors, totals, failures});
  stream.download(sums.data(), totals, 0, sizeof(u32) * sums.size());
  stream.wait();

  Tally tally;
  tally.iteration_histogram.assign(sums.begin() + 1, sums.end());
  tally.failures.resize(sums[0]);
  if (!tally.failures.empty()) {
    stream.download(tally.failures.data(), failures, 0, sizeof(Failure) * tally.failures.size());
    stream.wait();
  }
  return tally;
}

}  // namespace tercet::ldpc::gpu
