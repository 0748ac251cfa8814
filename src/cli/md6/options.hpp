// The options of `tercet md6`, and the two things that it does with them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/engine.hpp"
#include "cli/session.hpp"
#include "md6/lists/checksum_list.hpp"

namespace tercet::cli {

struct Md6Options {
  CommonOptions common;
  md6::StatedParameters parameters;
  std::optional<std::string> key_file;
  md6::GpuKernel kernel = md6::GpuKernel::automatic;
  std::vector<std::string> inputs;
  bool progress = false;

  md6::LineStyle style;
  bool recursive = false;
  bool follow_links = false;

  bool check = false;
  bool status_only = false;
  bool warn = false;
  bool strict = false;
  bool ignore_missing = false;
};

/// Put ahead of -Mtext, -BN and -bN, which are inputs and keep their place among the files. No argument can hold it.
inline constexpr char kSpelledMark = '\0';

void add_md6_command(Command& root);
void rewrite_md6_arguments(std::vector<std::string>& arguments);

/// These return the exit status.
int print_checksums(const Md6Options& options, const Execution& execution);
int check_lists(const Md6Options& options, const Execution& execution);

}  // namespace tercet::cli
