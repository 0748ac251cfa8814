// The commands under `tercet mersenne`, and what they share.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "cli/command.hpp"
#include "cli/session.hpp"
#include "tercet/mersenne.hpp"

namespace tercet::cli {

void add_mersenne_factor(Command& parent);
void add_mersenne_work(Command& parent);
void add_mersenne_verify(Command& parent);
void add_mersenne_results(Command& parent);

/// The device options of every command, and mfaktc's -d and -v.
void add_mersenne_device_options(Command& command, CommonOptions& common);
void add_kernel_option(Command& command, std::string& kernel);
void add_form_option(Command& command, std::optional<mersenne::Form>& form);
/// mfakto's -i.
void add_ini_option(Command& command, std::filesystem::path& ini_file);
/// --kernel, --witnesses, --gpu-share and --nice, whose default is options.niceness.
void add_search_options(Command& command, mersenne::Options& options);

/// Stops on a signal. It has no progress line: see report_search().
Execution mersenne_execution(const CommonOptions& common);

/// Has the progress line shown, or off a terminal printed once a minute, and each factor announced when it is found.
void report_search(const CommonOptions& common, mersenne::Options& options);

/// As text, or as the JSON object of `factor`. It is not flushed.
void print_mersenne_result(const mersenne::Result& result, bool json);

}  // namespace tercet::cli
