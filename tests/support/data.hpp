// Files for tests: outside data, and scratch folders.
#pragma once

#include <gtest/gtest.h>

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace tercet::testing {

/// A path in the outside test data: $TERCET_SHARED, else the folder `shared` beside the checkout.
std::filesystem::path shared_path(std::string_view relative = {});

std::string read_shared(std::string_view relative);

/// The rows of a tab-separated file there, without blank lines and '#' comments. A header is a row like any other.
std::vector<std::vector<std::string>> read_shared_table(std::string_view relative);

/// An empty folder, removed with all that it holds on destruction.
class TemporaryFolder {
 public:
  TemporaryFolder();
  ~TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  /// Writes a file and returns its path.
  std::filesystem::path write(std::string_view name, std::string_view content) const;  // NOLINT(*-nodiscard)
  [[nodiscard]] std::string read(std::string_view name) const;

 private:
  std::filesystem::path path_;
};

}  // namespace tercet::testing

#define TERCET_SKIP_WITHOUT_SHARED() \
  if (!std::filesystem::exists(::tercet::testing::shared_path("README.md"))) GTEST_SKIP() << "no outside test data"
