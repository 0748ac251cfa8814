// Files: against the same bytes in memory, and when they change under the reader.
#include <gmock/gmock.h>

#include <cerrno>
#include <fstream>
#include <mutex>

#include "md6/job.hpp"
#include "md6/messages.hpp"
#include "support/backends.hpp"
#include "support/data.hpp"

namespace tercet::md6 {
namespace {

namespace fs = std::filesystem;

class Md6Files : public testing::BackendTest {
 protected:
  testing::TemporaryFolder folder_;
};
TERCET_TEST_BACKENDS(Md6Files, tuned_backends);

TEST_P(Md6Files, LengthsAroundPieces) {
  const std::string bytes = random_bytes(10 * kPieceBytes + 1);
  for (const std::size_t size :
       {std::size_t{0}, kPieceBytes - 1, kPieceBytes, kPieceBytes + 1, 2 * kPieceBytes, bytes.size()}) {
    const std::string_view content(bytes.data(), size);
    const fs::path path = folder_.write("file", content);
    for (const int levels : {0, 1, 6, 64}) {
      EXPECT_EQ(hash_file(path, quick(levels), execution()).hex(), hash(content, quick(levels)).hex())
          << "L = " << levels << ", " << size << " bytes";
    }
  }
}

TEST_P(Md6Files, ManyComeBackInOrderAndFailuresStopNothing) {
  const std::string bytes = random_bytes(5 * kPieceBytes);
  std::vector<fs::path> paths;
  std::vector<std::string> expected;
  for (std::size_t i = 0; i < 120; ++i) {
    const std::string_view content = std::string_view(bytes).substr(i, i % 50 == 7 ? bytes.size() : i * i * i / 8);
    paths.push_back(folder_.write(std::to_string(i), content));
    expected.push_back(hash(content, quick()).hex());
  }
  paths[3] = folder_.path() / "missing";
  expected[3] = std::to_string(ENOENT);
  paths[60] = folder_.path();
  expected[60] = std::to_string(EISDIR);

  std::vector<std::string> found;
  const auto on_result = [&](std::size_t index, const FileResult& result) {
    EXPECT_EQ(index, found.size());
    EXPECT_EQ(result.error.starts_with(paths[index].string()), !result.digest);
    found.push_back(result.digest ? result.digest->hex() : std::to_string(result.error_number));
  };
  hash_files(paths, on_result, quick(), execution());
  EXPECT_EQ(found, expected);
}

TEST_P(Md6Files, AChangeWhileItIsReadIsAnError) {
  const std::vector<std::function<void(const fs::path&)>> changes = {
      [](const fs::path& path) { fs::resize_file(path, kPieceBytes + 9); },
      [](const fs::path& path) { fs::resize_file(path, 9 * kPieceBytes); },
      [](const fs::path& path) { std::fstream(path, std::ios::in | std::ios::out) << "other"; }};
  for (const auto& change : changes) {
    const fs::path path = folder_.write("file", std::string(4 * kPieceBytes, 'x'));
    fs::last_write_time(path, fs::last_write_time(path) - std::chrono::hours(1));
    Execution changing = execution();
    changing.on_progress = [&](const Progress& progress) {
      if (progress.done == kPieceBytes) change(path);
    };
    EXPECT_THAT([&] { hash_file(path, quick(), changing); },
                ::testing::ThrowsMessage<InputError>(path.string() + ": changed while it was being read"));
  }
}

TEST(Md6Reading, Case2ManyThreadsStillGoFrontToBack) {
  const Config config({.rounds = 1});
  const Execution execution{.device = "cpu", .threads = 4};
  const std::string piece(kPieceBytes, 'x');
  std::mutex mutex;
  std::uint64_t read_bytes = 0;
  std::uint64_t farthest_ahead = 0;
  const auto read = [&](std::uint64_t offset, std::span<char> buffer, const std::stop_token&) {
    const std::scoped_lock lock(mutex);
    farthest_ahead = std::max(farthest_ahead, offset - std::min(offset, read_bytes));
    read_bytes += buffer.size();
    return std::string_view(piece);
  };
  Tree tree(config);
  Job(config, execution, cpu_device(), 0).add_pieces(tree, {0, 1024}, {.read = read});
  EXPECT_EQ(read_bytes, 1024 * kPieceBytes);
  EXPECT_LE(farthest_ahead, execution.threads * (4 << 20));
}

}  // namespace
}  // namespace tercet::md6
