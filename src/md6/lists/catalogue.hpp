// A list in memory, and the files that are not in it yet: about 110 bytes for each besides its name.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <memory_resource>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "md6/lists/judge.hpp"
#include "runtime/output_file.hpp"

namespace tercet::md6 {

/// What many lines have in common.
struct LineKind {
  Parameters parameters;
  LineStyle style;
  std::string objection;  ///< Judge::objection_to()
  std::uint64_t count = 0;
};

enum class FileState : std::uint8_t {
  unseen,   ///< Not found, and perhaps not looked for.
  present,  ///< Found. Its line stays.
  hashed,   ///< It has a new digest, and needs a new line.
  missing,  ///< Its line goes.
  dropped,  ///< Its line goes, and there is nothing to report.
};

struct CatalogueEntry {
  std::string_view name;
  std::string_view key;    ///< normal_name()
  char* digest = nullptr;  ///< Two digits to a byte.
  LineKind* kind = nullptr;
  std::uint64_t begin = 0;  ///< The line's offset in the list.
  std::uint64_t line = 0;
  std::uint32_t line_bytes = 0;
  FileState state = FileState::unseen;

  [[nodiscard]] bool keeps_line() const { return state == FileState::unseen || state == FileState::present; }
  [[nodiscard]] std::string_view packed_digest() const;
  [[nodiscard]] std::string hex() const;
  void set_digest(std::string_view hex) const;
};

class Catalogue {
 public:
  /// Reads a list, if there is one, and tells the judge of its malformed lines. Throws InputError if it has only those.
  Catalogue(InputFile* list, const ListOptions& options, Judge& judge, const Execution& execution);

  /// In the list's order.
  std::deque<CatalogueEntry> listed;
  /// In the order of a walk, after sort_added().
  std::deque<CatalogueEntry> added;

  /// The listed entries of this normal name.
  [[nodiscard]] std::span<CatalogueEntry* const> find(std::string_view key) const;
  [[nodiscard]] std::span<CatalogueEntry* const> by_name() const { return by_name_; }
  /// That of most lines, which the added files get.
  [[nodiscard]] const LineKind& usual_kind() const { return *usual_kind_; }
  /// The last entry if it has no line end, so that its name may be cut short.
  [[nodiscard]] CatalogueEntry* unended_entry() const { return unended_entry_; }
  [[nodiscard]] bool is_of_reference_program() const { return is_of_reference_program_; }
  [[nodiscard]] bool has_cut_line() const { return whole_bytes_ < list_bytes_; }

  void add(std::string_view name);
  /// Also drops repeats.
  void sort_added();

  /// The list as the entries' states leave it. A new line goes before the first old one that follows it in a walk.
  void write(OutputFile& output) const;

 private:
  void take_line(const ListLine& line, Judge& judge);
  LineKind& kind_of(const Parameters& parameters, const LineStyle& style, const std::string& objection);
  CatalogueEntry make_entry(std::string_view name, LineKind& kind);
  std::string_view keep(std::string_view text);
  [[nodiscard]] std::string line_of(const CatalogueEntry& entry) const;

  InputFile* list_;
  std::pmr::monotonic_buffer_resource texts_;
  std::map<std::string, LineKind> kinds_;
  LineKind* usual_kind_ = nullptr;
  std::vector<CatalogueEntry*> by_name_;
  CatalogueEntry* unended_entry_ = nullptr;
  std::string line_end_;
  std::uint64_t list_bytes_ = 0;
  std::uint64_t whole_bytes_ = 0;  ///< Without a malformed last line that was cut short.
  bool is_of_reference_program_ = false;
};

}  // namespace tercet::md6
