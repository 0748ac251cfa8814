// Simulations, their results and their plots.
#include <nanobind/stl/tuple.h>

#include "ldpc/sim/results.hpp"
#include "ldpc_options.hpp"
#include "runtime/output_file.hpp"
#include "tercet/ldpc/plot.hpp"

namespace tercet::python {
namespace {

using ldpc::Results;
using OptionalPath = std::optional<std::filesystem::path>;

std::vector<Record> records_of(const Results& results) {
  std::vector<Record> records;
  for (const ldpc::PointResult& point : results.points) {
    records.push_back(as_pairs(ldpc::record(results.conditions, results.seeds, point)));
  }
  return records;
}

ldpc::SimulationOptions options_of(const KeywordValues& values) {
  Keywords keywords(values);
  ldpc::SimulationOptions options = read_simulation_options(keywords);
  keywords.finish();
  return options;
}

// Refers to both arguments.
ldpc::PointCallback passing_records(const OnRecord& progress, const ldpc::SimulationOptions& options) {
  return [&](const ldpc::Conditions& conditions, const ldpc::PointResult& point) {
    if (progress) progress(as_pairs(ldpc::record(conditions, {&options.seed, 1}, point)));
  };
}

Results simulate_points(const ldpc::Code& code, const KeywordValues& values, const OnRecord& progress,
                        const std::string& device, int threads) {
  const ldpc::SimulationOptions options = options_of(values);
  return run_job(device, threads, [&](const Execution& execution) {
    return ldpc::simulate(code, options, execution, passing_records(progress, options));
  });
}

std::tuple<double, double, double, Results> search_for_fer(const ldpc::Code& code, const KeywordValues& values,
                                                           double target_fer, const OnRecord& progress,
                                                           const std::string& device, int threads) {
  const ldpc::SimulationOptions options = options_of(values);
  const auto [found, results] = run_job(device, threads, [&](const Execution& execution) {
    return ldpc::find_threshold(code, options, target_fer, execution, passing_records(progress, options));
  });
  return {found.value, found.low, found.high, results};
}

ldpc::Replay replay_frame(const ldpc::Code& code, const KeywordValues& values, std::uint64_t index,
                          const std::string& device, int threads) {
  const ldpc::SimulationOptions options = options_of(values);
  return run_job(device, threads,
                 [&](const Execution& execution) { return ldpc::replay(code, options, index, execution); });
}

Results merge_runs(const std::vector<Results>& runs, const OptionalPath& output) {
  return output ? ldpc::merge(runs, *output) : ldpc::merge(runs);
}

// A source is a run, a floor, a table's name and text, or a file.
using Drawn = std::variant<Results, std::pair<std::string, std::string>, std::filesystem::path, ldpc::FloorResults>;

std::string plot_to_svg(const std::vector<Drawn>& drawn, const KeywordValues& values, const OptionalPath& output) {
  Keywords keywords(values);
  ldpc::PlotOptions options;
  keywords.read("title", options.title);
  keywords.read("labels", options.labels);
  keywords.read("fer", options.fer);
  keywords.read("ber", options.ber);
  keywords.read("uncoded", options.uncoded);
  keywords.read("capacity", options.capacity);
  keywords.read("x_min", options.x_min);
  keywords.read("x_max", options.x_max);
  keywords.read("y_min", options.y_min);
  keywords.read("y_max", options.y_max);
  keywords.finish();

  const ReleasedGil released;
  std::vector<ldpc::PlotSource> sources;
  std::vector<std::filesystem::path> inputs;
  for (const Drawn& source : drawn) {
    if (const auto* run = std::get_if<Results>(&source)) {
      sources.emplace_back(*run);
    } else if (const auto* floor = std::get_if<ldpc::FloorResults>(&source)) {
      sources.emplace_back(*floor);
    } else if (const auto* table = std::get_if<1>(&source)) {
      sources.emplace_back(ldpc::Curve::from_csv(table->second, table->first));
    } else {
      sources.push_back(ldpc::load_plot_source(inputs.emplace_back(std::get<2>(source))));
    }
  }
  std::string svg = ldpc::plot_sources_svg(sources, options);
  if (output) {
    check_extension(*output, {".svg"});
    OutputFile(*output, inputs).commit(svg);
  }
  return svg;
}

}  // namespace

void bind_ldpc_simulation(nb::module_& module) {
  using namespace nb::literals;
  using Released = nb::call_guard<ReleasedGil>;
  nb::class_<ldpc::FailedFrame>(module, "FailedFrame")
      .def_ro("seed", &ldpc::FailedFrame::seed)
      .def_ro("index", &ldpc::FailedFrame::index)
      .def_ro("bit_errors", &ldpc::FailedFrame::bit_errors)
      .def_ro("undetected", &ldpc::FailedFrame::undetected);
  nb::class_<Results>(module, "Results")
      .def_static("load", &Results::load, Released())
      .def_static("from_text", [](std::string_view text) { return ldpc::parse_results(text, "pickle"); })
      .def("text", &ldpc::format_results)
      .def("save", &Results::save, Released())
      .def("records", &records_of)
      .def("failed_frames",
           [](const Results& results, std::size_t point) { return results.points.at(point).failed_frames; });
  nb::class_<ldpc::Replay>(module, "Replay")
      .def_ro("codeword", &ldpc::Replay::codeword)
      .def_ro("llrs", &ldpc::Replay::llrs)
      .def_ro("decisions", &ldpc::Replay::decisions)
      .def_ro("posteriors", &ldpc::Replay::posteriors)
      .def_ro("wrong_columns", &ldpc::Replay::wrong_columns)
      .def_ro("unsatisfied_checks", &ldpc::Replay::unsatisfied_checks)
      .def_ro("bit_errors", &ldpc::Replay::bit_errors)
      .def_ro("iterations", &ldpc::Replay::iterations)
      .def_ro("converged", &ldpc::Replay::converged);

  module.def("simulate", &simulate_points, "code"_a, "options"_a, "progress"_a.none(), "device"_a, "threads"_a);
  module.def("find_threshold", &search_for_fer, "code"_a, "options"_a, "target_fer"_a, "progress"_a.none(), "device"_a,
             "threads"_a);
  module.def("replay", &replay_frame);
  module.def("merge", &merge_runs, "runs"_a, "output"_a.none(), Released());
  module.def("plot", &plot_to_svg, "sources"_a, "options"_a, "output"_a.none());
}

}  // namespace tercet::python
