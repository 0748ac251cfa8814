// The commands of `tercet ldpc`, and the options that several of them take.
#pragma once

#include <optional>
#include <string>

#include "cli/command.hpp"
#include "cli/engine.hpp"
#include "cli/session.hpp"
#include "ldpc/options/table.hpp"

namespace tercet::cli {

void add_list_command(Command& ldpc);
void add_info_command(Command& ldpc);
void add_make_command(Command& ldpc);
void add_encode_command(Command& ldpc);
void add_decode_command(Command& ldpc);
void add_sim_command(Command& ldpc);
void add_kernel_command(Command& ldpc);
void add_merge_command(Command& ldpc);
void add_plot_command(Command& ldpc);
void add_floor_command(Command& ldpc);
void add_sets_command(Command& ldpc);
Bench add_ldpc_bench(Command& command);
/// Adds --layouts, which runs in place of the usual benchmark.
Bench with_layout_bench(Command& command, const Bench& usual);

/// The axis whose flag was typed, and its values.
struct PointFlags {
  std::optional<ldpc::Axis> axis;
  std::vector<double> values;
};

/// A flag for each axis, of which one may be given. It takes a comma list of values and of ranges FROM:TO:STEP, which
/// include both ends and may fall.
void add_axis_options(Command& command, PointFlags& points, std::initializer_list<ldpc::Axis> axes);

/// The flags of one group of the option table, or only those of these names.
void add_table_options(Command& command, ldpc::OptionGroup group, ldpc::GivenOptions& given,
                       std::initializer_list<std::string_view> only = {});

/// The decoder as typed: a preset, and what overrides it.
struct DecoderFlags {
  ldpc::GivenOptions given;

  [[nodiscard]] ldpc::DecoderOptions options() const { return given.options().decoder; }
};

void add_decoder_options(Command& command, DecoderFlags& flags);

/// What decides the sent bits and their order: --info-bits, --sent-bits, --puncture, --rv, --mcs and so on.
void add_rate_matching_options(Command& command, ldpc::LinkOptions& link);

}  // namespace tercet::cli
