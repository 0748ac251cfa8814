#include "mersenne/gimps/assignment_queue.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "mersenne/search/pace.hpp"
#include "runtime/text.hpp"

namespace tercet::mersenne {
namespace {

constexpr std::size_t kTopBytes = 4 << 20;
// So much is read line by line, for the warnings and the ETA, and as much again is sampled from the rest.
constexpr std::size_t kSurveyedBytes = 64 << 10;
constexpr std::size_t kMostWarnings = 100;

// The first whole lines that make up so many bytes.
std::string_view first_lines(std::string_view text, std::size_t bytes) {
  return text.substr(0, text.find_first_of("\r\n", bytes));
}

std::size_t count_line_ends(std::string_view text) {
  std::size_t count = 0;
  char before = 0;
  for (const char character : text) {
    count += character == '\r' || (character == '\n' && before != '\r') ? 1 : 0;
    before = character;
  }
  return count;
}

}  // namespace

void AssignmentQueue::load(std::string_view text) {
  text = without_bom(text, file_name_);
  first_line_ = 1;
  copies_.clear();
  top_.clear();
  untaken_ = {};
  cost_ = 0;
  std::string_view rest = text;
  const auto first = next_in(rest, text, copies_);
  if (!first) return;

  const auto passed = static_cast<std::size_t>(first->second.data() - text.data());
  first_line_ += count_line_ends(text.substr(0, passed));
  text.remove_prefix(passed);
  untaken_ = top_ = first_lines(text, kTopBytes);

  const std::string_view surveyed = first_lines(text, kSurveyedBytes);
  rest = surveyed;
  Copies copies = copies_;
  while (const auto next = next_in(rest, surveyed, copies)) cost_ += cost_of(next->first.job);
  cost_ += sampled_cost(text.substr(surveyed.size()));
}

std::optional<Assignment> AssignmentQueue::take() {
  const auto next = next_in(untaken_, top_, copies_);
  if (!next) return std::nullopt;
  cost_ = std::max(cost_ - cost_of(next->first.job), 0.0);
  return next->first;
}

std::optional<std::pair<Assignment, std::string_view>> AssignmentQueue::next_in(std::string_view& rest,
                                                                                std::string_view whole,
                                                                                Copies& copies) {
  while (const auto line = take_work_line(rest)) {
    if (execution_.stop.stop_requested()) throw Cancelled();
    try {
      if (auto assignment = parse_work_line(*line, form_)) return std::pair(std::move(*assignment), *line);
    } catch (const InputError& error) {
      warn(*line, whole, error.what(), copies);
    }
  }
  return std::nullopt;
}

void AssignmentQueue::warn(std::string_view line, std::string_view whole, std::string_view reason, Copies& copies) {
  if (warned_.size() == kMostWarnings || !warned_.emplace(line, ++copies[std::string(line)]).second) return;
  const std::size_t number = first_line_ + count_line_ends({whole.data(), line.data()});
  execution_.say(Severity::warning,
                 fmt::format("{}, line {} is left as it is: {}{}", file_name_, number, reason,
                             warned_.size() == kMostWarnings ? "; further such lines go unmentioned" : ""));
}

// The lines that begin in each of some evenly spaced windows stand for those up to the next window.
double AssignmentQueue::sampled_cost(std::string_view text) const {
  constexpr std::size_t kWindows = 64;
  constexpr std::size_t kWindowBytes = kSurveyedBytes / kWindows;
  const std::size_t spacing = std::max(text.size() / kWindows, kWindowBytes);
  double sum = 0;
  for (std::size_t start = 0; start < text.size(); start += spacing) {
    std::string_view window = first_lines(text.substr(start), kWindowBytes);
    window.remove_prefix(first_lines(window, 0).size());
    while (const auto line = take_work_line(window)) {
      try {
        if (const auto assignment = parse_work_line(*line, form_)) sum += cost_of(assignment->job);
      } catch (const InputError&) {
        continue;  // it is warned of when it comes near the top
      }
    }
  }
  return sum * static_cast<double>(spacing) / kWindowBytes;
}

}  // namespace tercet::mersenne
