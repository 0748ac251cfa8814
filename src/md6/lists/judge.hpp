// What a check, an audit and an update share: whether an entry can be trusted, what its file's digest means, and the
// count of the findings.
#pragma once

#include <set>
#include <string>
#include <string_view>

#include "md6/lists/checksum_list.hpp"

namespace tercet::md6 {

class Judge {
 public:
  /// Throws for parameters out of range, and for a directory that is none.
  Judge(const std::filesystem::path& list, const ListOptions& options, const OnFinding& on_finding,
        const Execution& execution);

  [[nodiscard]] const std::string& list_name() const { return list_name_; }

  /// What an entry stands for. A name that spells a message is a file's if there is such a file, and backslashes are
  /// slashes if only that names a file.
  [[nodiscard]] Subject subject_of(const ListEntry& entry) const;

  /// Why the entry must not be checked; empty if it may be. Warns, once for each, of weak parameters that pass.
  std::string objection_to(const ListEntry& entry);

  struct Listed {
    std::string_view name;
    std::string_view path;  ///< Empty for what cannot be read twice.
    std::string_view hex;
    const Parameters& parameters;
    std::uint64_t line;
  };
  [[nodiscard]] Finding compare(const Listed& listed, const FileResult& result) const;

  /// Counts a finding, and passes it on.
  void tell(const Finding& finding);
  void tell_malformed(std::uint64_t line, std::string_view fault);

  ListSummary summary;

 private:
  [[nodiscard]] bool is_mistyped(const Listed& listed) const;

  std::string list_name_;
  const ListOptions& options_;
  const OnFinding& on_finding_;
  const Execution& execution_;
  std::set<std::string> warned_;
};

}  // namespace tercet::md6
