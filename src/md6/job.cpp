#include "md6/job.hpp"

#include <algorithm>
#include <atomic>
#include <thread>
#include <utility>

namespace tercet::md6 {
namespace {

/// So many threads that read from the page cache fill the fastest bus. Each holds 34.5 MiB of buffers.
constexpr int kMaxGpuWorkers = 14;

/// What the workers of a process share.
struct PieceContext {
  Config config;
  PieceSource source;
  std::atomic<int> feeding_gpus = 0;  ///< Threads that are reading for a GPU just now.
};

class PieceWorker final : public Worker {
 public:
  PieceWorker(std::shared_ptr<PieceContext> context, Device device, int threads, int index)
      : context_(std::move(context)), device_(std::move(device)), threads_(threads), index_(index) {}

  Grain begin(std::string_view task) override {
    compressor_ = make_compressor(device_);
    const std::uint64_t slice = compressor_->capacity() / kPieceBytes;
    if (!context_->source.seekable) return {.least = slice, .most = slice};
    // The first worker to come back must not take most of a short message.
    const std::uint64_t fair_share = Unpacker(task).next<std::uint64_t>() / threads_ / 8;
    // On a slow disk the pace keeps the runs at one slice, and so the reads in order.
    return {.least = slice, .most = std::clamp(fair_share, slice, compressor_->longest_run()), .seconds = 0.02};
  }

  Bytes run(PieceRange pieces, const std::stop_token& stop) override {
    const auto read = [&](std::uint64_t offset, std::span<char> buffer) {
      if (device_.is_gpu) return feed_gpu(offset, buffer, stop);
      give_way_to_feeders();
      return context_->source.read(offset, buffer, stop);
    };
    compressor_->stop_on(stop);
    try {
      const ReducedPieces reduced = compressor_->reduce_pieces(context_->config, pieces, read);
      return pack(reduced.byte_count) + reduced.chunks;
    } catch (const Cancelled&) {
      return {};  // the pool discards it
    } catch (const DeviceError& error) {
      if (context_->source.seekable) throw;
      throw Error(error.what());  // no other device can take over: the pipe's data is gone
    }
  }

 private:
  std::string_view feed_gpu(std::uint64_t offset, std::span<char> buffer, const std::stop_token& stop) const {
    ++context_->feeding_gpus;
    const std::string_view bytes = context_->source.read(offset, buffer, stop);  // an exception ends every worker
    if (bytes.data() != buffer.data()) bytes.copy(buffer.data(), bytes.size());
    --context_->feeding_gpus;
    return {buffer.data(), bytes.size()};
  }

  /// A core does several times more good by feeding a GPU than by hashing, so the CPU's workers take the cores that
  /// are left. They do not wait long, since they hold pieces.
  void give_way_to_feeders() const {
    constexpr std::chrono::milliseconds kPause(4);
    const auto is_crowded = [this] { return context_->feeding_gpus >= std::max(threads_ - index_, 1); };
    for (int pauses = 0; pauses < 4 && context_->source.seekable && is_crowded(); ++pauses) {
      std::this_thread::sleep_for(kPause);
    }
  }

  std::shared_ptr<PieceContext> context_;
  Device device_;
  int threads_;
  int index_;  ///< Among the workers of its device.
  std::shared_ptr<Compressor> compressor_;
};

}  // namespace

WorkerFactory piece_workers(const Config& config, const PieceSource& source) {
  const auto context = std::make_shared<PieceContext>();
  context->config = config;
  context->source = source;
  return [context](const Device& device, int threads) {
    Workers workers;
    for (int i = 0; i < worker_count(device, threads); ++i) {
      workers.push_back(std::make_unique<PieceWorker>(context, device, threads, i));
    }
    return workers;
  };
}

int worker_count(const Device& device, int threads) {
  if (!runs_kernels(device)) return threads;
  return device.is_gpu ? std::clamp(threads, 2, kMaxGpuWorkers) : 2;
}

Device home_device(const Execution& execution) {
  // Not cpu_device(): asking the system for its name and size takes longer than hashing a small file.
  static const Device kCpu{.backend = Backend::cpu, .id = "cpu", .name = "the calling thread"};
  if (execution.threads != 0) thread_count(execution);  // for its check
  if (DeviceChoice(execution.device).allows(kCpu)) return kCpu;
  const std::vector<Device> named = DeviceChoice(execution.device).named_devices();
  return named.size() == 1 ? named.front() : kCpu;
}

Job::Job(const Config& config, const Execution& execution, const Device& home, std::uint64_t total_bytes)
    : config_(config),
      execution_(execution),
      home_device_(home),
      home_(make_compressor(home)),
      progress_{.total = static_cast<double>(total_bytes), .unit = "B"} {
  if (execution.stop.stop_requested()) throw Cancelled();
  home_->stop_on(execution.stop);
}

Digest Job::hash(Message message) {
  Tree tree(config_);
  add(tree, 0, whole_bytes_of(message));
  return std::move(tree).finish(*home_, extra_bits_of(message));
}

void Job::add(Tree& tree, std::uint64_t tree_bytes, std::string_view bytes) {
  const PieceRange pieces{divide_up(tree_bytes, kPieceBytes), (tree_bytes + bytes.size()) / kPieceBytes};
  if (config_.levels > 0 && pieces.end >= pieces.first + 2) {
    add_here(tree, bytes.substr(0, pieces.first * kPieceBytes - tree_bytes));
    const auto read = [bytes, tree_bytes](std::uint64_t offset, std::span<char> buffer, const std::stop_token&) {
      return bytes.substr(offset - tree_bytes, buffer.size());
    };
    add_pieces(tree, pieces, {.read = read});
    bytes.remove_prefix(pieces.end * kPieceBytes - tree_bytes);
  }
  add_here(tree, bytes);
}

void Job::add_here(Tree& tree, std::string_view bytes) {
  while (!bytes.empty()) {
    const std::string_view part = bytes.substr(0, 3 * kPieceBytes);
    tree.add(part, *home_);
    bytes.remove_prefix(part.size());
    advance(part.size());
  }
}

std::uint64_t Job::add_pieces(Tree& tree, PieceRange pieces, const PieceSource& source) {
  Execution execution = execution_;
  if (std::cmp_less(pieces.size(), thread_count(execution))) execution.threads = static_cast<int>(pieces.size());
  // Threads that mostly wait for the disk would keep a GPU waiting too. A pipe is always so slow.
  std::atomic<double> reading_seconds = 0;
  PieceSource timed = source;
  timed.read = [&](std::uint64_t offset, std::span<char> buffer, const std::stop_token& stop) {
    const Stopwatch watch;
    const std::string_view bytes = source.read(offset, buffer, stop);
    reading_seconds += watch.seconds();
    return bytes;
  };
  const auto gpu_could_help = [&, threads = thread_count(execution), wall = Stopwatch()] {
    return source.seekable && reading_seconds < 0.5 * threads * wall.seconds();
  };
  const PoolPlan plan{
      .make_workers = piece_workers(config_, timed), .remote = source.remote, .gpu_could_help = gpu_could_help};
  had_pool_ = true;
  std::uint64_t added = 0;
  const Outcome outcome = WorkerPool(execution, plan).run(pack(pieces.size()), pieces, [&](const PieceResult& result) {
    const auto byte_count = Unpacker(result.bytes).next<std::uint64_t>();
    tree.add_pieces(result.bytes.substr(sizeof byte_count), *home_);
    added += byte_count;
    advance(byte_count);
    return byte_count == result.pieces.size() * kPieceBytes;
  });
  if (outcome == Outcome::cancelled) throw Cancelled();
  return added;
}

void Job::advance(std::uint64_t byte_count) {
  if (execution_.stop.stop_requested()) throw Cancelled();
  progress_.done += static_cast<double>(byte_count);
  if (progress_.done > progress_.total) progress_.total = 0;
  progress_.seconds = stopwatch_.seconds();
  execution_.report(progress_);
}

void Job::announce_home() const {
  if (!had_pool_ && execution_.on_message)
    execution_.say(Severity::detail, "using " + home_device_.id + ": " + home_device_.name);
}

}  // namespace tercet::md6
