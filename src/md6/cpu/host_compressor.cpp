#include "md6/cpu/host_compressor.hpp"

#include <algorithm>
#include <array>

#include "md6/cpu/compress_simd.hpp"
#include "md6/cpu/reference.hpp"
#include "runtime/input_file.hpp"

namespace tercet::md6 {
namespace {

void compress_plainly(const Md6Setup& setup, std::span<const Compression> compressions) {
  const reference::Key key = std::to_array(setup.key);
  for (const Compression& one : compressions) {
    reference::compress(key, one.id, one.control, {one.block, kBlockBytes}).copy(one.chunk, kChunkBytes);
  }
}

class HostCompressor final : public Compressor {
 public:
  explicit HostCompressor(Backend backend) : compress_(backend == Backend::cpu ? compress_simd : compress_plainly) {}

  [[nodiscard]] std::size_t capacity() const override { return kPieceBytes; }
  [[nodiscard]] std::uint64_t longest_run() const override { return 8; }
  [[nodiscard]] std::size_t gather_bytes() const override { return 48 * kBlockBytes; }

  std::string reduce(const Config& config, std::span<const Md6Row> rows, std::string_view input) override {
    std::string chunks(rows.front().count * kChunkBytes, '\0');
    for (const Md6Row& row : rows) {
      std::array<char, kBlockBytes> last_block{};
      input.copy(last_block.data(), kBlockBytes, (row.count - 1) * kBlockBytes);
      compress_each(config, row.count, [&](std::size_t i) {
        const char* block = i + 1 == row.count ? last_block.data() : &input[i * kBlockBytes];
        return Compression{row.first_id + i, control_of(config.setup, row, i), block, &chunks[i * kChunkBytes]};
      });
      input = {chunks.data(), row.count * kChunkBytes};  // the next level shrinks it in place
    }
    return std::string(input);
  }

  ReducedPieces reduce_pieces(const Config& config, PieceRange pieces, const SliceReader& read) override {
    if (!staging_) staging_ = std::make_unique_for_overwrite<ReadBuffer<kPieceBytes>>();
    ReducedPieces reduced;
    for (std::uint64_t piece = pieces.first; piece < pieces.end; ++piece) {
      const std::string_view input = read(piece * kPieceBytes, staging_->bytes);
      if (!input.empty()) reduced.chunks += reduce(config, config.piece_rows(piece, input.size()), input);
      reduced.byte_count += input.size();
      if (input.size() < kPieceBytes) break;
    }
    return reduced;
  }

  std::string chain(const Config& config, const Md6Row& row, std::string_view chunk, std::string_view input) override {
    throw_if_stopped();
    std::string block(chunk);
    for (std::size_t i = 0; i < row.count; ++i) {
      block.append(input.substr(i * kChainBytes, kChainBytes)).resize(kBlockBytes);
      const Compression link{row.first_id + i, control_of(config.setup, row, i), block.data(), block.data()};
      compress_(config.setup, {&link, 1});
      block.resize(kChunkBytes);
    }
    return block;
  }

  std::string run(const Config& config, MessageBatch batch) override {
    std::string& arena = batch.blocks;
    arena.resize(batch.arena_bytes);
    for (const std::vector<Md6Node>& wave : batch.waves) {
      compress_each(config, wave.size(), [&](std::size_t i) {
        const Md6Node& node = wave[i];
        return Compression{node.id, node.control, &arena[node.block * kBlockBytes], &arena[node.chunk * kChunkBytes]};
      });
    }
    return arena.substr(arena.size() - batch.root_count * kChunkBytes);
  }

 private:
  template <class Describe>
  void compress_each(const Config& config, std::size_t count, const Describe& describe) const {
    throw_if_stopped();
    std::array<Compression, 256> group;  // NOLINT(*-member-init): filled as far as it is used
    for (std::size_t first = 0; first < count; first += group.size()) {
      const std::size_t size = std::min(group.size(), count - first);
      for (std::size_t i = 0; i < size; ++i) group[i] = describe(first + i);
      compress_(config.setup, {group.data(), size});
    }
  }

  decltype(&compress_simd) compress_;
  std::unique_ptr<ReadBuffer<kPieceBytes>> staging_;
};

}  // namespace

std::shared_ptr<Compressor> make_host_compressor(Backend backend) { return std::make_shared<HostCompressor>(backend); }

}  // namespace tercet::md6
