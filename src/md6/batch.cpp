#include "md6/batch.hpp"

#include <algorithm>

#include "md6/job.hpp"

namespace tercet::md6 {
namespace {

/// Larger messages fill the lanes by themselves.
constexpr std::uint64_t kMaxBatchedBits = kPieceBytes / 4 * 8;

std::size_t leaf_count(const Config& config, Message message) {
  return config.row({.bit_count = message.bit_count()}, false).count;
}

/// Lays the trees of some messages out in an arena: all leaf blocks, then the inner blocks, then the roots.
class BatchPlanner {
 public:
  BatchPlanner(const Config& config, std::span<const Message> messages) : config_(config) {
    for (const Message& message : messages) next_inner_ += leaf_count(config, message);
    batch_.blocks.resize(next_inner_ * kBlockBytes);
    for (const Message& message : messages) plan(message);
    for (const auto& [wave, node] : roots_) batch_.waves[wave][node].chunk = 4 * next_inner_ + batch_.root_count++;
    batch_.arena_bytes = next_inner_ * kBlockBytes + batch_.root_count * kChunkBytes;
  }

  MessageBatch take() { return std::move(batch_); }

 private:
  void plan(Message message) {
    Stretch stretch{.bit_count = message.bit_count()};
    std::size_t first_block = place_leaves(message);
    std::size_t wave = 0;
    for (; !config_.is_sequential(stretch.level); ++wave) {
      const Md6Row row = config_.row(stretch, stretch.bit_count <= kBlockBytes * 8);
      stretch = {.level = stretch.level + 1, .bit_count = row.count * kChunkBytes * 8};
      const bool under_chain = config_.is_sequential(stretch.level);
      for (std::size_t i = 0; i < row.count; ++i) {
        // The first chunk of a sequential block is the one before it.
        add(wave, row, i, first_block + i, 4 * next_inner_ + (under_chain ? i + i / 3 + 1 : i));
      }
      if (row.count == 1) return mark_root(wave);
      first_block = next_inner_;
      next_inner_ += config_.row(stretch, false).count;
    }
    const Md6Row row = config_.row(stretch, true);
    for (std::size_t i = 0; i < row.count; ++i) add(wave + i, row, i, first_block + i, 4 * (first_block + i + 1));
    mark_root(wave + row.count - 1);
  }

  /// Returns the first of its blocks.
  std::size_t place_leaves(Message message) {
    const std::size_t first_block = next_leaf_;
    const std::size_t part_bytes = config_.node_bytes(1);
    std::string_view rest = bytes_of(message);
    do {
      char* const part = &batch_.blocks[++next_leaf_ * kBlockBytes - part_bytes];
      const std::size_t size = rest.copy(part, part_bytes);
      rest.remove_prefix(size);
      if (rest.empty() && message.bit_count() % 8 != 0) part[size - 1] = extra_bits_of(message).byte;
    } while (!rest.empty());
    return first_block;
  }

  void add(std::size_t wave, const Md6Row& row, std::size_t index, std::size_t block, std::size_t chunk) {
    if (wave == batch_.waves.size()) batch_.waves.emplace_back();
    batch_.waves[wave].push_back({.id = row.first_id + index,
                                  .control = control_of(config_.setup, row, index),
                                  .block = static_cast<u32>(block),
                                  .chunk = static_cast<u32>(chunk)});
  }

  /// The wave's latest node is a root, whose place is known only when every inner block has one.
  void mark_root(std::size_t wave) { roots_.emplace_back(wave, batch_.waves[wave].size() - 1); }

  const Config& config_;
  MessageBatch batch_;
  std::size_t next_leaf_ = 0;
  std::size_t next_inner_ = 0;
  std::vector<std::pair<std::size_t, std::size_t>> roots_;
};

/// Such a message is shared among the workers instead.
bool needs_own_pool(const Config& config, Message message) {
  return config.levels > 0 && message.bit_count() > 4 * kPieceBytes * 8;
}

/// A piece is a message. Its digest goes straight to its place, and the result is the count of bytes hashed.
class BatchWorker final : public Worker {
 public:
  BatchWorker(const Config& config, std::span<const Message> messages, std::span<Digest> digests, Device device)
      : config_(config), messages_(messages), digests_(digests), device_(std::move(device)) {}

  Grain begin(std::string_view /*task*/) override {
    compressor_ = make_compressor(device_);
    const std::uint64_t most = compressor_->capacity() / kBlockBytes;
    return {.least = runs_kernels(device_) ? most / 8 : 8, .most = most, .seconds = 0.005};
  }

  Bytes run(PieceRange pieces, const std::stop_token& stop) override {
    compressor_->stop_on(stop);
    std::vector<Message> small;
    std::uint64_t byte_count = 0;
    for (const Message& message : messages_.subspan(pieces.first, pieces.size())) {
      small.push_back(needs_own_pool(config_, message) ? Message() : message);
      byte_count += small.back().bit_count() / 8;
    }
    std::ranges::copy(hash_together(config_, small, *compressor_), &digests_[pieces.first]);
    return pack(byte_count);
  }

 private:
  Config config_;
  std::span<const Message> messages_;
  std::span<Digest> digests_;
  Device device_;
  std::shared_ptr<Compressor> compressor_;
};

}  // namespace

std::vector<Digest> hash_together(const Config& config, std::span<const Message> messages, Compressor& compressor) {
  std::vector<Digest> digests(messages.size());
  for (std::size_t next = 0; next < messages.size();) {
    std::vector<Message> batched;
    std::vector<std::size_t> places;
    for (std::size_t room = compressor.capacity() / kBlockBytes; next < messages.size(); ++next) {
      const Message message = messages[next];
      if (message.bit_count() > kMaxBatchedBits) {
        digests[next] = hash_alone(config, message, compressor);
        continue;
      }
      if (leaf_count(config, message) > room) break;
      room -= leaf_count(config, message);
      batched.push_back(message);
      places.push_back(next);
    }
    if (batched.empty()) break;
    const std::string roots = compressor.run(config, BatchPlanner(config, batched).take());
    for (std::size_t i = 0; i < places.size(); ++i) {
      digests[places[i]] = config.digest_of_root(std::string_view(roots).substr(i * kChunkBytes, kChunkBytes));
    }
  }
  return digests;
}

std::vector<Digest> hash_batch(std::span<const Message> messages, const Parameters& parameters,
                               const Execution& execution) {
  const Config config(parameters);
  std::uint64_t total_bytes = 0;
  for (const Message& message : messages) total_bytes += message.bit_count() / 8;
  Job job(config, execution, home_device(execution), total_bytes);
  std::vector<Digest> digests(messages.size());
  const auto make_workers = [&](const Device& device, int threads) {
    Workers workers(worker_count(device, static_cast<int>(std::min<std::uint64_t>(threads, messages.size() / 8 + 1))));
    for (auto& worker : workers) worker = std::make_unique<BatchWorker>(config, messages, digests, device);
    return workers;
  };
  const PoolPlan plan{.make_workers = make_workers};
  const Outcome outcome = WorkerPool(execution, plan).run({}, {0, messages.size()}, [&](const PieceResult& result) {
    job.advance(Unpacker(result.bytes).next<std::uint64_t>());
    return true;
  });
  if (outcome == Outcome::cancelled) throw Cancelled();

  for (std::size_t i = 0; i < messages.size(); ++i) {
    if (needs_own_pool(config, messages[i])) digests[i] = job.hash(messages[i]);
  }
  return digests;
}

}  // namespace tercet::md6
