#include "cli/ldpc/point_printer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "ldpc/names.hpp"
#include "ldpc/options/decoder_options.hpp"
#include "ldpc/sim/results.hpp"

namespace tercet::cli {
namespace {

std::string csv_cell(const ldpc::Field& field) {
  std::string text = ldpc::to_text(field.value);
  if (!std::holds_alternative<std::string>(field.value)) return text;
  text = printable(text);
  if (text.find_first_of("=+-@") == 0) text.insert(0, "'");  // Else a spreadsheet runs it as a formula.
  if (text.find_first_of(",\"") == std::string::npos) return text;
  return fmt::format("\"{}\"", fmt::join(split(text, '"'), "\"\""));
}

std::string describe_link(const ldpc::Conditions& conditions) {
  const ldpc::LinkOptions& link = conditions.link;
  std::string text = ldpc::name_of(link.channel);
  if (conditions.axis != ldpc::Axis::probability) text = ldpc::name_of(link.modulation) + " on " + text;
  if (link.channel == ldpc::Channel::rayleigh && link.fading_block != 1) {
    text += link.fading_block == 0 ? " (a gain for each transmission)"
                                   : fmt::format(" (a gain for {} symbols)", link.fading_block);
  }
  if (link.modulation > ldpc::Modulation::qpsk) {
    text +=
        fmt::format(", {} demapping{}", ldpc::name_of(link.demapper), link.interleave == true ? ", interleaved" : "");
  }
  if (!link.punctured.empty()) text += fmt::format(", {} bits punctured", link.punctured.size());
  if (!link.standard.harq.empty()) {
    text += fmt::format(", HARQ {}", fmt::join(link.standard.harq, ","));
  } else if (!link.redundancy_versions.empty()) {
    text += fmt::format(", rv {}", fmt::join(link.redundancy_versions, ","));
  }
  return text + (conditions.zero_word ? ", all-zero word" : ", random data");
}

std::string describe_code(const ldpc::Conditions& c) {
  if (!c.is_standard_link()) {
    return fmt::format("{}: N {}, K {}, E {}, R {:.4g}", printable(c.code), c.n, c.info_bits, c.sent_bits, c.rate());
  }
  const std::optional<std::uint32_t>& mcs = c.link.standard.mcs;
  return fmt::format("{}{}: {} payload bits in {} of N {}, sent as {}, R {:.4g}", printable(c.code),
                     mcs ? fmt::format(" MCS {}", *mcs) : "", c.info_bits,
                     c.blocks == 1 ? "a block" : fmt::format("{} blocks", c.blocks), c.n, c.sent_bits, c.rate());
}

std::string link_headings(const ldpc::Conditions& conditions) {
  if (!conditions.is_standard_link()) return "";
  const std::size_t rounds = conditions.link.standard.harq.size();
  std::string text = " block ER";
  for (std::size_t round = 1; round < rounds; ++round) text += fmt::format(" {:>8}", fmt::format("FER tx{}", round));
  return text + (rounds > 1 ? " mean tx" : "") + " bit/symb";
}

std::string link_cells(const ldpc::Conditions& conditions, const ldpc::PointResult& point) {
  if (!conditions.is_standard_link()) return "";
  const std::size_t rounds = conditions.link.standard.harq.size();
  const double blocks = std::max(static_cast<double>(point.frames) * conditions.blocks, 1.0);
  std::string text = fmt::format(" {:8.2e}", static_cast<double>(point.link.block_errors) / blocks);
  for (std::size_t round = 1; round < rounds; ++round)
    text += fmt::format(" {:8.2e}", point.fer_after(round - 1).value);
  if (rounds > 1) text += fmt::format(" {:7.3f}", point.mean_transmissions());
  return text + fmt::format(" {:8.4f}", point.throughput(conditions));
}

/// Without errors there is no estimate, only an upper bound.
std::string rate_cells(const ldpc::Estimate& rate) {
  if (rate.value == 0) return fmt::format("{:>9} {:<19}", fmt::format("<{:.2e}", rate.high), "");
  return fmt::format("{:9.2e} [{:.2e},{:.2e}]", rate.value, rate.low, rate.high);
}

}  // namespace

void add_print_options(Command& command, PrintOptions& options) {
  const Option json =
      command.flag("--json", options.json, "Print a JSON object for each point, with all its conditions");
  command.flag("--csv", options.csv, "Print the same as CSV").excludes(json);
  command.flag("--list-failures", options.list_failures,
               "Also print the indices of each point's first 1000 failed frames");
}

std::string point_label(ldpc::Axis axis, double value) {
  if (axis == ldpc::Axis::probability) return fmt::format("probability {:.4g}", value);
  return fmt::format("{} {:.3f} dB", axis == ldpc::Axis::ebn0_db ? "Eb/N0" : "Es/N0", value);
}

void add_fields(JsonLine& line, const std::vector<ldpc::Field>& fields) {
  for (const ldpc::Field& field : fields) {
    std::visit(
        [&]<class T>(const T& value) {
          if constexpr (std::is_same_v<T, std::monostate>) {
            line.add_json(field.name, "null");
          } else {
            line.add(field.name, value);
          }
        },
        field.value);
  }
}

JsonLine replay_json(JsonLine line, const ldpc::Replay& frame) {
  return line.add("bit_errors", frame.bit_errors)
      .add("iterations", frame.iterations)
      .add("converged", frame.converged)
      .add("wrong_columns", frame.wrong_columns)
      .add("unsatisfied_checks", frame.unsatisfied_checks)
      .add("codeword", frame.codeword)
      .add("decisions", frame.decisions)
      .add("llrs", frame.llrs)
      .add("posteriors", frame.posteriors);
}

void print_conditions(const ldpc::Conditions& conditions, std::span<const std::uint64_t> seeds) {
  print_line("# code     " + describe_code(conditions));
  print_line("# decoder  " + ldpc::describe(conditions.decoder));
  print_line(fmt::format("# link     {}, seed {}", describe_link(conditions), fmt::join(seeds, " and ")));
}

void print_csv_heading(const std::vector<ldpc::Field>& fields) {
  std::vector<std::string> names;
  for (const ldpc::Field& field : fields) names.push_back(field.name);
  print_line(fmt::format("{}", fmt::join(names, ",")));
}

void print_csv_row(const std::vector<ldpc::Field>& fields) {
  std::vector<std::string> cells;
  for (const ldpc::Field& field : fields) cells.push_back(csv_cell(field));
  print_line(fmt::format("{}", fmt::join(cells, ",")));
}

std::vector<ldpc::Field> PointPrinter::fields(const ldpc::Conditions& conditions,
                                              const ldpc::PointResult& point) const {
  std::vector<ldpc::Field> all = ldpc::record(conditions, seeds_, point);
  if (!options_.list_failures) return all;
  std::vector<std::uint64_t> indices;
  std::vector<std::uint64_t> seeds;
  for (const ldpc::FailedFrame& frame : point.failed_frames) {
    indices.push_back(frame.index);
    seeds.push_back(frame.seed);
  }
  all.push_back({"failed_frames", indices});
  all.push_back({"failed_frame_seeds", seeds});
  return all;
}

void PointPrinter::begin(const ldpc::Conditions& conditions) {
  if (std::exchange(begun_, true) || options_.json) return;
  if (options_.csv) return print_csv_heading(fields(conditions, {}));
  print_conditions(conditions, seeds_);
  print_line(fmt::format("#{:>13} {:>11} {:>7} {:>9} {:<19} {:>9} {:<19} {:>5} {:>6} {:>10}{}{}  ended by",
                         conditions.axis == ldpc::Axis::probability ? "probability" : "Eb/N0  Es/N0", "frames",
                         "errors", "FER", " 95% interval", "BER", " 95% interval", "undet", "iter", "info rate",
                         conditions.decoder.precision == ldpc::Precision::i8 ? " clipped" : "",
                         link_headings(conditions)));
}

std::string PointPrinter::table_row(const ldpc::Conditions& conditions, const ldpc::PointResult& point) {
  const std::string place = conditions.axis == ldpc::Axis::probability
                                ? fmt::format("{:14.5g}", point.value)
                                : fmt::format("{:7.3f} {:6.2f}", point.ebn0_db.value_or(0), point.esn0_db.value_or(0));
  const double rate = point.seconds > 0 ? static_cast<double>(point.frames) * point.info_bits / point.seconds : 0;
  return fmt::format("{} {:11} {:7} {} {} {:5} {:6.2f} {:>10}{}{}  {}", place, point.frames, point.frame_errors,
                     rate_cells(point.fer()), rate_cells(point.ber()), point.undetected_errors, point.mean_iterations(),
                     format_si(rate) + "b/s",
                     point.clipped_share ? fmt::format(" {:6.1f}%", 100 * *point.clipped_share) : "",
                     link_cells(conditions, point), ldpc::name_of(point.ended_by));
}

void PointPrinter::print(const ldpc::Conditions& conditions, const ldpc::PointResult& point) {
  begin(conditions);
  if (options_.json) {
    JsonLine line;
    add_fields(line, fields(conditions, point));
    line.print();
  } else if (options_.csv) {
    print_csv_row(fields(conditions, point));
  } else {
    print_line(table_row(conditions, point));
    if (!options_.list_failures || point.failed_frames.empty()) return;
    std::string line = "# failed frames:";
    for (const ldpc::FailedFrame& frame : point.failed_frames) {
      line +=
          seeds_.size() == 1 ? fmt::format(" {}", frame.index) : fmt::format(" {} (seed {})", frame.index, frame.seed);
    }
    print_line(line);
  }
}

}  // namespace tercet::cli
