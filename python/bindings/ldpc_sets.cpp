// Light codewords and trapping sets.
#include <nanobind/stl/tuple.h>

#include "bindings.hpp"
#include "ldpc/floor/sets/set_search.hpp"
#include "ldpc/names.hpp"
#include "runtime/output_file.hpp"

namespace tercet::python {
namespace {

using SetColumns = std::vector<std::uint32_t>;
using OnSetProgress = std::function<void(std::string_view, double, double)>;
// The fields of SetOrbit, SetClass and Sets, in their order.
using OrbitFields = std::tuple<SetColumns, std::uint32_t>;
using ClassFields =
    std::tuple<std::uint32_t, std::uint32_t, std::uint64_t, std::uint64_t, bool, std::vector<OrbitFields>>;
using SetsFields =
    std::tuple<std::vector<ClassFields>, std::uint32_t, std::uint32_t, std::uint64_t, std::string, double>;

// Leaves what is out of range for the library to refuse, in its words.
std::uint32_t as_set_limit(std::int64_t value) {
  return value < 0 || value > ldpc::kMaxSetSize ? ldpc::kMaxSetSize + 1 : static_cast<std::uint32_t>(value);
}

SetsFields search_for_sets(const ldpc::Code& code, std::string_view kind, std::int64_t max_size,
                           std::optional<std::int64_t> max_odd, std::optional<double> seconds, bool exhaustive,
                           std::uint64_t seed, std::uint64_t max_listed, const OnSetProgress& progress, int threads) {
  const ldpc::SetOptions options{.kind = ldpc::parse_name<ldpc::SetKind>(kind),
                                 .max_size = as_set_limit(max_size),
                                 .max_odd = max_odd ? std::optional(as_set_limit(*max_odd)) : std::nullopt,
                                 .seconds = seconds,
                                 .exhaustive = exhaustive,
                                 .seed = seed,
                                 .max_listed = max_listed};
  ldpc::Sets sets = run_job("cpu", threads, [&](Execution execution) {
    if (progress) execution.on_progress = [&](const Progress& now) { progress(now.unit, now.done, now.total); };
    return ldpc::find_sets(code, options, execution);
  });
  std::vector<ClassFields> classes;
  for (ldpc::SetClass& entry : sets.classes) {
    std::vector<OrbitFields> listed;
    for (ldpc::SetOrbit& orbit : entry.listed) listed.emplace_back(std::move(orbit.columns), orbit.shifts);
    classes.emplace_back(entry.a, entry.b, entry.count, entry.orbits, entry.exhaustive, std::move(listed));
  }
  return {std::move(classes), sets.circulant_size,          sets.exhaustive_size,
          sets.trials,        ldpc::name_of(sets.ended_by), sets.seconds};
}

std::string draw_set(const ldpc::Code& code, const SetColumns& columns,
                     const std::optional<std::filesystem::path>& output) {
  std::string svg = ldpc::set_svg(code, columns);
  if (output) {
    check_extension(*output, {".svg"});
    OutputFile(*output).commit(svg);
  }
  return svg;
}

}  // namespace

void bind_ldpc_sets(nb::module_& module) {
  using namespace nb::literals;
  module.def("find_sets", &search_for_sets, "code"_a, "kind"_a, "max_size"_a, "max_odd"_a.none(), "seconds"_a.none(),
             "exhaustive"_a, "seed"_a, "max_listed"_a, "progress"_a.none(), "threads"_a);
  module.def("shift_set", [](const SetColumns& columns, std::uint32_t shift, std::uint32_t circulant_size) {
    return ldpc::shift_set(columns, shift, circulant_size);
  });
  module.def("odd_checks",
             [](const ldpc::Code& code, const SetColumns& columns) { return ldpc::odd_checks(code, columns); });
  module.def("set_svg", &draw_set, "code"_a, "columns"_a, "output"_a.none(), nb::call_guard<ReleasedGil>());
}

}  // namespace tercet::python
