#include "ldpc_options.hpp"

#include <algorithm>

namespace tercet::python {
namespace {

/// As the option table takes it: a sequence with commas between its items, and a number with all its digits.
std::string keyword_text(const nb::handle& value) {
  if (nb::hasattr(value, "tolist")) return keyword_text(value.attr("tolist")());  // NumPy's arrays and numbers
  if (nb::isinstance<nb::str>(value) || !nb::hasattr(value, "__iter__")) return nb::str(value).c_str();
  std::string text;
  for (const nb::handle item : value) text += (text.empty() ? "" : ",") + keyword_text(item);
  return text;
}

}  // namespace

void Keywords::finish() const {
  if (values_.empty()) return;
  const std::string name = nb::repr(*values_.keys().begin()).c_str();
  throw nb::type_error(("unexpected keyword argument " + name).c_str());
}

ldpc::SimulationOptions Keywords::read_groups(std::initializer_list<ldpc::OptionGroup> groups) {
  ldpc::GivenOptions given;
  for (const ldpc::OptionRow& row : ldpc::option_table()) {
    if (std::ranges::count(groups, row.group) == 0) continue;
    const nb::object value = values_.attr("pop")(row.name, nb::none());
    try {
      if (!value.is_none()) given.set(row, keyword_text(value));
    } catch (const UsageError& error) {
      throw UsageError(std::string(row.name) + ": " + error.what());
    }
  }
  return given.options();
}

Record as_pairs(const std::vector<ldpc::Field>& fields) {
  Record pairs;
  for (const ldpc::Field& field : fields) pairs.emplace_back(field.name, field.value);
  return pairs;
}

ldpc::DecoderOptions read_decoder_options(Keywords& keywords) {
  return keywords.read_groups({ldpc::OptionGroup::decoder}).decoder;
}

ldpc::SimulationOptions read_simulation_options(Keywords& keywords) {
  using enum ldpc::OptionGroup;
  ldpc::SimulationOptions options = keywords.read_groups({decoder, rate_matching, standard, channel, points});
  keywords.read("points", options.points);
  keywords.read("output", options.output);
  return options;
}

}  // namespace tercet::python
