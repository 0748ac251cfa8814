// Expands the built-in tables (tables/README.md describes them) into codes.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include "ldpc/code/internals.hpp"
#include "ldpc/code/layers.hpp"
#include "ldpc/code/scanner.hpp"
#include "ldpc/code/tables/ccsds.txt.hpp"
#include "ldpc/code/tables/dvbs2.txt.hpp"
#include "ldpc/code/tables/dvbs2x.txt.hpp"
#include "ldpc/code/tables/dvbt2.txt.hpp"
#include "ldpc/code/tables/ethernet.txt.hpp"
#include "ldpc/code/tables/index.tsv.hpp"
#include "ldpc/code/tables/nr.txt.hpp"
#include "ldpc/code/tables/wifi.txt.hpp"
#include "ldpc/code/tables/wimax.txt.hpp"
#include "ldpc/names.hpp"
#include "runtime/text.hpp"
#include "tercet/error.hpp"
#include "tercet/ldpc/code.hpp"

namespace tercet::ldpc {
namespace {

std::string_view table_text(std::string_view file) {
  const std::map<std::string_view, std::string_view> texts{
      {"ccsds.txt", tables::ccsds}, {"dvbs2.txt", tables::dvbs2},       {"dvbs2x.txt", tables::dvbs2x},
      {"dvbt2.txt", tables::dvbt2}, {"ethernet.txt", tables::ethernet}, {"nr.txt", tables::nr},
      {"wifi.txt", tables::wifi},   {"wimax.txt", tables::wimax}};
  return texts.at(file);
}

Family family_in_catalogue(std::string_view name) {
  constexpr std::array<std::pair<std::string_view, Family>, 9> kPrefixes{{{"wifi-", Family::wifi},
                                                                          {"wimax-", Family::wimax},
                                                                          {"nr-bg1-", Family::nr_bg1},
                                                                          {"nr-bg2-", Family::nr_bg2},
                                                                          {"dvbs2-", Family::dvb_s2},
                                                                          {"dvbs2x-", Family::dvb_s2x},
                                                                          {"dvbt2-", Family::dvb_t2},
                                                                          {"ccsds-", Family::ccsds},
                                                                          {"10gbaset-", Family::ethernet}}};
  for (const auto& [prefix, family] : kPrefixes) {
    if (name.starts_with(prefix)) return family;
  }
  return Family::none;
}

struct Catalogue {
  std::vector<StandardCode> codes;
  std::map<std::string, std::string_view, std::less<>> table_of;
};

const Catalogue& catalogue() {
  static const Catalogue instance = [] {
    Catalogue result;
    Scanner in(tables::index, "index.tsv");
    in.need_line("its header");
    while (in.next_line()) {
      const auto& words = in.words();
      const auto number = [&](std::size_t i) { return in.count(words.at(i), 0, kMaxCodeEdges, "a size"); };
      result.codes.push_back({std::string(words[0]), number(2), number(3), number(4), number(5), number(6),
                              std::string(words.at(8)), family_in_catalogue(words[0])});
      result.table_of.emplace(words[0], words[1]);
    }
    return result;
  }();
  return instance;
}

// From "code NAME" to "end". For kind qc, `rows` holds a block column and a value in turn.
struct TableRecord {
  std::string_view name;
  std::string_view kind;
  std::string_view scale;
  std::map<std::string_view, std::vector<std::uint32_t>> numbers;  // z, cols, punctured, n
  std::vector<std::vector<std::uint32_t>> rows;
};

TableRecord read_record(Scanner& in) {
  TableRecord record;
  for (; in.words()[0] != "end"; in.need_line("the end of a code")) {
    const std::string_view key = in.words()[0];
    if (key == "code") {
      record.name = in.words().at(1);
    } else if (key == "kind") {
      record.kind = in.words().at(1);
    } else if (key == "scale") {
      record.scale = in.words().at(1);
    } else {
      auto& values = key == "row" ? record.rows.emplace_back() : record.numbers[key];
      for (const std::string_view word : std::span(in.words()).subspan(1)) {
        for (const std::string_view part : split(word, ':')) values.push_back(in.count(part, 0, kMaxCodeLength, key));
      }
    }
  }
  return record;
}

Code expand_circulants(TableRecord& record, std::uint32_t z) {
  QuasiCyclic blocks{z, static_cast<std::uint32_t>(record.rows.size()), record.numbers["cols"].at(0), {}};
  for (std::uint32_t row = 0; row < blocks.block_rows; ++row) {
    for (std::size_t i = 0; i < record.rows[row].size(); i += 2) {
      const std::uint32_t value = record.rows[row][i + 1];
      blocks.circulants.push_back({row, record.rows[row][i], record.scale == "floor96" ? value * z / 96 : value % z});
    }
  }
  std::vector<std::uint32_t> punctured;
  for (const std::uint32_t block : record.numbers["punctured"]) {
    for (std::uint32_t i = 0; i < z; ++i) punctured.push_back(block * z + i);
  }
  return Code::from_circulants(blocks).with_punctured(std::move(punctured));
}

Code expand_addresses(TableRecord& record) {
  const std::uint32_t n = record.numbers["n"].at(0);
  const auto k = static_cast<std::uint32_t>(kDvbGroup * record.rows.size());
  const std::uint32_t m = n - k;
  std::vector<Entry> ones;
  for (std::uint32_t column = 0; column < k; ++column) {
    for (const std::uint32_t address : record.rows[column / kDvbGroup]) {
      ones.push_back({(address + column % kDvbGroup * (m / kDvbGroup)) % m, column});
    }
  }
  for (std::uint32_t row = 0; row < m; ++row) {
    if (row > 0) ones.push_back({row, k + row - 1});
    ones.push_back({row, k + row});
  }
  return Code::from_entries(m, n, ones);
}

Code expand_lists(TableRecord& record) {
  std::vector<Entry> ones;
  const auto m = static_cast<std::uint32_t>(record.rows.size());
  for (std::uint32_t row = 0; row < m; ++row) {
    for (const std::uint32_t column : record.rows[row]) ones.push_back({row, column});
  }
  return Code::from_entries(m, record.numbers["n"].at(0), ones);
}

// "; similar names: ...", if there are any.
std::string similar_names(std::string_view name) {
  std::vector<std::string_view> names;
  for (const StandardCode& code : standard_codes()) names.push_back(code.name);
  names = closest_names(name, names);
  return names.empty() ? "" : fmt::format("; similar names: {}", fmt::join(names, ", "));
}

}  // namespace

const std::vector<StandardCode>& standard_codes() { return catalogue().codes; }

Code Code::standard(std::string_view name) {
  const std::string wanted = to_lower(name);
  if (const auto table = catalogue().table_of.find(wanted); table != catalogue().table_of.end()) {
    const auto tagged = [&](Code code) {
      return CodeInternals::labelled(std::move(code), wanted, family_in_catalogue(wanted));
    };
    for (Scanner in(table_text(table->second), table->second); in.next_line();) {
      TableRecord record = read_record(in);
      if (record.name == wanted && record.kind == "ira") return tagged(expand_addresses(record));
      if (record.name == wanted && record.kind == "list") return tagged(expand_lists(record));
      for (const std::uint32_t z : record.numbers["z"]) {
        const std::uint32_t n = z * record.numbers["cols"].at(0);
        if (fmt::format(fmt::runtime(record.name), fmt::arg("z", z), fmt::arg("n", n)) == wanted) {
          return tagged(expand_circulants(record, z));
        }
      }
    }
  }
  throw UsageError(fmt::format("there is no built-in code {}{}", excerpt(name), similar_names(wanted)));
}

Code Code::load(std::string_view name_or_path, const NoticeCallback& notice, const MatrixReadOptions& options) {
  const std::string lower = to_lower(name_or_path);
  if (catalogue().table_of.contains(lower)) {
    if (options.transposed || options.row_lists_from) {
      throw UsageError(fmt::format("{} is built in, and takes no options for reading a matrix file", lower));
    }
    return standard(lower);
  }
  // What begins like a built-in name, has no extension and names no file is taken for a mistyped name.
  std::error_code ignored;
  if (!std::filesystem::exists(name_or_path, ignored) && !std::filesystem::path(name_or_path).has_extension() &&
      !similar_names(lower).empty()) {
    throw UsageError(
        fmt::format("{} is neither a built-in code nor a file{}", excerpt(name_or_path), similar_names(lower)));
  }
  return from_file(name_or_path, notice, options);
}

}  // namespace tercet::ldpc
