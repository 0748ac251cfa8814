#include "mersenne/gimps/worktodo.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <iterator>
#include <map>
#include <tuple>

#include "mersenne/numbers.hpp"
#include "mersenne/search/wording.hpp"
#include "runtime/text.hpp"

namespace tercet::mersenne {
namespace {

bool is_digit(char character) { return character >= '0' && character <= '9'; }
bool is_line_end(char character) { return character == '\n' || character == '\r'; }

bool is_aid(std::string_view id) {
  return id.size() == 32 && id.find_first_not_of("0123456789ABCDEFabcdef") == std::string_view::npos;
}

std::string normal_id(std::string_view field) {
  std::string id(field);
  if (!is_aid(id) && !equal_ignoring_case(id, "N/A")) return id;
  for (char& letter : id) letter = letter >= 'a' && letter <= 'z' ? static_cast<char>(letter - 'a' + 'A') : letter;
  return id;
}

std::uint64_t parse_exponent_field(std::string_view field, Form form) {
  const Form other = form == Form::wagstaff ? Form::mersenne : Form::wagstaff;
  const auto begins_as = [&](Form named) {
    return field.size() > 1 && (field[0] & ~0x20) == letter_of(named) && is_digit(field[1]);
  };
  if (begins_as(other)) throw InputError(excerpt(field) + " is a number of the other form; see --form");
  if (begins_as(form)) field.remove_prefix(1);
  if (const auto exponent = parse_number<std::uint64_t>(field)) return *exponent;
  throw InputError("the exponent " + excerpt(field) +
                   (is_long_decimal(field) ? " is not below 2^64" : " is not a number"));
}

int parse_bits_field(std::string_view field) {
  if (const auto bits = parse_number<int>(field)) return *bits;
  throw InputError(fmt::format("the bit level {} is not a number from 0 to {}", excerpt(field), kMaxFactorBits));
}

// Words may follow the last field, after a blank. A digit or a quote there is more likely a slip, and is not let pass.
std::string_view without_remark(std::string_view fields) {
  int commas = 0;
  bool is_quoted = false;
  for (std::size_t index = 0; index + 1 < fields.size(); ++index) {
    const char character = fields[index];
    commas += character == ',' ? 1 : 0;
    is_quoted = is_quoted != (character == '"');
    if (commas < 2 || is_quoted || (!is_digit(character) && character != '"')) continue;
    if (fields[index + 1] != ' ' && fields[index + 1] != '\t') continue;
    const std::string_view rest = trim(fields.substr(index + 1));
    if (!rest.empty() && !is_digit(rest[0]) && rest[0] != ',' && rest[0] != '"') return fields.substr(0, index + 1);
  }
  return fields;
}

// Cuts `,"f1,f2"` off the end of the fields.
std::vector<std::string> take_known_factors(std::string_view& fields) {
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
    if (!is_long_decimal(factor)) {
      throw InputError(
          fmt::format("the known factor {} is not a number of at most {} digits", excerpt(factor), kMaxDecimalDigits));
    }
    factors.emplace_back(factor);
  }
  return factors;
}

// All but the check of the job.
std::optional<Assignment> read_work_line(std::string_view line, Form form) {
  // A byte-order mark counts as part of its line: joined files have them in the middle, and it leaves with the line.
  constexpr std::string_view kMark = "\xEF\xBB\xBF";
  while (line.starts_with(kMark)) line.remove_prefix(kMark.size());
  const std::string_view keyword = trim(line.substr(0, line.find('=')));
  Assignment assignment;
  assignment.is_double_mersenne = equal_ignoring_case(keyword, "MMFactor");
  if (line.find('=') == std::string_view::npos ||
      !(assignment.is_double_mersenne || equal_ignoring_case(keyword, "Factor"))) {
    return std::nullopt;
  }

  line = line.substr(0, std::min({line.find("//"), line.find("\\\\"), line.find('#'), line.find(';')}));
  std::string_view value = without_remark(trim(line.substr(line.find('=') + 1)));
  assignment.known_factors = take_known_factors(value);
  std::vector<std::string_view> fields = split(value, ',');
  for (std::string_view& field : fields) field = trim(field);
  if (fields.size() == 4) {
    assignment.id = normal_id(fields.front());
    fields.erase(fields.begin());
  }
  if (fields.size() != 3) throw InputError("expected Factor=[ID,]EXPONENT,BIT_LO,BIT_HI");
  if (form == Form::wagstaff && (assignment.is_double_mersenne || is_aid(assignment.id))) {
    throw InputError("it is a GIMPS assignment, and this run is for Wagstaff numbers");
  }
  Job& job = assignment.job;
  job = {parse_exponent_field(fields[0], form), parse_bits_field(fields[1]), parse_bits_field(fields[2]), std::nullopt,
         form};
  if (assignment.is_double_mersenne) {
    if (job.exponent >= 64) throw InputError(fmt::format("the exponent 2^{} - 1 is not below 2^64", job.exponent));
    job.exponent = (std::uint64_t{1} << job.exponent) - 1;
  }
  return assignment;
}

// Calls visit(line, assignment, edit's index) for each edit that has a line, from the top. A line that is done in
// stages comes once for each, with the bit level that it has by then.
template <class Visit>
void for_each_edited_line(std::string_view text, const std::vector<WorkEdit>& edits, Form form, const Visit& visit) {
  const auto key_of = [](const Job& job) { return std::tuple(job.exponent, job.bit_lo, job.bit_hi); };
  std::multimap<std::tuple<std::uint64_t, int, int>, std::size_t> open;
  for (std::size_t index = 0; index < edits.size(); ++index) open.emplace(key_of(edits[index].assignment.job), index);
  for (std::optional<std::string_view> line; !open.empty() && (line = take_work_line(text));) {
    std::optional<Assignment> assignment = skim_work_line(*line, form);
    while (assignment) {
      const auto edit = open.lower_bound(key_of(assignment->job));
      if (edit == open.end() || edit->first != key_of(assignment->job)) break;
      visit(*line, *assignment, edit->second);
      assignment->job.bit_lo = edits[edit->second].done_bits;
      open.erase(edit);
    }
  }
}

}  // namespace

std::string Assignment::aid() const { return is_aid(id) ? id : ""; }

bool Assignment::knows(Uint128 factor) const {
  return std::ranges::any_of(known_factors,
                             [&](const std::string& known) { return is_part_of_divisor(job, factor, known); });
}

std::string Assignment::to_line() const {
  const std::uint64_t number = is_double_mersenne ? std::bit_width(job.exponent) : job.exponent;
  std::string line = fmt::format("{}Factor={}{}{},{},{}", is_double_mersenne ? "MM" : "", id, id.empty() ? "" : ",",
                                 number, job.bit_lo, job.bit_hi);
  if (!known_factors.empty()) line += fmt::format(",\"{}\"", fmt::join(known_factors, ","));
  return line;
}

std::optional<Assignment> parse_work_line(std::string_view line, Form form) {
  std::optional<Assignment> assignment = read_work_line(line, form);
  try {
    if (assignment) check_job(assignment->job);
  } catch (const UsageError& error) {
    throw InputError(error.what());
  }
  return assignment;
}

std::optional<Assignment> skim_work_line(std::string_view line, Form form) {
  try {
    return read_work_line(line, form);
  } catch (const InputError&) {
    return std::nullopt;
  }
}

std::optional<std::string_view> take_work_line(std::string_view& text) {
  const std::size_t equals = text.find('=');
  if (equals == std::string_view::npos) return std::nullopt;
  const char* const middle = text.data() + equals;
  const std::string_view line(std::find_if(std::reverse_iterator(middle), text.rend(), is_line_end).base(),
                              std::find_if(middle, text.end(), is_line_end));
  text = {line.end(), text.end()};
  return line;
}

std::vector<std::optional<Assignment>> edited_lines(std::string_view text, const std::vector<WorkEdit>& edits,
                                                    Form form) {
  std::vector<std::optional<Assignment>> lines(edits.size());
  for_each_edited_line(
      text, edits, form,
      [&](std::string_view /*line*/, const Assignment& assignment, std::size_t index) { lines[index] = assignment; });
  return lines;
}

std::string edit_work_file(std::string text, const std::vector<WorkEdit>& edits, Form form) {
  std::string head;  // what takes the place of the text's first `replaced` bytes
  std::size_t replaced = 0;
  std::size_t line_start = 0;  // of the latest line, in the head
  for_each_edited_line(text, edits, form, [&](std::string_view line, Assignment assignment, std::size_t index) {
    const auto start = static_cast<std::size_t>(line.data() - text.data());
    if (start >= replaced) line_start = head.append(text, replaced, start - replaced).size();
    head.resize(line_start);
    replaced = start + line.size();
    assignment.job.bit_lo = edits[index].done_bits;
    if (assignment.job.bit_lo < assignment.job.bit_hi) {
      head += assignment.to_line();
    } else {
      replaced = std::min(replaced + (text.compare(replaced, 2, "\r\n") == 0 ? 2 : 1), text.size());
    }
  });
  text.replace(0, replaced, head);
  return text;
}

std::string join_work_files(std::string text, std::string_view addition, std::string_view addition_name) {
  addition = without_bom(addition, addition_name);
  if (!text.empty() && !text.ends_with('\n') && !addition.empty()) {
    text += text.find("\r\n") == std::string::npos || text.ends_with('\r') ? "\n" : "\r\n";
  }
  text += addition;
  return text;
}

}  // namespace tercet::mersenne
