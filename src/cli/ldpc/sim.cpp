// tercet ldpc sim
#include <fmt/format.h>

#include "cli/ldpc/code_argument.hpp"
#include "cli/ldpc/point_printer.hpp"
#include "ldpc/names.hpp"

namespace tercet::cli {
namespace {

struct SimFlags {
  CodeArgument code;
  ldpc::GivenOptions given;
  PointFlags points;
  std::string output;
  std::optional<double> target_fer;
  std::optional<std::uint64_t> replay;
  CommonOptions common;
  PrintOptions print;
};

void print_replay(const SimFlags& flags, std::uint64_t index, const ldpc::Replay& frame) {
  if (flags.print.json) return replay_json(JsonLine().add("frame", index), frame).print();
  print_line(fmt::format("frame {}: {} information bits wrong after {} iterations; {}", index, frame.bit_errors,
                         frame.iterations, frame.converged ? "converged" : "not converged"));
  print_line(fmt::format("{} wrong columns: {}", frame.wrong_columns.size(), fmt::join(frame.wrong_columns, " ")));
  print_line(fmt::format("{} unsatisfied checks: {}", frame.unsatisfied_checks.size(),
                         fmt::join(frame.unsatisfied_checks, " ")));
}

void print_threshold(const PrintOptions& options, ldpc::Axis axis, double target, const ldpc::Estimate& found) {
  const std::string name = ldpc::name_of(axis);
  if (options.json) {
    JsonLine()
        .add("target_fer", target)
        .add(name, found.value)
        .add(name + "_low", found.low)
        .add(name + "_high", found.high)
        .print();
    return;
  }
  const std::string text = fmt::format("FER {:g} is reached at {} (95% interval {:.4g} to {:.4g})", target,
                                       point_label(axis, found.value), found.low, found.high);
  options.csv ? print_note(text) : print_line("# " + text);
}

ldpc::SimulationOptions simulation_options(const SimFlags& flags) {
  ldpc::SimulationOptions options = flags.given.options();
  const bool binary = options.link.channel == ldpc::Channel::bsc || options.link.channel == ldpc::Channel::bec;
  if (!flags.points.axis && !flags.target_fer) {
    throw UsageError(binary ? "this channel needs --probability, or --target-fer"
                            : "say where to simulate, with --ebn0 or --esn0 (such as --ebn0 1:3:0.5), or --target-fer");
  }
  options.axis = flags.points.axis.value_or(binary ? ldpc::Axis::probability : ldpc::Axis::ebn0_db);
  options.points = flags.points.values;
  options.output = flags.output;
  return options;
}

int run_sim(const SimFlags& flags) {
  ldpc::SimulationOptions options = simulation_options(flags);
  Execution execution = make_execution(flags.common, ShowProgress::never);
  const std::optional<ldpc::Link> link = load_link(flags.code, options.link);
  if (link) options.link = link->options();
  const ldpc::Code code = link ? link->code() : load_code(flags.code, options.link, execution);
  if (flags.replay) {
    print_replay(flags, *flags.replay, ldpc::replay(code, options, *flags.replay, execution));
    return 0;
  }

  PointPrinter printer(flags.print, {options.seed});
  Progress progress;
  execution.on_progress = [&](const Progress& latest) { progress = latest; };
  const auto on_point = [&](const ldpc::Conditions& conditions, const ldpc::PointResult& point) {
    if (point.ended_by != ldpc::Ending::running) return printer.print(conditions, point);
    printer.begin(conditions);
    if (flags.common.quiet || !status_is_on_terminal() || point.frames == 0) return;
    const double left = progress.seconds * (progress.total / progress.done - 1);
    show_status(fmt::format("{}: {} errors in {} frames, FER {:.2e}, {}frames/s, {} left",
                            point_label(conditions.axis, point.value), point.frame_errors, point.frames,
                            static_cast<double>(point.frame_errors) / progress.done,
                            format_si(progress.done / progress.seconds), format_duration(left)));
  };
  execution.stop = stop_on_signals();
  if (flags.target_fer) {
    const ldpc::Threshold threshold = ldpc::find_threshold(code, options, *flags.target_fer, execution, on_point);
    print_threshold(flags.print, options.axis, *flags.target_fer, threshold.value);
  } else {
    ldpc::simulate(code, options, execution, on_point);
  }
  return 0;
}

void add_sweep_options(Command& command, SimFlags& flags) {
  add_axis_options(command, flags.points, {ldpc::Axis::ebn0_db, ldpc::Axis::esn0_db, ldpc::Axis::probability});
  const Option target = command
                            .option("--target-fer", "X", flags.target_fer,
                                    "Search for the point with this FER, starting from the one given, if any")
                            .group("Points");
  add_table_options(command, ldpc::OptionGroup::points, flags.given);
  command.option("--replay", "INDEX", flags.replay, "Show this one frame of the one point")
      .excludes(target)
      .group("Points");
}

}  // namespace

void add_sim_command(Command& ldpc) {
  auto flags = std::make_shared<SimFlags>();
  Command command = ldpc.add_command("sim", "Simulate a code's frame and bit error rates");
  add_code_argument(command, flags->code);
  command.option("-o,--output", "FILE", flags->output,
                 "Save the counts as they grow; the same command carries them on");
  add_print_options(command, flags->print);
  add_device_options(command, flags->common);
  add_sweep_options(command, *flags);
  using enum ldpc::OptionGroup;
  for (const ldpc::OptionGroup group : {decoder, rate_matching, channel, standard})
    add_table_options(command, group, flags->given);
  command.examples({"tercet ldpc sim wifi-648-1/2 --ebn0 1:2.5:0.5",
                    "tercet ldpc sim my-code.alist --ebn0 1:4:0.25 --preset fast --min-fer 1e-6 --output run.json",
                    "tercet ldpc sim nr --info-bits 1000 --sent-bits 2000 --modulation 16qam --target-fer 1e-2",
                    "tercet ldpc sim nr-tb --mcs 16 --prbs 52 --harq 0,2,3,1 --esn0 2:9:1 --preset fast",
                    "tercet ldpc sim wimax-576-1/2 --channel bsc --probability 0.08:0.04:0.01 --csv"});
  command.action([flags] { return run_sim(*flags); });
}

}  // namespace tercet::cli
