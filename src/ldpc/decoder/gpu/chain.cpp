#include "ldpc/decoder/gpu/chain.hpp"

#include <bit>

#include "ldpc/code/encoding_plan.hpp"
#include "ldpc/decoder/gpu/kernel_types.hpp"
#include "ldpc/decoder/gpu/kernels/chain.cl.hpp"
#include "ldpc/decoder/gpu/plan.hpp"
#include "ldpc/link/channel_settings.hpp"

namespace tercet::ldpc::gpu {
namespace {

static_assert(sizeof(Failure) == 3 * sizeof(u32) && sizeof(ColumnKind) == 1);

/// Enough threads to fill any device, where a kernel loops over its work.
constexpr std::uint32_t kTallyThreads = 1 << 16;

/// At least so many threads, in groups of any size.
void launch_threads(Gpu& gpu, Stream& stream, const std::string& name, std::uint64_t threads,
                    std::initializer_list<Argument> arguments) {
  const Kernel& kernel = gpu.load(kernels::chain).kernel(name);
  const std::uint32_t group_size = std::min(kernel.max_group_size(), gpu.device().is_gpu ? 256U : 16U);
  stream.launch(kernel, {.groups = ceil_div(threads, group_size), .group_size = group_size}, arguments);
}

Chain chain_argument(const Setup& setup, const ChainTables& tables, FrameRange frames) {
  return {.first_low = static_cast<u32>(frames.first),
          .first_high = static_cast<u32>(frames.first >> 32),
          .frames = frames.count,
          .columns = setup.graph.n(),
          .data_columns = static_cast<u32>(setup.link.data_columns.size()),
          .words = tables.words};
}

std::uint64_t bundles_of(FrameRange frames) {
  return ceil_div(frames.first % kFramesPerDataWord + frames.count, kFramesPerDataWord);
}

/// The steps that the first `columns` words depend on. At a high rate most of NR's parity is never sent.
EncodingPlan steps_for_columns(const EncodingPlan& plan, std::uint32_t columns) {
  const auto sources_of = [&](std::size_t step) {
    return std::span(plan.sources)
        .subspan(plan.source_starts[step], plan.source_starts[step + 1] - plan.source_starts[step]);
  };
  std::vector<bool> wanted_words(plan.word_count);
  std::fill_n(wanted_words.begin(), columns, true);
  std::vector<bool> wanted_steps(plan.targets.size());
  for (std::size_t step = plan.targets.size(); step-- > 0;) {
    if (!wanted_words[plan.targets[step]]) continue;
    wanted_steps[step] = true;
    for (const std::uint32_t source : sources_of(step)) wanted_words[source] = true;
  }

  EncodingPlan kept;
  for (std::size_t level = 0; level + 1 < plan.level_starts.size(); ++level) {
    for (std::uint32_t step = plan.level_starts[level]; step < plan.level_starts[level + 1]; ++step) {
      if (!wanted_steps[step]) continue;
      kept.targets.push_back(plan.targets[step]);
      std::ranges::copy(sources_of(step), std::back_inserter(kept.sources));
      kept.source_starts.push_back(static_cast<std::uint32_t>(kept.sources.size()));
    }
    if (kept.targets.size() > kept.level_starts.back()) {
      kept.level_starts.push_back(static_cast<std::uint32_t>(kept.targets.size()));
    }
  }
  kept.word_count = plan.word_count;
  return kept;
}

}  // namespace

ChainTables::ChainTables(const Setup& setup, Gpu& gpu) : data_columns(gpu.upload(setup.link.data_columns)) {
  const LinkPlan& link = setup.link;
  if (!link.zero_word) {
    const EncodingPlan plan = steps_for_columns(encoding_plan(setup.code), setup.graph.n());
    words = plan.word_count;
    levels = static_cast<std::uint32_t>(plan.level_starts.size() - 1);
    mean_level_steps = ceil_div(plan.targets.size(), std::max(levels, 1U));
    level_starts = gpu.upload(plan.level_starts);
    targets = gpu.upload(plan.targets);
    source_starts = gpu.upload(plan.source_starts);
    sources = gpu.upload(plan.sources);
  }
  std::vector<ColumnKind> kinds = link.column_kinds;
  kinds.resize(round_up(setup.graph.n(), 4), ColumnKind::unsent);
  column_kinds = gpu.upload(kinds);
  if (!link.direct) {
    points = gpu.upload(link.constellation.points);
    slot_columns = gpu.upload(link.slot_columns);
    column_slot_starts = gpu.upload(link.column_slot_starts);
    column_slots = gpu.upload(link.column_slots);
  }
}

void DeviceChain::transmit(const ChannelPoint& point, FrameRange frames, const Buffer& llrs) {
  const Chain chain = chain_argument(setup_, tables_, frames);
  const ChannelSettings link = channel_settings(setup_.link, point);
  const std::uint64_t bundles = bundles_of(frames);
  const std::size_t word_bytes = sizeof(u32) * (tables_.words != 0 ? bundles * tables_.words : setup_.code.n());
  const Buffer& words = words_.reserve(gpu_, word_bytes);
  if (tables_.words == 0 || chain.data_columns < setup_.code.k()) stream_.zero(words, 0, word_bytes);

  if (tables_.words != 0) {
    const Kernel& encode = gpu_.load(kernels::chain).kernel("encode");
    const std::uint32_t threads = gpu_.device().is_gpu ? std::max(std::bit_ceil(tables_.mean_level_steps), kWarp) : 16;
    stream_.launch(encode,
                   {.groups = static_cast<u32>(bundles), .group_size = std::min(threads, encode.max_group_size())},
                   {chain, link, tables_.data_columns, tables_.levels, tables_.level_starts, tables_.targets,
                    tables_.source_starts, tables_.sources, words});
  }

  if (setup_.link.direct) {
    launch_threads(gpu_, stream_, "send_directly",
                   bundles * (kFramesPerDataWord / kDirectRun) * ceil_div(chain.columns, 4),
                   {chain, link, tables_.column_kinds, words, llrs});
  } else {
    launch_threads(gpu_, stream_, "send", std::uint64_t{frames.count} * chain.columns,
                   {chain, link, tables_.column_kinds, tables_.points, tables_.slot_columns, tables_.column_slot_starts,
                    tables_.column_slots, words, llrs});
  }
}

Tally DeviceChain::count(FrameRange frames, const Decisions& decisions) {
  const Chain chain = chain_argument(setup_, tables_, frames);
  std::vector<u32> sums(setup_.options.iterations + 2);
  const Buffer& bit_errors = bit_errors_.reserve(gpu_, sizeof(u32) * frames.count);
  const Buffer& totals = totals_.reserve(gpu_, sizeof(u32) * sums.size());
  const Buffer& failures = failures_.reserve(gpu_, sizeof(Failure) * frames.count);
  stream_.zero(bit_errors, 0, sizeof(u32) * frames.count);
  stream_.zero(totals, 0, totals.bytes);
  launch_threads(gpu_, stream_, "count_errors", bundles_of(frames) * chain.data_columns,
                 {chain, decisions.columns, tables_.data_columns, words_.get(), decisions.bits, bit_errors});
  launch_threads(gpu_, stream_, "tally", std::min(frames.count, kTallyThreads),
                 {frames.count, decisions.iterations, decisions.converged, bit_errors, totals, failures});
  stream_.download(sums.data(), totals, 0, sizeof(u32) * sums.size());
  stream_.wait();

  Tally tally;
  tally.iteration_histogram.assign(sums.begin() + 1, sums.end());
  tally.failures.resize(sums[0]);
  if (!tally.failures.empty()) {
    stream_.download(tally.failures.data(), failures, 0, sizeof(Failure) * tally.failures.size());
    stream_.wait();
  }
  return tally;
}

std::optional<std::uint32_t> find_nan(Gpu& gpu, Stream& stream, const Buffer& values, std::uint32_t count,
                                      const Buffer& found) {
  u32 complement = 0;
  stream.zero(found, 0, sizeof complement);
  launch_threads(gpu, stream, "find_nan", ceil_div(count, kNanRun), {values, count, found});
  stream.download(&complement, found, 0, sizeof complement);
  stream.wait();
  return complement != 0 ? std::optional(~complement) : std::nullopt;
}

}  // namespace tercet::ldpc::gpu
