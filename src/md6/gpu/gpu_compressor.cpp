#include "md6/gpu/gpu_compressor.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cassert>
#include <map>
#include <mutex>

#include "md6/cpu/host_compressor.hpp"
#include "md6/gpu/kernels/tree.cl.hpp"
#include "runtime/clock.hpp"

namespace tercet::md6 {
namespace {

// A file is read and copied by slices, its leaves are compressed by bundles of them, and the rest of the levels by
// runs. On an H200, slices of 2, 4 and 8 MiB in the same total memory gave 46, 49 and 35 GB/s from a cached file.
constexpr std::size_t kSliceBytes = 8 * kPieceBytes;
constexpr std::size_t kBundleBytes = 4 * kSliceBytes;
constexpr std::size_t kLongestRunBytes = 2 * kBundleBytes;

/// Up to this many nodes for each multiprocessor, the cooperative kernel ends first (H200; docs/papers.md).
constexpr std::uint64_t kCooperativeNodes = 48;

/// The sequential mode runs on one group, at a pace set by the latency of shared memory and not by the card's size. So
/// many loop turns take 2 ms on an H100. Mesa's llvmpipe leaves every loop of a kernel, in silence, after 65,535.
constexpr std::uint64_t kChainTurns = 1 << 14;
constexpr std::uint64_t kTurnsToLoadNode = 32;

/// What stays of a device between jobs, and like the device for the life of the process.
struct DeviceCompressors {
  explicit DeviceCompressors(int compute_units) : limits(compute_units) {}

  KernelLimits limits;
  std::mutex mutex;
  /// Last in, first out: a job that is repeated gets the same ones, whose buffers have the right sizes.
  std::vector<std::unique_ptr<GpuCompressor>> idle;
};

DeviceCompressors& compressors_of(const Device& device) {
  static std::mutex mutex;
  static auto& by_device = *new std::map<std::string, DeviceCompressors>;
  const std::scoped_lock lock(mutex);
  return by_device.try_emplace(device.id, device.compute_units).first->second;
}

/// Removes the first nodes of a row, and returns them.
Md6Row take_nodes(Md6Row& row, std::uint64_t most, const Config& config) {
  const std::uint64_t count = std::min(most, row.count);
  const Md6Row front{row.first_id, control_of(config.setup, row, count - 1), count};
  row.first_id += count;
  row.count -= count;
  return front;
}

}  // namespace

GpuCompressor::GpuCompressor(Gpu& gpu, KernelLimits& limits)
    : gpu_(gpu),
      limits_(limits),
      program_(gpu.load(kernels::tree)),
      wide_(program_.kernel("md6_wide")),
      cooperative_(program_.kernel("md6_cooperative_mask")),
      stream_(gpu.make_stream()) {
  if (gpu.traits().max_group_size < kMd6WideGroup) {
    throw DeviceError(fmt::format("{} runs groups of at most {} threads, and MD6 needs {}", gpu.device().id,
                                  gpu.traits().max_group_size, int{kMd6WideGroup}));
  }
}

std::size_t GpuCompressor::capacity() const { return kSliceBytes; }

std::uint64_t GpuCompressor::longest_run() const { return kLongestRunBytes / kPieceBytes; }

std::string GpuCompressor::reduce(const Config& config, std::span<const Md6Row> rows, std::string_view input) {
  reserve(input_, kSliceBytes);
  upload(0, input, rows.front().count * kBlockBytes, staging().data());
  return download(queue_rows(config, rows, {&input_}), rows.back().count * kChunkBytes);
}

ReducedPieces GpuCompressor::reduce_pieces(const Config& config, PieceRange pieces, const SliceReader& read) {
  const std::size_t wanted = pieces.size() * kPieceBytes;
  const std::size_t room = wanted <= kSliceBytes ? kSliceBytes : kLongestRunBytes;  // so that they grow only once
  reserve(input_, std::min(room, kBundleBytes));
  reserve(spare_, room / 4);
  reserve(chunks_[0], room / 16);
  reserve(chunks_[1], room / 64);
  std::size_t done = 0;
  for (bool more = true; more && done < wanted;) {
    const std::size_t asked = std::min(kBundleBytes, wanted - done);
    const std::size_t found = upload_slices(read, pieces.first * kPieceBytes + done, asked);
    if (found == 0) break;
    const Md6Row leaves = config.piece_rows(pieces.first + done / kPieceBytes, found).front();
    queue_rows(config, {&leaves, 1}, {&input_}, Place{&spare_, done / 4});
    done += found;
    more = found == asked;
  }
  if (done == 0) return {};
  const std::vector<Md6Row> rows = config.piece_rows(pieces.first, done);
  return {done, download(queue_rows(config, std::span(rows).subspan(1), {&spare_}), rows.back().count * kChunkBytes)};
}

std::size_t GpuCompressor::upload_slices(const SliceReader& read, std::uint64_t offset, std::size_t byte_count) {
  static_assert(kBundleBytes % (2 * kSliceBytes) == 0, "the next bundle starts with the slice that is free");
  std::size_t done = 0;
  for (std::size_t slice = 0; done < byte_count; ++slice) {
    const std::span<char> buffer = staging(slice % 2).first(std::min(kSliceBytes, byte_count - done));
    const std::string_view bytes = read(offset + done, buffer);
    stream_->wait();  // the other slice is copied before the next read overwrites it
    upload(done, bytes, divide_up(bytes.size(), kBlockBytes) * kBlockBytes, buffer.data());
    done += bytes.size();
    if (bytes.size() < buffer.size()) break;
  }
  return done;
}

std::string GpuCompressor::chain(const Config& config, const Md6Row& row, std::string_view chunk,
                                 std::string_view input) {
  reserve(input_, kChunkBytes + row.count * kChainBytes);
  upload(0, chunk, kChunkBytes, staging(0).data());
  upload(kChunkBytes, input, row.count * kChainBytes, staging(1).data());
  const Kernel& kernel = program_.kernel("md6_chain");
  const std::uint64_t node_turns = config.setup.rounds + kTurnsToLoadNode;
  const std::uint64_t most_nodes = std::min<std::uint64_t>(kChainTurns / node_turns, row.count);
  for (Md6Row rest = row; rest.count > 0;) {
    stream_->wait();
    throw_if_stopped();
    const u64 first_node = row.count - rest.count;
    const Md6Row part = take_nodes(rest, most_nodes, config);
    stream_->launch(kernel, {.groups = 1, .group_size = kMd6Steps}, {config.setup, part, input_, first_node});
  }
  std::string last_chunk = download({&input_}, kChunkBytes);
  // A driver that cuts long loops short still gives the known answers, so the host repeats each longest launch so far.
  if (most_nodes * node_turns > limits_.checked_chain_turns) {
    if (last_chunk != make_host_compressor(Backend::cpu)->chain(config, row, chunk, input))
      throw DeviceError(gpu_.device().id + " gave a wrong result in MD6's sequential mode");
    limits_.checked_chain_turns = most_nodes * node_turns;
  }
  return last_chunk;
}

std::string GpuCompressor::run(const Config& config, MessageBatch batch) {
  assert(batch.blocks.size() <= capacity());
  std::vector<Md6Node> nodes;
  for (const std::vector<Md6Node>& wave : batch.waves) nodes.insert(nodes.end(), wave.begin(), wave.end());
  reserve(input_, batch.arena_bytes);
  const Buffer& list = spare(nodes.size() * sizeof(Md6Node));
  upload(0, batch.blocks, batch.blocks.size(), staging().data());
  stream_->zero(input_, batch.blocks.size(), batch.arena_bytes - batch.blocks.size());
  stream_->upload(list, 0, nodes.data(), nodes.size() * sizeof(Md6Node));

  std::uint32_t first_listed = 0;
  for (const std::vector<Md6Node>& wave : batch.waves) {
    queue_row(config, {.count = wave.size()}, {&input_}, {&input_}, list, first_listed);
    first_listed += wave.size();
  }
  const std::size_t root_bytes = batch.root_count * kChunkBytes;
  return download({&input_, batch.arena_bytes - root_bytes}, root_bytes);
}

Place GpuCompressor::queue_padded_copy(Place input, std::size_t byte_count) {
  reserve(input_, byte_count + kBlockBytes);
  stream_->copy(input_, 0, *input.buffer, input.offset, byte_count);
  stream_->zero(input_, byte_count, kBlockBytes);
  return {&input_};
}

Place GpuCompressor::queue_rows(const Config& config, std::span<const Md6Row> rows, Place input,
                                std::optional<Place> output) {
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const Md6Row& row = rows[i];
    const bool is_last = i + 1 == rows.size();
    if (!is_last || !output) reserve(chunks_[i % 2], row.count * kChunkBytes);
    const Place chunks = is_last && output ? *output : Place{&chunks_[i % 2]};
    queue_row(config, row, input, chunks);
    if (row.count % 4 != 0 && (!is_last || output)) {  // the next level's missing children
      stream_->zero(*chunks.buffer, chunks.offset + row.count * kChunkBytes, (4 - row.count % 4) * kChunkBytes);
    }
    input = chunks;
  }
  return input;
}

const Buffer& GpuCompressor::spare(std::size_t byte_count) {
  reserve(spare_, byte_count);
  return spare_;
}

std::string GpuCompressor::download(Place from, std::size_t byte_count) {
  std::string bytes;
  while (bytes.size() < byte_count) {
    const std::size_t size = std::min(kSliceBytes, byte_count - bytes.size());
    stream_->download(staging().data(), *from.buffer, from.offset + bytes.size(), size);
    stream_->wait();
    bytes.append(staging().data(), size);
  }
  return bytes;
}

double GpuCompressor::time_kernel(const Config& config, const std::string& name, std::uint32_t node_count) {
  reserve(input_, node_count * kBlockBytes);
  reserve(spare_, node_count * kChunkBytes);
  stream_->zero(input_, 0, node_count * kBlockBytes);
  stream_->start_timer();
  launch(program_.kernel(name), config, config.row({.bit_count = node_count * kBlockBytes * 8}, false), {&input_},
         {&spare_});
  return stream_->stop_timer();
}

std::span<char> GpuCompressor::staging(std::size_t slice) {
  if (staging_.bytes < 2 * kSliceBytes) staging_ = gpu_.allocate_pinned(2 * kSliceBytes);
  return {reinterpret_cast<char*>(staging_.data()) + slice * kSliceBytes, kSliceBytes};
}

void GpuCompressor::reserve(Buffer& buffer, std::size_t byte_count) {
  if (buffer.bytes >= byte_count) return;
  stream_->wait();  // what is queued may use the old one
  buffer = {};
  buffer = gpu_.allocate(divide_up(byte_count, kPieceBytes) * kPieceBytes);
}

void GpuCompressor::upload(std::size_t offset, std::string_view bytes, std::size_t padded_size, char* staged) {
  if (bytes.data() != staged) bytes.copy(staged, bytes.size());
  std::fill(staged + bytes.size(), staged + padded_size, '\0');
  stream_->upload(input_, offset, staged, padded_size);
}

void GpuCompressor::queue_row(const Config& config, Md6Row row, Place input, Place output, const Buffer& list,
                              std::uint32_t first_listed) {
  const bool wide = suits_wide_kernel(config, row.count);
  LaunchLimit& limit = wide ? limits_.wide : limits_.cooperative;
  while (row.count > 0) {
    const Md6Row part = take_nodes(row, limit.nodes(config.setup.rounds), config);
    const bool is_timed = row.count > 0;  // by the host's clock, since some drivers' timers give 0
    if (is_timed) stream_->wait();
    throw_if_stopped();
    const Stopwatch watch;
    launch(wide ? wide_ : cooperative_, config, part, input, output, list, first_listed);
    if (!is_timed) return;
    stream_->wait();
    limit.record(part.count, config.setup.rounds, watch.seconds());
    if (list.bytes > 0) {
      first_listed += part.count;
    } else {
      input.offset += part.count * kBlockBytes;
      output.offset += part.count * kChunkBytes;
    }
  }
}

void GpuCompressor::launch(const Kernel& kernel, const Config& config, const Md6Row& row, Place input, Place output,
                           const Buffer& list, std::uint32_t first_listed) {
  assert(input.offset % kBlockBytes == 0 && output.offset % kChunkBytes == 0);
  const bool wide = &kernel == &wide_;
  const std::uint32_t group_size = wide ? kMd6WideGroup : kMd6CooperativeGroup;
  const std::uint64_t groups = divide_up(wide ? row.count : row.count * kMd6Steps, group_size);
  stream_->launch(kernel, {.groups = static_cast<std::uint32_t>(groups), .group_size = group_size},
                  {config.setup, row, *input.buffer, u64{input.offset / kBlockBytes}, *output.buffer,
                   u64{output.offset / kChunkBytes}, list, first_listed});
}

bool GpuCompressor::suits_wide_kernel(const Config& config, std::uint64_t node_count) const {
  if (config.gpu_kernel != GpuKernel::automatic) return config.gpu_kernel == GpuKernel::wide;
  return node_count > kCooperativeNodes * gpu_.device().compute_units;
}

std::shared_ptr<GpuCompressor> lend_gpu_compressor(const Device& device) {
  DeviceCompressors& kept = compressors_of(device);
  std::unique_ptr<GpuCompressor> compressor;
  if (const std::scoped_lock lock(kept.mutex); !kept.idle.empty()) {
    compressor = std::move(kept.idle.back());
    kept.idle.pop_back();
  }
  if (!compressor) compressor = std::make_unique<GpuCompressor>(open_gpu(device), kept.limits);
  return {compressor.release(), [&kept](GpuCompressor* returned) {
            std::unique_ptr<GpuCompressor> done(returned);
            try {
              done->wait();  // an exception may have left commands queued
            } catch (const DeviceError&) {
              return;
            }
            done->stop_on({});
            const std::scoped_lock lock(kept.mutex);
            kept.idle.push_back(std::move(done));
          }};
}

}  // namespace tercet::md6
