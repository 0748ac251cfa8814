// The options of decoding and simulation: a row for each. The command's flags, Python's keywords, JSON, result files
// and MPI messages all read this table, and hand values to it as text.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tercet/ldpc/simulation.hpp"

namespace tercet::ldpc {

enum class OptionGroup : std::uint8_t {
  decoder,
  rate_matching,  ///< Which bits are sent, and in which order.
  standard,       ///< Of the standard links.
  channel,
  points,
};

struct OptionRow {
  /// Where a value lives, and how it is read and written.
  struct Access {
    Field::Value (*get)(const SimulationOptions&) = nullptr;
    void (*set)(SimulationOptions&, std::string_view text) = nullptr;  ///< Throws UsageError.
    std::vector<std::string_view> (*words)() = nullptr;                ///< Null unless it is one of some words.
    bool is_optional = false;                                          ///< Whether it can be absent.
  };

  std::string_view name;  ///< Python's keyword.
  OptionGroup group = OptionGroup::decoder;
  Access access;
  std::string_view flag;   ///< Empty if the command has none.
  std::string_view value;  ///< Its name in --help. With neither this nor words, the flag turns the default over.
  std::string help;
  std::string_view field;  ///< Its name as a condition of a result; empty if it is none.

  /// Where it has a meaning; null for everywhere. Elsewhere results leave it out.
  bool (*applies)(const SimulationOptions&) = nullptr;
  /// The same in words, for an optional number, which is refused elsewhere. The rest is for those too.
  std::string_view needs;
  std::string_view fallback;  ///< The default.
  double least = 0;
  double most = 0;

  /// std::monostate where it is absent or does not apply.
  [[nodiscard]] Field::Value value_in(const SimulationOptions& options) const;
};

/// Conditions come in the order of a result's fields.
std::span<const OptionRow> option_table();

/// Gives the optional numbers that apply their defaults, and checks their ranges. Throws UsageError.
void settle_decoder_numbers(DecoderOptions& options);

/// Options as a user gives them, in any order: a preset, and what overrides it.
class GivenOptions {
 public:
  /// Throws UsageError if the text is no value for it.
  void set(const OptionRow& row, std::string text);
  [[nodiscard]] SimulationOptions options() const;

 private:
  std::map<std::string_view, std::string> texts_;
};

/// A value as OptionRow::Access::set takes it.
std::string option_text(const Field::Value& value);

/// The options that give these conditions.
SimulationOptions options_of(const Conditions& conditions);

/// Every option of the table, for another process.
std::string pack_options(const SimulationOptions& options);
SimulationOptions unpack_options(std::string_view bytes);

}  // namespace tercet::ldpc
