// tercet ldpc floor
#include "tercet/ldpc/floor.hpp"

#include <fmt/format.h>

#include <ranges>

#include "cli/ldpc/code_argument.hpp"
#include "cli/ldpc/point_printer.hpp"
#include "ldpc/floor/floor_file.hpp"
#include "ldpc/floor/floor_sums.hpp"
#include "ldpc/names.hpp"

namespace tercet::cli {
namespace {

constexpr std::size_t kPrintedClasses = 6;
constexpr std::size_t kJsonClasses = 20;

struct FloorFlags {
  CodeArgument code;
  ldpc::GivenOptions given;
  PointFlags points;
  std::optional<double> accuracy;
  std::optional<std::uint64_t> runs;
  std::optional<std::uint32_t> population;
  std::string output;
  bool csv = false;
  CommonOptions common;
};

std::string floor_text(const ldpc::FloorEstimate& estimate) {
  return estimate.fer_high ? fmt::format("{:9.2e} [{:.2e},{:.2e}]", estimate.fer, estimate.fer_low, *estimate.fer_high)
                           : fmt::format("{:>9} {:<19.2e}", "at least", estimate.fer_low);
}

// A part too small for its interval to tell from 0 is shown by its upper limit.
std::string undetected_text(const ldpc::FloorEstimate& estimate) {
  const ldpc::Estimate& part = estimate.undetected;
  if (!estimate.fer_high) return fmt::format(">{:.2e}", part.low);
  return part.high > 3 * part.value ? fmt::format("<{:.2e}", part.high) : fmt::format("{:.2e}", part.value);
}

void print_floor_row(const ldpc::FloorPoint& point) {
  const ldpc::FloorEstimate estimate = point.estimate();
  const double covered = estimate.fer > 0 ? 100 * estimate.covered.value / estimate.fer : 0;
  print_line(fmt::format("{:7.3f} {:6.2f} {} {:>10} {:6.0f}% {:5} {:10.2e} {:8.1f}  {}", point.ebn0_db, point.esn0_db,
                         floor_text(estimate), undetected_text(estimate), covered, point.sums.remainder.count,
                         static_cast<double>(point.decodings), point.seconds, ldpc::name_of(point.ended_by)));
  if (!estimate.fer_high)
    print_line(fmt::format("#   no upper limit: {}; the estimate is {:.2e}", estimate.doubt, estimate.fer));
  std::vector<std::string> classes;
  for (const auto& [a, b, share] : estimate.classes | std::views::take(kPrintedClasses)) {
    classes.push_back(fmt::format("{} {:.1f}%", a == 0 ? "larger" : fmt::format("({},{})", a, b), 100 * share));
  }
  if (!classes.empty()) print_line(fmt::format("#   ends on {}", fmt::join(classes, ", ")));
  if (!point.frame) return;
  const std::vector<std::uint32_t>& wrong = point.frame->wrong_columns;
  print_line(fmt::format("#   a frame that ends on ({},{}): columns {}{}", wrong.size(),
                         point.frame->unsatisfied_checks.size(), fmt::join(wrong | std::views::take(40), " "),
                         wrong.size() > 40 ? " ..." : ""));
}

void print_floor_json(const std::vector<ldpc::Field>& fields, const ldpc::FloorPoint& point) {
  JsonLine line;
  add_fields(line, fields);
  const ldpc::FloorEstimate estimate = point.estimate();
  std::vector<std::string> classes;
  for (const auto& [a, b, share] : estimate.classes | std::views::take(kJsonClasses)) {
    classes.push_back(JsonLine().add("a", a).add("b", b).add("share", share).text());
  }
  line.add_json("classes", fmt::format("[{}]", fmt::join(classes, ",")));
  line.add_json("frame", point.frame ? replay_json({}, *point.frame).text() : "null").print();
}

int run_floor(const FloorFlags& flags) {
  if (!flags.points.axis) throw UsageError("say where to estimate, with --ebn0 or --esn0 (such as --ebn0 4:6:1)");
  ldpc::FloorOptions options = ldpc::floor_options_of(flags.given.options());
  options.axis = *flags.points.axis;
  options.points = flags.points.values;
  options.output = flags.output;
  options.stop.accuracy = flags.accuracy;
  options.stop.runs = flags.runs;
  options.population = flags.population;
  Execution execution = make_execution(flags.common, ShowProgress::never);
  const ldpc::Code code = load_code(flags.code, options.link, execution);

  bool has_heading = false;
  const auto on_point = [&](const ldpc::Conditions& conditions, const ldpc::FloorPoint& point) {
    const std::vector<ldpc::Field> fields = ldpc::record(conditions, options.seed, point);
    if (!std::exchange(has_heading, true) && !flags.common.json) {
      flags.csv ? print_csv_heading(fields) : print_conditions(conditions, {&options.seed, 1});
      if (!flags.csv)
        print_line(
            "# Eb/N0  Es/N0       FER  95% interval       undetected covered  runs  decodings  seconds  ended by");
    }
    if (point.ended_by != ldpc::FloorEnding::running) {
      if (flags.common.json) return print_floor_json(fields, point);
      return flags.csv ? print_csv_row(fields) : print_floor_row(point);
    }
    if (flags.common.quiet || !status_is_on_terminal()) return;
    const std::string state =
        point.cut == 0 ? "finding the mixture"
                       : fmt::format("{} runs, FER {}", point.sums.remainder.count, trim(floor_text(point.estimate())));
    show_status(
        fmt::format("{}: {}, {}", point_label(conditions.axis, point.value), state, format_duration(point.seconds)));
  };
  execution.stop = stop_on_signals();
  ldpc::estimate_floor(code, options, execution, on_point);
  return 0;
}

void add_floor_points(Command& command, FloorFlags& flags) {
  add_axis_options(command, flags.points, {ldpc::Axis::ebn0_db, ldpc::Axis::esn0_db});
  command
      .option("--accuracy", "SHARE", flags.accuracy,
              "Half the interval's width that ends a point (default 0.3, without --seconds and --runs)")
      .group("Points");
  command.option("--runs", "N", flags.runs, "Runs of splitting that end a point (default 1000, likewise)")
      .group("Points");
  add_table_options(command, ldpc::OptionGroup::points, flags.given, {"seconds", "seed"});
  command.option("--population", "N", flags.population, "The frames of one run (default 1024, and 16384 on a GPU)")
      .group("Points");
}

}  // namespace

void add_floor_command(Command& ldpc) {
  auto flags = std::make_shared<FloorFlags>();
  Command command = ldpc.add_command("floor", "Estimate frame error rates too low to simulate");
  add_code_argument(command, flags->code);
  command.option("-o,--output", "FILE", flags->output, "Save the sums as they grow; the same command carries them on");
  const Option json =
      command.flag("--json", flags->common.json,
                   "Print a JSON object for each point, with all its conditions and a whole failed frame");
  command.flag("--csv", flags->csv, "Print the estimates and conditions as CSV").excludes(json);
  add_device_options(command, flags->common);
  add_floor_points(command, *flags);
  using enum ldpc::OptionGroup;
  for (const ldpc::OptionGroup group : {decoder, rate_matching, channel})
    add_table_options(command, group, flags->given);
  command.examples({"tercet ldpc floor wifi-648-1/2 --ebn0 4:6:1 --rule oms --schedule layered --iterations 20",
                    "tercet ldpc floor my-code.alist --ebn0 5 --preset fast --seconds 600 --output floor.json",
                    "tercet ldpc plot run.json floor.json --output curve.svg"});
  command.action([flags] { return run_floor(*flags); });
}

}  // namespace tercet::cli
