#include "support/data.hpp"

#include <cerrno>
#include <cstdlib>
#include <fstream>

#include "runtime/files.hpp"
#include "runtime/text.hpp"

namespace tercet::testing {
namespace {

constexpr std::uint64_t kMaxTestFileBytes = 1 << 30;

}  // namespace

std::filesystem::path shared_path(std::string_view relative) {
  const std::string chosen = environment("TERCET_SHARED");
  return std::filesystem::path(chosen.empty() ? TERCET_SHARED : chosen) / relative;
}

std::string read_shared(std::string_view relative) { return read_file(shared_path(relative), kMaxTestFileBytes); }

std::vector<std::vector<std::string>> read_shared_table(std::string_view relative) {
  const std::string text = read_shared(relative);
  std::vector<std::vector<std::string>> rows;
  for (const std::string_view line : split_lines(text)) {
    if (line.empty() || line.starts_with('#')) continue;
    const std::vector<std::string_view> cells = split(line, '\t');
    rows.emplace_back(cells.begin(), cells.end());
  }
  return rows;
}

TemporaryFolder::TemporaryFolder() {
  std::string name = std::filesystem::temp_directory_path() / "tercet-test-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) throw_file_error(name, errno);
  path_ = name;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::filesystem::path TemporaryFolder::write(std::string_view name, std::string_view content) const {
  std::ofstream(path_ / name, std::ios::binary) << content;
  return path_ / name;
}

std::string TemporaryFolder::read(std::string_view name) const { return read_file(path_ / name, kMaxTestFileBytes); }

}  // namespace tercet::testing
