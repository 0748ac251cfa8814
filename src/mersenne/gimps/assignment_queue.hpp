// The assignments at the top of the work file. Neither its time nor its memory grows with the lines further down.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "mersenne/gimps/worktodo.hpp"

namespace tercet::mersenne {

/// Warns once of each line that cannot be run, up to a hundred. Throws Cancelled at a stop request.
class AssignmentQueue {
 public:
  AssignmentQueue(std::string file_name, Form form, const Execution& execution)
      : file_name_(std::move(file_name)), form_(form), execution_(execution) {}

  /// Starts again, from the top of this text. Throws InputError, naming the file, if it is UTF-16.
  void load(std::string_view text);

  /// Whether the text has no assignment at all.
  [[nodiscard]] bool is_empty() const { return top_.empty(); }

  /// Nothing after the last, or after some ten thousands: the file is then due to be read again.
  std::optional<Assignment> take();

  /// The cost_of() the assignments that have not been taken; in a long file, by a sample.
  [[nodiscard]] double cost() const { return cost_; }

 private:
  using Copies = std::map<std::string, int>;  // how often each unusable line has come in one pass

  // Of the next line of `rest` that has one. `whole` ends with `rest`, and begins with line first_line_.
  std::optional<std::pair<Assignment, std::string_view>> next_in(std::string_view& rest, std::string_view whole,
                                                                 Copies& copies);
  void warn(std::string_view line, std::string_view whole, std::string_view reason, Copies& copies);
  [[nodiscard]] double sampled_cost(std::string_view text) const;

  std::string file_name_;
  Form form_;
  const Execution& execution_;
  std::string top_;  // from the first assignment on
  std::string_view untaken_;
  std::size_t first_line_ = 1;
  double cost_ = 0;
  Copies copies_;
  std::set<std::pair<std::string, int>> warned_;  // the text, and which copy of it
};

}  // namespace tercet::mersenne
