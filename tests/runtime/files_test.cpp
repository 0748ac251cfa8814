#include "runtime/files.hpp"

#include <sys/resource.h>

#include <csignal>
#include <thread>

#include "runtime/cache.hpp"
#include "runtime/text.hpp"
#include "support/data.hpp"
#include "tercet/error.hpp"

namespace tercet {
namespace {

namespace fs = std::filesystem;

// Stands in for a full disk: writes past this size fail.
class SizeLimit {
 public:
  explicit SizeLimit(rlim_t bytes) {
    std::signal(SIGXFSZ, SIG_IGN);
    getrlimit(RLIMIT_FSIZE, &old_);
    const rlimit limit{bytes, old_.rlim_max};
    setrlimit(RLIMIT_FSIZE, &limit);
  }
  ~SizeLimit() { setrlimit(RLIMIT_FSIZE, &old_); }

 private:
  rlimit old_{};
};

TEST(Files, ReadingRefusesWhatIsPastTheLimit) {
  const testing::TemporaryFolder folder;
  EXPECT_EQ(read_file(folder.write("a", "12345"), 5), "12345");
  EXPECT_THROW(read_file(folder.path() / "a", 4), InputError);
  EXPECT_THROW(read_file("/dev/zero", 1 << 20), InputError);
  EXPECT_THROW(read_file(folder.path(), 5), FileError);
  EXPECT_EQ(read_file_if_present(folder.path() / "absent", 5), std::nullopt);
}

TEST(Files, ReplacingKeepsPermissionsAndLinks) {
  const testing::TemporaryFolder folder;
  fs::permissions(folder.write("real", "old"), fs::perms::owner_all);
  fs::create_symlink("real", folder.path() / "link");
  folder.write("real.tmp-tercet", "left behind by a crash");
  replace_file(folder.path() / "link", "new");
  EXPECT_EQ(folder.read("real"), "new");
  EXPECT_EQ(fs::status(folder.path() / "real").permissions(), fs::perms::owner_all);
  EXPECT_EQ(std::distance(fs::directory_iterator(folder.path()), {}), 2);
}

TEST(Files, AFailedWriteLeavesTheOldContent) {
  const testing::TemporaryFolder folder;
  const fs::path path = folder.write("a", "old");
  {
    const SizeLimit limit(10);
    EXPECT_THROW(replace_file(path, std::string(20, 'x')), FileError);
    EXPECT_THROW(append_file(path, std::string(20, 'x')), FileError);
  }
  EXPECT_EQ(folder.read("a"), "old");
  EXPECT_EQ(std::distance(fs::directory_iterator(folder.path()), {}), 1);
}

TEST(Files, WritersTakeTurns) {
  const testing::TemporaryFolder folder;
  const auto write_often = [&](char letter) {
    for (int i = 0; i < 20; ++i) {
      replace_file(folder.path() / "a", std::string(5000, letter));
      const std::string seen = folder.read("a");
      EXPECT_EQ(seen, std::string(5000, seen.at(0)));
    }
  };
  const std::jthread other(write_often, 'x');
  write_often('y');
}

TEST(Cache, ADamagedEntryIsAMissAndOldOnesMakeRoom) {
  const testing::TemporaryFolder folder;
  const std::string old = environment("TERCET_CACHE_DIR");
  setenv("TERCET_CACHE_DIR", folder.path().c_str(), 1);
  cache_write("topic", "key", "value");
  EXPECT_EQ(cache_read("topic", "key"), "value");
  EXPECT_EQ(cache_read("topic", "other key"), std::nullopt);
  const fs::path entry = fs::directory_iterator(folder.path() / "topic")->path();
  std::string bytes = read_file(entry, 100);
  bytes.back() ^= 1;
  replace_file(entry, bytes);
  EXPECT_EQ(cache_read("topic", "key"), std::nullopt);

  cache_write("topic", "old", "value");
  for (const auto& file : fs::directory_iterator(folder.path() / "topic")) fs::resize_file(file, kMaxCacheBytes);
  folder.write("topic/someone else's", "");
  cache_write("topic", "new", "value");
  EXPECT_EQ(cache_read("topic", "new"), "value");
  EXPECT_EQ(std::distance(fs::directory_iterator(folder.path() / "topic"), {}), 2);
  setenv("TERCET_CACHE_DIR", old.c_str(), 1);
}

}  // namespace
}  // namespace tercet
