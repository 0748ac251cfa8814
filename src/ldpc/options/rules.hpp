// The check rules: a row for each. Their arithmetic is in decoder/job.hpp.
#pragma once

#include <array>
#include <string_view>

#include "tercet/ldpc/decoder.hpp"

// Each back end picks its function for a rule in a switch with no default, so one that it lacks fails to compile.
// The kernels count their rules instead.
#pragma GCC diagnostic error "-Wswitch"

namespace tercet::ldpc {

struct RuleRow {
  std::string_view word;
  std::string_view help;
  /// It only compares, adds and scales. Such a rule runs in every precision, and is defined to the bit; any other
  /// runs in f32, on true LLRs of at most 80.
  bool is_min_sum;
};

/// In the order of the enumerators.
inline constexpr std::array kRules{
    RuleRow{"spa", "sum-product", false},  //
    RuleRow{"ms", "min-sum", true},         RuleRow{"nms", "normalised min-sum", true},
    RuleRow{"oms", "offset min-sum", true}, RuleRow{"scms", "self-corrected min-sum", true},
    RuleRow{"amin", "A-min*", false},
};

constexpr bool is_min_sum(Rule rule) { return kRules.at(static_cast<std::size_t>(rule)).is_min_sum; }

/// For the end of those switches.
[[noreturn]] inline void throw_unknown_rule() { throw UsageError("there is no such check rule"); }

}  // namespace tercet::ldpc
