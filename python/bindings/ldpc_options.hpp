// Reads the keyword arguments of tercet.ldpc into the library's options. They are named as the command's options are.
#pragma once

#include <nanobind/stl/variant.h>

#include "bindings.hpp"
#include "ldpc/names.hpp"
#include "ldpc/options/table.hpp"

namespace tercet::python {

using KeywordValues = nb::typed<nb::dict, nb::str, nb::object>;

/// Takes what it reads out of the dictionary.
class Keywords {
 public:
  explicit Keywords(nb::dict values) : values_(std::move(values)) {}

  /// Leaves the target as it is if the keyword is absent or None.
  template <class T>
  void read(const char* name, T& target) {
    const nb::object value = values_.attr("pop")(name, nb::none());
    if (value.is_none()) return;
    if constexpr (std::is_enum_v<T>) {
      target = ldpc::parse_name<T>(convert<std::string>(name, value));
    } else {
      target = convert<T>(name, value);
    }
  }

  /// The keywords of these groups of the option table.
  ldpc::SimulationOptions read_groups(std::initializer_list<ldpc::OptionGroup> groups);

  /// Raises TypeError if a keyword was not read.
  void finish() const;

 private:
  template <class T>
  static T convert(const char* name, const nb::object& value) {
    T converted{};
    if (nb::try_cast(value, converted)) return converted;
    throw UsageError(std::string(name) + " cannot be " + nb::repr(value).c_str());
  }

  nb::dict values_;
};

using Record = std::vector<std::pair<std::string, ldpc::Field::Value>>;
using OnRecord = std::function<void(Record)>;
Record as_pairs(const std::vector<ldpc::Field>& fields);

ldpc::DecoderOptions read_decoder_options(Keywords& keywords);
ldpc::SimulationOptions read_simulation_options(Keywords& keywords);

}  // namespace tercet::python
