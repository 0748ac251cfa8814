// Which part of a list the named folders stand for, and where its files lie.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "md6/lists/catalogue.hpp"

namespace tercet::md6 {

class Scope {
 public:
  /// Where no listed name lies under a lone folder, the folder is looked into: it may be the one that the list was made
  /// in, or the listed one by another path, or, if `takes_copies`, a copy of that. Throws FileError for a name that is
  /// neither there nor listed.
  Scope(std::span<const std::string> names, const Catalogue& catalogue, const ListOptions& options, bool takes_copies,
        const Execution& execution);

  /// The folders and files, under the names that the list would give them.
  [[nodiscard]] std::span<const std::string> roots() const { return respelled_.empty() ? names_ : respelled_; }

  /// The start of a normal name that is the nearest root above it, or itself; nothing if it is under none.
  [[nodiscard]] std::optional<std::string_view> root_of(std::string_view key) const;
  [[nodiscard]] bool holds_any_of(const Catalogue& catalogue) const;

  /// Needs: the name is under a root.
  [[nodiscard]] std::string path_of(std::string_view name) const;

 private:
  void look_into_folder(const Catalogue& catalogue, bool takes_copies, const Execution& execution);

  std::span<const std::string> names_;
  std::vector<std::string> respelled_;
  std::vector<std::string> root_keys_;  ///< Sorted.
  std::string directory_;
  std::size_t replaced_bytes_ = 0;  ///< Of a normal name, for which directory_ stands.
};

}  // namespace tercet::md6
