// What a back end does: many compressions, of which it is told every word U and V. The tree is not its concern.
#pragma once

#include <functional>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "md6/tree/config.hpp"
#include "runtime/pool.hpp"

namespace tercet::md6 {

/// The compressions of many small messages. Blocks and chunks share one arena: a node writes its chunk straight into
/// its parent's block. In the arena, `blocks` are followed by zeros, of which the last `root_count` chunks receive the
/// roots.
struct MessageBatch {
  std::string blocks;
  std::size_t arena_bytes = 0;
  std::size_t root_count = 0;
  /// A wave's nodes need only those of earlier waves.
  std::vector<std::vector<Md6Node>> waves;
};

/// Gives the message's bytes at an offset: as many as `buffer` holds, or fewer at its end. They may be put there, or
/// lie elsewhere.
using SliceReader = std::function<std::string_view(std::uint64_t offset, std::span<char> buffer)>;

struct ReducedPieces {
  std::uint64_t byte_count = 0;  ///< Less than was asked for at the message's end.
  std::string chunks;
};

/// Serves one thread at a time. Inputs are padded with zeros as far as their last node needs.
class Compressor {
 public:
  virtual ~Compressor() = default;

  /// Once this stop is requested, a call throws Cancelled: on a GPU, after at most one more launch.
  void stop_on(std::stop_token stop) { stop_ = std::move(stop); }

  /// The most input that a call takes at once: whole pieces.
  [[nodiscard]] virtual std::size_t capacity() const = 0;
  /// The most pieces for reduce_pieces().
  [[nodiscard]] virtual std::uint64_t longest_run() const = 0;
  /// How much input is worth gathering for a call: whole nodes of either mode, up to capacity().
  [[nodiscard]] virtual std::size_t gather_bytes() const = 0;

  /// Compresses `input` by the first row, its chunks by the next, and so on. Returns the chunks of the last row.
  virtual std::string reduce(const Config& config, std::span<const Md6Row> rows, std::string_view input) = 0;
  /// Reads pieces, capacity() bytes at a time, and reduces them by Config::piece_rows().
  virtual ReducedPieces reduce_pieces(const Config& config, PieceRange pieces, const SliceReader& read) = 0;
  /// A row of the sequential mode, after `chunk`. Returns the chunk of its last node.
  virtual std::string chain(const Config& config, const Md6Row& row, std::string_view chunk,
                            std::string_view input) = 0;
  /// Returns the roots. Needs: batch.blocks fit capacity().
  virtual std::string run(const Config& config, MessageBatch batch) = 0;

 protected:
  void throw_if_stopped() const {
    if (stop_.stop_requested()) throw Cancelled();
  }

 private:
  std::stop_token stop_;
};

}  // namespace tercet::md6
