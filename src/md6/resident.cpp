#include "md6/resident.hpp"

#include <algorithm>

#include "md6/gpu/gpu_compressor.hpp"
#include "md6/job.hpp"
#include "runtime/text.hpp"

namespace tercet::md6 {
namespace {

/// A run is what a stream reduces at once, and only by the levels that fill the card. Two streams take turns, so that
/// each fills the gaps that the other leaves between its kernels. They hold 160 MiB of scratch memory.
constexpr std::size_t kRunBytes = std::size_t{256} << 20;
constexpr std::size_t kRunLevels = 3;
/// Input that is not aligned has to be copied, which takes memory too.
constexpr std::size_t kCopiedRunBytes = kRunBytes / 4;
/// The chunks of the runs of a section are gathered on the card, and go through the narrow levels together.
constexpr std::size_t kGatheredBytes = std::size_t{64} << 20;

/// No pool: nothing here waits for the host, whose threads take longer to wake than the narrow levels take to run.
class ResidentHash {
 public:
  ResidentHash(Job& job, const Device& device, const Buffer& memory, bool aligned)
      : job_(job),
        config_(job.config()),
        memory_(memory),
        aligned_(aligned),
        streams_{lend_gpu_compressor(device), lend_gpu_compressor(device)} {
    for (const auto& stream : streams_) stream->stop_on(job.execution().stop);
  }

  Digest run(std::size_t byte_count) {
    Tree tree(config_);
    const std::size_t section = kGatheredBytes << (2 * std::min<std::size_t>(config_.levels, kRunLevels));
    for (std::size_t first = 0; first < byte_count; first += section) {
      const std::size_t size = std::min(section, byte_count - first);
      if (config_.levels == 0) {
        job_.add_here(tree, streams_[0]->download({&memory_, first}, size));
        continue;
      }
      std::vector<Md6Row> rows = config_.top_rows(1, size * 8);
      const bool has_root = size == byte_count && rows.back().count == 1;
      if (!has_root) rows = config_.piece_rows(first / kPieceBytes, size);
      const std::string chunks = reduce_section(first, size, rows);
      job_.advance(size);
      if (has_root) return config_.digest_of_root(chunks);
      tree.add_pieces(chunks, job_.home());
    }
    return std::move(tree).finish(job_.home());
  }

 private:
  std::string reduce_section(std::size_t first, std::size_t size, std::span<const Md6Row> rows) {
    GpuCompressor& main = *streams_[0];
    const std::size_t result_bytes = rows.back().count * kChunkBytes;
    if (size <= kCopiedRunBytes)
      return main.download(main.queue_rows(config_, rows, blocks_at(main, first, size)), result_bytes);

    const std::size_t run_levels = std::min(rows.size(), kRunLevels);
    const Buffer& gathered = main.spare(rows[run_levels - 1].count * kChunkBytes);
    for (std::size_t done = 0, turn = 0; done < size; ++turn) {
      std::size_t run = std::min(aligned_ ? kRunBytes : kCopiedRunBytes, size - done);
      if (run % kBlockBytes != 0 && run > kPieceBytes) run -= run % kPieceBytes;  // only the last piece is then copied
      std::vector<Md6Row> run_rows = config_.piece_rows((first + done) / kPieceBytes, run);
      run_rows.resize(run_levels);
      GpuCompressor& stream = *streams_[turn % 2];
      stream.queue_rows(config_, run_rows, blocks_at(stream, first + done, run),
                        Place{&gathered, done >> (2 * run_levels)});
      done += run;
    }
    streams_[1]->wait();
    return main.download(main.queue_rows(config_, rows.subspan(run_levels), {&gathered}), result_bytes);
  }

  Place blocks_at(GpuCompressor& stream, std::size_t first, std::size_t size) const {
    const Place place{&memory_, first};
    return aligned_ && size % kBlockBytes == 0 ? place : stream.queue_padded_copy(place, size);
  }

  Job& job_;
  const Config& config_;
  const Buffer& memory_;
  bool aligned_;
  std::array<std::shared_ptr<GpuCompressor>, 2> streams_;
};

}  // namespace

Digest hash_resident(const Config& config, const Execution& execution, const Device& device, const Buffer& memory,
                     std::size_t byte_count, bool aligned) {
  Job job(config, execution, device, byte_count);
  return ResidentHash(job, device, memory, aligned).run(byte_count);
}

Digest hash_cuda_memory(const void* cuda_address, std::size_t byte_count, const Parameters& parameters,
                        const Execution& execution) {
  const Config config(parameters);
  if (byte_count == 0) return hash({}, parameters, execution);  // an empty tensor has no address
  const Device device = cuda_device_holding(cuda_address);
  if (!DeviceChoice(execution.device).allows(device)) {
    throw UsageError("the memory is on " + device.id + ", so it cannot be hashed on " + excerpt(execution.device));
  }
  return hash_resident(config, execution, device, open_gpu(device).borrow(cuda_address, byte_count), byte_count,
                       reinterpret_cast<std::uintptr_t>(cuda_address) % 16 == 0);
}

}  // namespace tercet::md6
