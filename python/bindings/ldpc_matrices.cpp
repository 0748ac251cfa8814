// Reading, constructing, describing and saving parity-check matrices.
#include <nanobind/ndarray.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/tuple.h>

#include "bindings.hpp"
#include "ldpc/code/matrix_output.hpp"
#include "ldpc/names.hpp"

namespace tercet::python {
namespace {

using Indices = nb::ndarray<const std::uint32_t, nb::c_contig>;
using Degrees = std::map<std::uint32_t, std::uint32_t>;

void warn_in_python(std::string_view text) { make_execution("cpu", 0).say(Severity::notice, text); }

ldpc::Code load_matrix(const std::filesystem::path& name_or_path, std::optional<bool> transposed,
                       std::optional<int> row_lists) {
  return ldpc::Code::load(name_or_path.string(), warn_in_python, {transposed, row_lists});
}

ldpc::Code matrix_from_rows(std::uint32_t n, const Indices& starts, const Indices& columns, std::string name) {
  return ldpc::Code::from_rows(n, {starts.data(), starts.data() + starts.size()},
                               {columns.data(), columns.data() + columns.size()}, std::move(name));
}

ldpc::Code make_peg_matrix(std::uint32_t n, std::uint32_t m, const std::map<std::uint32_t, double>& degrees,
                           bool edge_perspective, std::uint64_t seed) {
  std::vector<ldpc::DegreeShare> shares;
  for (const auto& [degree, share] : degrees) shares.push_back({degree, share});
  if (edge_perspective) shares = ldpc::from_edge_perspective(shares);
  return run_job("cpu", 0,
                 [&](const Execution& execution) { return ldpc::make_peg(n, m, shares, seed, execution.stop); });
}

void save_matrix_as(const ldpc::Code& code, const std::filesystem::path& path,
                    const std::optional<std::string>& format) {
  ldpc::save_matrix(code, path, format ? std::optional(ldpc::parse_name<ldpc::MatrixFormat>(*format)) : std::nullopt,
                    warn_in_python);
}

std::tuple<Degrees, Degrees, std::optional<std::uint32_t>, std::uint64_t> graph_summary(const ldpc::Code& code) {
  const ldpc::GraphSummary graph = ldpc::summarize_graph(code);
  const auto by_degree = [](const std::vector<ldpc::DegreeCount>& counts) {
    Degrees degrees;
    for (const auto& [degree, count] : counts) degrees[degree] = count;
    return degrees;
  };
  return {by_degree(graph.column_degrees), by_degree(graph.row_degrees), graph.girth, graph.cycles4};
}

}  // namespace

void bind_ldpc_matrices(nb::module_& module) {
  using namespace nb::literals;
  using Released = nb::call_guard<ReleasedGil>;
  module.def("standard_codes", [] {
    std::vector<std::string> names;
    for (const ldpc::StandardCode& code : ldpc::standard_codes()) names.push_back(code.name);
    return names;
  });
  module.def("is_standard", [](const ldpc::Code& code) { return code.family() != ldpc::Family::none; });
  module.def("load_code", &load_matrix, "source"_a, "transposed"_a.none(), "row_lists"_a.none(), Released());
  module.def("code_from_rows", &matrix_from_rows);
  module.def("make_regular", &ldpc::make_regular, Released());
  module.def("make_peg", &make_peg_matrix);
  module.def("save_matrix", &save_matrix_as, "code"_a, "path"_a, "format"_a.none(), Released());
  module.def("matrix_svg", &ldpc::matrix_svg, Released());
  module.def("summarize_graph", &graph_summary, Released());
}

}  // namespace tercet::python
