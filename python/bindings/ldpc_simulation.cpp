#include <nanobind/stl/variant.h>

#include "ldpc_options.hpp"

namespace tercet::python {
namespace {

using Record = std::vector<std::pair<std::string, ldpc::Field::Value>>;

Record as_pairs(const std::vector<ldpc::Field>& fields) {
  Record pairs;
  for (const ldpc::Field& field : fields) pairs.emplace_back(field.name, field.value);
  return pairs;
}

std::vector<Record> simulate_points(const ldpc::Code& code, const KeywordValues& values,
                                    const std::function<void(Record)>& progress, const std::string& device,
                                    int threads) {
  Keywords keywords(values);
  const ldpc::SimulationOptions options = read_simulation_options(keywords);
  keywords.finish();
  const auto on_point = [&](const ldpc::Conditions& conditions, const ldpc::PointResult& point) {
    if (progress) progress(as_pairs(ldpc::record(conditions, {&options.seed, 1}, point)));
  };
  const ldpc::Results results = run_job(
      device, threads, [&](const Execution& execution) { return ldpc::simulate(code, options, execution, on_point); });
  std::vector<Record> records;
  records.reserve(results.points.size());
  for (const ldpc::PointResult& point : results.points) {
    records.push_back(as_pairs(ldpc::record(results.conditions, results.seeds, point)));
  }
  return records;
}

}  // namespace

void bind_ldpc_simulation(nb::module_& module) {
  using namespace nb::literals;
  module.def("simulate", &simulate_points, "code"_a, "options"_a, "progress"_a.none(), "device"_a, "threads"_a);
}

}  // namespace tercet::python
