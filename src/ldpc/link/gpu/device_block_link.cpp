#include "ldpc/link/gpu/device_block_link.hpp"

#include <utility>

#include "ldpc/link/channel_settings.hpp"
#include "ldpc/link/gpu/kernels/blocks.cl.hpp"

namespace tercet::ldpc::gpu {

#include "ldpc/link/gpu/kernels/block_arguments.h"

namespace {

static_assert(sizeof(BlockId) == 2 * sizeof(u32) && sizeof(CheckRun) == 4 * sizeof(u32));

const Kernel& block_kernel(Gpu& gpu, const std::string& name) { return gpu.load(kernels::blocks).kernel(name); }

FrameOnDevice::Check upload_check(Gpu& gpu, const CheckPlan& plan) {
  std::vector<CheckRun> runs;
  for (const CheckRun& run : plan.runs) {
    for (u32 done = 0; done < run.count; done += kCheckRun) {
      runs.push_back(
          {run.first_place + done, std::min<u32>(run.count - done, kCheckRun), run.first_bit + done, run.first_target});
    }
  }
  return {plan.check, static_cast<u32>(runs.size()), gpu.upload(runs), gpu.upload(plan.check->masks),
          gpu.upload(plan.targets)};
}

}  // namespace

FrameOnDevice::FrameOnDevice(const FramePlan& plan, Gpu& gpu)
    : plan(plan), link(plan.layout.code, plan.channel, gpu, plan.rounds.back().graph.n()) {
  const LinkLayout& layout = plan.layout;
  if (!plan.channel.slot_flips.empty()) slot_flips = gpu.upload(plan.channel.slot_flips);
  std::vector<BlockShape> blocks;
  for (const BlockLayout& block : layout.blocks) {
    blocks.push_back({block.first_bit, block.bits, block.columns, layout.payload_columns(block)});
  }
  shapes = gpu.upload(blocks);
  for (const CheckPlan& check : plan.checks) checks.push_back(upload_check(gpu, check));
  if (layout.outer == OuterCode::crc) frame_crc = checks.front().masks;
  if (layout.has_block_crc()) block_crc = checks.back().masks;
}

auto DeviceBlockLink::blocks_argument() const {
  const FramePlan& plan = tables_.plan;
  return Blocks{.first_low = static_cast<u32>(frames_.first),
                .first_high = static_cast<u32>(frames_.first >> 32),
                .count = blocks_.empty() ? frames_.count * plan.blocks() : static_cast<u32>(blocks_.size()),
                .listed = blocks_.empty() ? 0U : 1U,
                .frame_blocks = plan.blocks(),
                .stride = plan.stride,
                .direct_stride = plan.direct_stride,
                .columns = plan.rounds[round_].graph.n(),
                .slots = plan.rounds[round_].slots,
                .first_column = plan.layout.first_column};
}

void DeviceBlockLink::begin(Stream& stream, const ChannelPoint& point, FrameRange frames) {
  point_ = point;
  frames_ = frames;
  const FramePlan& plan = tables_.plan;
  const u32 bundles = bundles_of(frames);
  const u32 places = plan.places();
  const std::size_t bytes = sizeof(u32) * bundles * places;
  const Buffer& words = words_.reserve(gpu_, bytes);
  stream.zero(words, 0, bytes);
  link_.draw_data(stream, point, frames, places, words);
  for (const FrameOnDevice::Check& step : tables_.checks) {
    launch_threads(gpu_, stream, block_kernel(gpu_, "add_check_bits"), u64{bundles} * step.run_count * step.check->bits,
                   {bundles, places, step.run_count, step.runs, step.check->bits, step.check->length, step.masks,
                    step.targets, words});
  }
  link_.run_encoder(stream, bundles * plan.blocks(), plan.stride, words);
}

void DeviceBlockLink::send(Stream& stream, std::size_t round, std::span<const BlockId> blocks, const Buffer& llrs) {
  round_ = round;
  blocks_ = blocks;
  if (!blocks.empty()) stream.upload(list_.reserve(gpu_, blocks.size_bytes()), 0, blocks.data(), blocks.size_bytes());
  const Blocks sent = blocks_argument();
  const LinkOnDevice& link = tables_.link;
  const ChannelSettings settings = channel_settings(link.plan, point_);
  if (tables_.plan.is_direct(round)) {
    launch_threads(gpu_, stream, block_kernel(gpu_, "send_blocks_directly"),
                   u64{sent.count} * ceil_div(sent.columns, 4),
                   {sent, settings, list_.get(), link.column_kinds, words_.get(), llrs});
  } else {
    launch_threads(gpu_, stream, block_kernel(gpu_, "send_blocks"), u64{sent.count} * sent.columns,
                   {sent, settings, list_.get(), link.column_kinds, link.points, link.slot_columns,
                    link.column_slot_starts, link.column_slots, tables_.slot_flips, words_.get(), llrs});
  }
}

Tally DeviceBlockLink::examine(Stream& stream, const DeviceDecisions& decisions, std::vector<BlockFault>& faults) {
  const Blocks sent = blocks_argument();
  const u32 fours = decisions.stride / 4;
  const Buffer& bit_errors = bit_errors_.reserve(gpu_, sizeof(u32) * sent.count);
  stream.zero(bit_errors, 0, sizeof(u32) * sent.count);
  launch_threads(gpu_, stream, block_kernel(gpu_, "count_block_errors"), u64{sent.count} * kBlockThreads,
                 {sent, list_.get(), tables_.shapes, fours, words_.get(), decisions.bits, bit_errors});
  Tally tally = link_.tally(stream, sent.count, decisions, bit_errors);
  const std::vector<Failure> failures = std::exchange(tally.failures, {});
  if (failures.empty()) return tally;

  std::vector<FaultDetails> details(failures.size());
  const auto count = static_cast<u32>(failures.size());
  const std::size_t bytes = sizeof(FaultDetails) * count;
  // For all the blocks, since a buffer that grew with the failures would be freed and taken again and again.
  const Buffer& found = details_.reserve(gpu_, sizeof(FaultDetails) * sent.count);
  stream.zero(found, 0, bytes);
  launch_threads(gpu_, stream, block_kernel(gpu_, "describe_faults"), u64{count} * kBlockThreads,
                 {sent, list_.get(), tables_.shapes, fours, words_.get(), decisions.bits, count, link_.failures(),
                  tables_.block_crc, tables_.frame_crc, found});
  stream.download(details.data(), found, 0, bytes);
  stream.wait();
  for (std::size_t i = 0; i < count; ++i) {
    const u32 index = failures[i].offset;
    faults.push_back(
        {.id = blocks_.empty() ? BlockId{index / sent.frame_blocks, index % sent.frame_blocks} : blocks_[index],
         .wrong = failures[i].bit_errors,
         .wrong_payload = details[i].wrong_payload,
         .block_syndrome = details[i].block_syndrome,
         .frame_syndrome = details[i].frame_syndrome,
         .converged = failures[i].converged != 0,
         .all_zero = details[i].any_one == 0});
  }
  return tally;
}

}  // namespace tercet::ldpc::gpu
