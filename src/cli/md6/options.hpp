// The options of `tercet md6`, and the things that it does with them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/engine.hpp"
#include "cli/session.hpp"
#include "tercet/md6.hpp"

namespace tercet::cli {

struct Md6Options {
  CommonOptions common;
  md6::ListOptions lists;  ///< Holds the parameters too.
  std::optional<std::string> key_file;
  std::vector<std::string> inputs;
  std::optional<std::string> files_from;
  std::string output = "-";
  bool progress = false;
  bool recursive = false;
  bool status_only = false;
  bool warn = false;

  std::string list;   ///< Of --audit or --update.
  std::string tree;   ///< Of --write-tree, --locate or --tree.
  std::string proof;  ///< Of --verify-proof.
  std::string digest;
  md6::ByteRange range;
  std::uint64_t group_bytes = 0;

  /// The files that options name to be read, which no output may replace.
  [[nodiscard]] std::vector<std::filesystem::path> other_inputs() const;
};

/// Put ahead of -Mtext, -BN and -bN, which are inputs and keep their place among the files. No argument can hold it.
inline constexpr char kSpelledMark = '\0';

void add_md6_command(Command& root);
void rewrite_md6_arguments(std::vector<std::string>& arguments);

/// These return the exit status.
int print_checksums(const Md6Options& options, const Execution& execution);
int write_tree_file(const Md6Options& options, const Execution& execution);
int check_lists(const Md6Options& options, const Execution& execution);
int audit_folders(const Md6Options& options, const Execution& execution);
int update_from_folders(const Md6Options& options, const Execution& execution);
int print_damage(const Md6Options& options, const Execution& execution);
int write_proof(const Md6Options& options, const Execution& execution);
int write_verified_range(const Md6Options& options, const Execution& execution);

}  // namespace tercet::cli
