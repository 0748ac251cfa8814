// tercet bench ldpc
#include <fmt/format.h>

#include "cli/ldpc/commands.hpp"
#include "ldpc/bench/throughput.hpp"
#include "ldpc/names.hpp"

namespace tercet::cli {

Bench add_ldpc_bench(Command& command) {
  auto options = std::make_shared<ldpc::ThroughputOptions>();
  command.parsed(
      "--case", "NAME[,NAME...]",
      [options](const std::string& text) {
        for (const std::string_view name : split(text, ',')) options->cases.emplace_back(trim(name));
      },
      fmt::format("Only these cases of {}", fmt::join(ldpc::throughput_cases(), ", ")));
  command.option("--seconds", "S", options->seconds,
                 fmt::format("Time for each figure (default {})", options->seconds));
  command.option("--ebn0", "DB", options->ebn0_db, "Eb/N0, in place of each case's own");
  command.choice<ldpc::Precision>("--precision", options->precision, ldpc::named_values<ldpc::Precision>(),
                                  "Of the min-sum cases (default: f16 on a GPU, i8 on the CPU)");
  command.examples({"tercet bench ldpc", "tercet bench ldpc --case spa-1008,dvbs2-64800 --device cpu --seconds 2",
                    "tercet bench ldpc --layouts --device cuda"});

  Bench bench;
  bench.on_device = [options](const Device& device, const Execution& execution, const Reporter& report) {
    ldpc::measure_throughput(*options, device, execution, report);
  };
  return with_layout_bench(command, bench);
}

}  // namespace tercet::cli
