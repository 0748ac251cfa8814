// Error floors.
#include <nanobind/stl/tuple.h>

#include "ldpc/floor/floor_file.hpp"
#include "ldpc_options.hpp"

namespace tercet::python {
namespace {

using ldpc::FloorResults;

FloorResults estimate_points(const ldpc::Code& code, const KeywordValues& values, const OnRecord& progress,
                             const std::string& device, int threads) {
  Keywords keywords(values);
  ldpc::FloorOptions options = ldpc::floor_options_of(read_simulation_options(keywords));
  keywords.read("accuracy", options.stop.accuracy);
  keywords.read("runs", options.stop.runs);
  keywords.read("population", options.population);
  keywords.finish();
  return run_job(device, threads, [&](const Execution& execution) {
    return ldpc::estimate_floor(code, options, execution,
                                [&](const ldpc::Conditions& conditions, const ldpc::FloorPoint& point) {
                                  if (progress) progress(as_pairs(ldpc::record(conditions, options.seed, point)));
                                });
  });
}

std::vector<Record> floor_records(const FloorResults& results) {
  std::vector<Record> records;
  for (const ldpc::FloorPoint& point : results.points) {
    records.push_back(as_pairs(ldpc::record(results.conditions, results.seed, point)));
  }
  return records;
}

auto floor_classes(const FloorResults& results, std::size_t point) {
  std::vector<std::tuple<std::uint32_t, std::uint32_t, double>> classes;
  for (const auto& [a, b, share] : results.points.at(point).estimate().classes) classes.emplace_back(a, b, share);
  return classes;
}

}  // namespace

void bind_ldpc_floor(nb::module_& module) {
  using namespace nb::literals;
  using Released = nb::call_guard<ReleasedGil>;
  nb::class_<FloorResults>(module, "FloorResults")
      .def_static("load", &FloorResults::load, Released())
      .def_static("from_text", [](std::string_view text) { return ldpc::parse_floor(text, "pickle"); })
      .def("text", &ldpc::format_floor)
      .def("save", &FloorResults::save, Released())
      .def("records", &floor_records)
      .def("classes", &floor_classes)
      .def("frame", [](const FloorResults& results, std::size_t point) { return results.points.at(point).frame; });
  module.def("estimate_floor", &estimate_points, "code"_a, "options"_a, "progress"_a.none(), "device"_a, "threads"_a);
}

}  // namespace tercet::python
