#include "mersenne/gimps/worktodo.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <list>

#include "mersenne/numbers.hpp"
#include "runtime/text.hpp"

namespace tercet::mersenne {
namespace {

constexpr std::size_t kAidDigits = 32;

struct RawLine {
  std::string_view text;
  std::string_view ending;  // LF, CRLF, CR, or nothing
};

std::vector<RawLine> raw_lines(std::string_view text) {
  std::vector<RawLine> lines;
  while (!text.empty()) {
    const std::size_t end = std::min(text.find_first_of("\r\n"), text.size());
    const std::string_view rest = text.substr(end);
    lines.push_back({text.substr(0, end), rest.substr(0, rest.starts_with("\r\n") ? 2 : 1)});
    text.remove_prefix(end + lines.back().ending.size());
  }
  return lines;
}

bool is_digits(std::string_view text) {
  return !text.empty() && text.find_first_not_of("0123456789") == std::string_view::npos;
}

std::optional<std::string> as_assignment_id(std::string_view field) {
  std::string id(field);
  for (char& letter : id) letter = letter >= 'a' && letter <= 'z' ? static_cast<char>(letter - 'a' + 'A') : letter;
  const bool is_aid = id.size() == kAidDigits && id.find_first_not_of("0123456789ABCDEF") == std::string::npos;
  return is_aid || id == "N/A" || id == "0" ? std::optional(id) : std::nullopt;
}

std::uint64_t parse_exponent_field(std::string_view field) {
  if (field.starts_with('M') || field.starts_with('m')) field.remove_prefix(1);
  if (const auto exponent = parse_number<std::uint64_t>(field)) return *exponent;
  throw InputError("the exponent " + excerpt(field) + (is_digits(field) ? " is not below 2^64" : " is not a number"));
}

int parse_bits_field(std::string_view field) {
  if (const auto bits = parse_number<int>(field)) return *bits;
  throw InputError(fmt::format("the bit level {} is not a number from 0 to {}", excerpt(field), kMaxFactorBits));
}

// Cuts `,"f1,f2"` off the end of the fields.
std::vector<std::string> take_known_factors(std::string_view& fields) {
  constexpr std::size_t kMostDigits = 10000;
  const std::size_t quote = fields.find('"');
  if (quote == std::string_view::npos) return {};
  const std::string_view before = trim(fields.substr(0, quote));
  const std::string_view quoted = fields.substr(quote + 1);
  if (!before.ends_with(',') || !quoted.ends_with('"')) {
    throw InputError(R"(known factors must come last, as ,"FACTOR,FACTOR")");
  }
  fields = before.substr(0, before.size() - 1);
  const std::string_view list = trim(quoted.substr(0, quoted.size() - 1));
  if (list.empty()) return {};

  std::vector<std::string> factors;
  for (const std::string_view part : split(list, ',')) {
    const std::string_view factor = trim(part);
    if (!is_digits(factor) || factor.size() > kMostDigits) {
      throw InputError(
          fmt::format("the known factor {} is not a number of at most {} digits", excerpt(factor), kMostDigits));
    }
    factors.emplace_back(factor);
  }
  return factors;
}

std::optional<Assignment> usable_assignment(std::string_view line) {
  try {
    return parse_work_line(line);
  } catch (const InputError&) {
    return std::nullopt;
  }
}

}  // namespace

std::string Assignment::aid() const { return id.size() == kAidDigits ? id : ""; }

bool Assignment::knows(Uint128 factor) const {
  return std::ranges::any_of(known_factors,
                             [&](const std::string& known) { return is_part_of_divisor(job, factor, known); });
}

std::string Assignment::to_line() const {
  std::string line =
      fmt::format("Factor={}{}{},{},{}", id, id.empty() ? "" : ",", job.exponent, job.bit_lo, job.bit_hi);
  if (!known_factors.empty()) line += fmt::format(",\"{}\"", fmt::join(known_factors, ","));
  return line;
}

std::optional<Assignment> parse_work_line(std::string_view line) {
  // A byte-order mark counts as part of its line: joined files have them in the middle, and it leaves with the line.
  constexpr std::string_view kMark = "\xEF\xBB\xBF";
  while (line.starts_with(kMark)) line.remove_prefix(kMark.size());
  line = line.substr(0, std::min({line.find("//"), line.find("\\\\"), line.find_first_of("#;")}));
  const std::size_t equals = line.find('=');
  if (equals == std::string_view::npos || !equal_ignoring_case(trim(line.substr(0, equals)), "Factor")) {
    return std::nullopt;
  }

  Assignment assignment;
  std::string_view value = trim(line.substr(equals + 1));
  assignment.known_factors = take_known_factors(value);
  std::vector<std::string_view> fields = split(value, ',');
  for (std::string_view& field : fields) field = trim(field);
  if (fields.size() == 4) {
    const auto id = as_assignment_id(fields.front());
    if (!id)
      throw InputError("the first of four fields, " + excerpt(fields.front()) + ", is not 32 hex digits, N/A or 0");
    assignment.id = *id;
    fields.erase(fields.begin());
  }
  if (fields.size() != 3) throw InputError("expected Factor=[ID,]EXPONENT,BIT_LO,BIT_HI");
  assignment.job = {parse_exponent_field(fields[0]), parse_bits_field(fields[1]), parse_bits_field(fields[2])};
  try {
    check_job(assignment.job);
  } catch (const UsageError& error) {
    throw InputError(error.what());
  }
  return assignment;
}

WorkList parse_work_file(std::string_view text, std::string_view name) {
  WorkList list;
  std::size_t number = 0;
  for (const RawLine& line : raw_lines(without_bom(text, name))) {
    ++number;
    try {
      if (auto assignment = parse_work_line(line.text)) list.assignments.push_back(std::move(*assignment));
    } catch (const InputError& error) {
      list.unusable.push_back({number, std::string(line.text), error.what()});
    }
  }
  return list;
}

std::string edit_work_file(std::string_view text, const std::vector<WorkEdit>& edits) {
  std::vector<RawLine> lines = raw_lines(text);
  struct OpenLine {
    RawLine* line;
    Assignment assignment;
  };
  // Work runs from the top, so lines are parsed only as far down as the edits reach.
  std::list<OpenLine> open;
  std::list<std::string> rewritten;
  auto unread = lines.begin();
  for (const WorkEdit& edit : edits) {
    auto found = std::ranges::find(open, edit.assignment, &OpenLine::assignment);
    for (; found == open.end() && unread != lines.end(); ++unread) {
      const auto assignment = usable_assignment(unread->text);
      if (assignment) open.push_back({&*unread, *assignment});
      if (assignment == edit.assignment) found = std::prev(open.end());
    }
    if (found == open.end()) continue;
    if (edit.done_bits < found->assignment.job.bit_hi) {
      found->assignment.job.bit_lo = edit.done_bits;
      found->line->text = rewritten.emplace_back(found->assignment.to_line());
    } else {
      *found->line = {};
      open.erase(found);
    }
  }

  std::string result;
  for (const RawLine& line : lines) result.append(line.text).append(line.ending);
  return result;
}

std::string join_work_files(std::string_view text, std::string_view addition, std::string_view addition_name) {
  addition = without_bom(addition, addition_name);
  std::string joined(text);
  if (!text.empty() && !text.ends_with('\n') && !addition.empty()) {
    joined += text.find("\r\n") == std::string_view::npos || text.ends_with('\r') ? "\n" : "\r\n";
  }
  return joined.append(addition);
}

}  // namespace tercet::mersenne
