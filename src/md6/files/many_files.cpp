// Many files: the small ones side by side, one to a thread or a lane; the others one after another, on all threads.
#include <algorithm>

#include "md6/batch.hpp"
#include "md6/job.hpp"
#include "runtime/input_file.hpp"

namespace tercet::md6 {
namespace {

/// A larger file is read alone and front to back, which is what a spinning disk needs.
constexpr std::size_t kSmallFileBytes = 2 << 20;
/// The small files among this many are hashed before the large ones among them.
constexpr std::size_t kFileWindow = 1 << 14;

using Paths = std::span<const std::filesystem::path>;

struct SmallFile {
  Digest digest;  ///< Blank if the file is left to hash_file(), which also words any error.
  std::uint64_t byte_count = 0;
};

/// A piece is a path. A result is an array of SmallFile.
class SmallFileWorker final : public Worker {
 public:
  SmallFileWorker(const Config& config, Paths paths, Device device)
      : config_(config), paths_(paths), device_(std::move(device)) {}

  Grain begin(std::string_view /*task*/) override {
    if (!compressor_) compressor_ = make_compressor(device_);
    return {.least = 1, .most = 256, .seconds = 0.002};
  }

  Bytes run(PieceRange pieces, const std::stop_token& stop) override {
    compressor_->stop_on(stop);
    std::vector<SmallFile> files(pieces.size());
    for (std::size_t next = 0; next < files.size() && !stop.stop_requested();) {
      std::vector<Message> messages;
      std::vector<std::size_t> places;
      for (std::span<char> room = buffer_->bytes; next < files.size() && room.size() > kSmallFileBytes; ++next) {
        const std::optional<std::size_t> size = read_if_small(paths_[pieces.first + next], room);
        if (!size) continue;
        messages.emplace_back(room.data(), *size);
        places.push_back(next);
        room = room.subspan(divide_up(*size, Room::kAlignment) * Room::kAlignment);
      }
      const std::vector<Digest> digests = hash_together(config_, messages, *compressor_);
      for (std::size_t i = 0; i < places.size(); ++i) files[places[i]] = {digests[i], messages[i].bit_count() / 8};
    }
    return pack(files);
  }

 private:
  using Room = ReadBuffer<kSmallFileBytes + kPieceBytes / 2>;

  /// Opens only regular files: opening a pipe would disturb its writer.
  static std::optional<std::size_t> read_if_small(const std::filesystem::path& path, std::span<char> room) {
    const std::optional<std::uint64_t> claimed = regular_file_size(path);
    if (!claimed || *claimed > kSmallFileBytes) return std::nullopt;
    try {
      InputFile file(path);
      const std::size_t size = file.read(room, {});
      file.require_unchanged();
      if (size < room.size()) return size;
    } catch (const InputError&) {
      return std::nullopt;
    }
    return std::nullopt;
  }

  Config config_;
  Paths paths_;
  Device device_;
  std::shared_ptr<Compressor> compressor_;
  std::unique_ptr<Room> buffer_ = std::make_unique_for_overwrite<Room>();
};

class FileSequence {
 public:
  using OnResult = std::function<void(std::size_t, const FileResult&)>;

  FileSequence(Paths paths, const OnResult& on_result, const Parameters& parameters, const Execution& execution)
      : paths_(paths), on_result_(on_result), parameters_(parameters), config_(parameters), execution_(execution) {
    if (!execution.on_progress) return;
    for (const auto& path : paths) total_bytes_ += static_cast<double>(regular_file_size(path).value_or(0));
  }

  void run() {
    if (paths_.size() == 1) return hash_next_alone();
    const auto make_workers = [this](const Device& device, int threads) {
      Workers workers(worker_count(device, static_cast<int>(std::min<std::size_t>(threads, paths_.size()))));
      for (auto& worker : workers) worker = std::make_unique<SmallFileWorker>(config_, paths_, device);
      return workers;
    };
    Execution at_home = execution_;
    at_home.device = home_device(execution_).id;
    while (next_ < paths_.size()) {
      const std::size_t first = next_;
      const std::size_t end = std::min(first + kFileWindow, paths_.size());
      std::vector<SmallFile> window;
      const auto deliver_small = [&] {
        for (; next_ - first < window.size() && window[next_ - first].digest.bit_count() > 0; ++next_) {
          on_result_(next_, {.digest = window[next_ - first].digest});
        }
      };
      const Outcome outcome =
          WorkerPool(at_home, {.make_workers = make_workers}).run({}, {first, end}, [&](const PieceResult& result) {
            for (const SmallFile& file : Unpacker(result.bytes).next<std::vector<SmallFile>>()) {
              window.push_back(file);
              done_bytes_ += static_cast<double>(file.byte_count);
            }
            deliver_small();
            report();
            return true;
          });
      if (outcome == Outcome::cancelled) throw Cancelled();
      for (; next_ < end; deliver_small()) hash_next_alone();
    }
  }

 private:
  void hash_next_alone() {
    Execution execution = execution_;
    execution.on_progress = [this, before = done_bytes_](const Progress& progress) {
      done_bytes_ = before + progress.done;
      report();
    };
    FileResult result;
    try {
      result.digest = hash_file(paths_[next_], parameters_, execution);
    } catch (const FileError& error) {
      result = {.error = error.what(), .error_number = error.error_number()};
    } catch (const InputError& error) {
      result.error = error.what();
    }
    on_result_(next_++, result);
  }

  void report() const {
    execution_.report({done_bytes_, done_bytes_ > total_bytes_ ? 0 : total_bytes_, "B", stopwatch_.seconds()});
  }

  Paths paths_;
  const OnResult& on_result_;
  const Parameters& parameters_;
  Config config_;
  const Execution& execution_;
  std::size_t next_ = 0;  ///< The first path whose result is still owed.
  double done_bytes_ = 0;
  double total_bytes_ = 0;
  Stopwatch stopwatch_;
};

}  // namespace

void hash_files(Paths paths, const std::function<void(std::size_t, const FileResult&)>& on_result,
                const Parameters& parameters, const Execution& execution) {
  FileSequence(paths, on_result, parameters, execution).run();
}

}  // namespace tercet::md6
