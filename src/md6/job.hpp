// One call of the library: the top of the tree on the calling thread, and the pieces below it on a pool.
#pragma once

#include <functional>
#include <memory>

#include "md6/backends.hpp"
#include "md6/tree/tree.hpp"
#include "runtime/clock.hpp"
#include "runtime/pool.hpp"

namespace tercet::md6 {

/// A SliceReader for many threads at once. It may give up when a stop is requested.
using PieceReader =
    std::function<std::string_view(std::uint64_t offset, std::span<char> buffer, const std::stop_token&)>;

struct PieceSource {
  PieceReader read;
  /// False for a pipe: each offset must be asked for once, and soon after the one before.
  bool seekable = true;
  RemotePlan remote;
};

/// The workers behind Job::add_pieces().
WorkerFactory piece_workers(const Config& config, const PieceSource& source);

/// How many workers a device gets from this many threads.
int worker_count(const Device& device, int threads);

/// The device for what the calling thread compresses: the one that is named, else the CPU.
Device home_device(const Execution& execution);

class Job {
 public:
  /// `total_bytes` is for the progress reports; 0 if not known.
  Job(const Config& config, const Execution& execution, const Device& home, std::uint64_t total_bytes);

  [[nodiscard]] const Config& config() const { return config_; }
  [[nodiscard]] const Execution& execution() const { return execution_; }
  [[nodiscard]] Compressor& home() const { return *home_; }

  Digest hash(Message message);

  /// Appends bytes to a tree that has had `tree_bytes` so far.
  void add(Tree& tree, std::uint64_t tree_bytes, std::string_view bytes);
  /// The same on the calling thread alone.
  void add_here(Tree& tree, std::string_view bytes);
  /// Appends pieces up to the first that is not whole, and returns the count of their bytes.
  /// Needs: as Tree::add_pieces.
  std::uint64_t add_pieces(Tree& tree, PieceRange pieces, const PieceSource& source);

  /// Reports progress, and throws Cancelled on request.
  void advance(std::uint64_t byte_count);
  /// Tells the user of the home device, unless a pool has told of its own.
  void announce_home() const;

 private:
  Config config_;
  const Execution& execution_;
  Device home_device_;
  std::shared_ptr<Compressor> home_;
  Progress progress_;
  Stopwatch stopwatch_;
  bool had_pool_ = false;
};

}  // namespace tercet::md6
