#include "mersenne/gimps/checkpoint_formats.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cassert>
#include <cmath>
#include <map>

#include "mersenne/gimps/sealed_text.hpp"
#include "mersenne/numbers.hpp"
#include "mersenne/search/wording.hpp"
#include "runtime/text.hpp"

namespace tercet::mersenne {
namespace {

std::string_view state_heading(Form form) {
  return form == Form::wagstaff ? "tercet-wagstaff-state 1" : "tercet-mersenne-state 1";
}

Uint128 stored_number(std::string_view word, Uint128 most = ~Uint128{0}) {
  const auto value = parse_decimal(word);
  if (!value || *value > most) throw InputError("it has " + excerpt(word) + " where a number within limits belongs");
  return *value;
}

std::uint32_t stored_count(std::string_view word, std::uint32_t most) {
  return static_cast<std::uint32_t>(stored_number(word, most));
}

std::uint64_t stored_milliseconds(std::string_view word) {
  return static_cast<std::uint64_t>(stored_number(word, Uint128{1} << 50));
}

Job stored_job(std::string_view exponent, std::string_view bit_lo, std::string_view bit_hi, Form form) {
  const Job job{static_cast<std::uint64_t>(stored_number(exponent, ~std::uint64_t{0})),
                static_cast<int>(stored_count(bit_lo, kMaxFactorBits)),
                static_cast<int>(stored_count(bit_hi, kMaxFactorBits)), std::nullopt, form};
  try {
    check_job(job);
  } catch (const UsageError&) {
    throw InputError("it is not for a possible job");
  }
  return job;
}

Uint128 stored_divisor(const Job& job, std::string_view word) {
  const Uint128 divisor = stored_number(word);
  if (!is_divisor(job, divisor)) throw InputError("a factor in it is false");
  return divisor;
}

std::uint32_t stored_class_count(std::string_view word) {
  if (word != "4620" && word != "420") throw InputError("its number of classes is neither 4620 nor 420");
  return stored_count(word, kClassCount);
}

std::uint64_t milliseconds_of(const SearchState& state) { return std::llround(state.seconds * 1000); }

// The text before the checksum.
std::string_view checked_part(std::string_view line) {
  const std::size_t blank = line.rfind(' ');
  if (blank == std::string_view::npos) throw InputError("it is cut short");
  const std::string_view body = line.substr(0, blank);
  for (const std::uint32_t checksum : {crc32_of(body), old_checkpoint_checksum(body)}) {
    if (equal_ignoring_case(line.substr(blank + 1), fmt::format("{:08X}", checksum))) return body;
  }
  throw InputError("its checksum is wrong");
}

// The lines of a state file: a key, then words.
class StateFields {
 public:
  StateFields(std::string_view text, Form form) {
    for (const std::string_view line : unseal_text(state_heading(form), text)) {
      const std::vector<std::string_view> words = split_words(line);
      if (!words.empty()) fields_[words.front()] = {words.begin() + 1, words.end()};
    }
  }

  [[nodiscard]] const std::vector<std::string_view>& words(std::string_view key, std::size_t least_count) const {
    const auto found = fields_.find(key);
    if (found == fields_.end() || found->second.size() < least_count) throw InputError("it lacks " + excerpt(key));
    return found->second;
  }

 private:
  std::map<std::string_view, std::vector<std::string_view>> fields_;
};

}  // namespace

std::uint32_t old_checkpoint_checksum(std::string_view text) {
  constexpr std::uint32_t kPolynomial = 0x04C11DB7;
  std::uint32_t remainder = 0;
  for (const unsigned char byte : text) {
    remainder ^= std::uint32_t{byte} << 24;
    for (int bit = 0; bit < 8; ++bit) remainder = (remainder << 1) ^ ((remainder >> 31) * kPolynomial);
  }
  return remainder;
}

std::string format_class_checkpoint(const ClassCheckpoint& checkpoint) {
  const Job& job = checkpoint.job;
  const std::string factors = checkpoint.factors.empty() ? "0" : fmt::format("{}", fmt::join(checkpoint.factors, ","));
  const std::string body =
      fmt::format("{} {} {} {} {}: {} {} {} {}", number_name(job), job.bit_lo, job.bit_hi, checkpoint.class_count,
                  checkpoint.version, checkpoint.last_class, checkpoint.factor_count, factors, checkpoint.milliseconds);
  return fmt::format("{} {:08X}", body, crc32_of(body));
}

ClassCheckpoint parse_class_checkpoint(std::string_view text) {
  constexpr std::uint32_t kMostFactors = 1000;
  std::string_view body = checked_part(trim(without_bom(text, "it")));
  const Form form = body.starts_with('W') ? Form::wagstaff : Form::mersenne;
  if (body.starts_with(letter_of(form))) body.remove_prefix(1);
  const std::vector<std::string_view> halves = split(body, ':');
  const std::vector<std::string_view> head = split_words(halves.front());  // p, bit_lo, bit_hi, classes, version
  const std::vector<std::string_view> tail = split_words(halves.back());   // class, count, then factors and time
  if (halves.size() != 2 || head.size() < 5 || tail.size() < 2 || tail.size() > 4) {
    throw InputError("its layout is unknown");
  }

  ClassCheckpoint checkpoint;
  checkpoint.job = stored_job(head[0], head[1], head[2], form);
  checkpoint.class_count = stored_class_count(head[3]);
  checkpoint.version = fmt::format("{}", fmt::join(head.begin() + 4, head.end(), " "));
  checkpoint.last_class = stored_count(tail[0], checkpoint.class_count - 1);
  checkpoint.factor_count = stored_count(tail[1], kMostFactors);
  if (tail.size() > 2 && tail[2] != "0") {
    std::string list(tail[2]);
    std::erase(list, '"');
    for (const std::string_view word : split(list, ',')) {
      checkpoint.factors.push_back(stored_divisor(checkpoint.job, word));
    }
  }
  if (tail.size() > 3) checkpoint.milliseconds = stored_milliseconds(tail[3]);
  return checkpoint;
}

std::optional<ClassCheckpoint> class_checkpoint_of(const SearchState& state) {
  const std::vector<std::uint32_t> classes = kept_classes(state.job.exponent, state.job.form);
  const auto unfinished = std::ranges::find_if(classes, [&](std::uint32_t number) {
    return number >= state.next.class_number && !state.taken_over.contains(number);
  });
  if (unfinished == classes.begin()) return std::nullopt;
  return ClassCheckpoint{.job = state.job,
                         .version = fmt::format("tercet-{}", version()),
                         .last_class = *std::prev(unfinished),
                         .factor_count = static_cast<std::uint32_t>(state.factors.size()),
                         .factors = {state.factors.begin(), state.factors.end()},
                         .milliseconds = milliseconds_of(state)};
}

std::string format_state(const SearchState& state) {
  assert(!state.job.k_range);
  std::string body = fmt::format("job {} {} {}\n", state.job.exponent, state.job.bit_lo, state.job.bit_hi);
  body += fmt::format("next {} {}\n", state.next.class_number, state.next.row);
  body += fmt::format("taken-over {} {}\n", state.taken_over.modulus, state.taken_over.end);
  body += fmt::format("milliseconds {}\n", milliseconds_of(state));
  body += fmt::format("kernel {}\n", state.kernel);
  body += fmt::format("factors {}\n", fmt::join(state.factors, " "));
  body += fmt::format("witness-bits {}\n", state.witness_bits);
  body += fmt::format("witnesses {}\n", fmt::join(state.witnesses, " "));
  return seal_text(state_heading(state.job.form), body);
}

SearchState parse_state(std::string_view text) {
  const bool is_wagstaff = without_bom(text, "it").starts_with(state_heading(Form::wagstaff));
  const Form form = is_wagstaff ? Form::wagstaff : Form::mersenne;
  const StateFields fields(text, form);
  SearchState state;
  const auto& job = fields.words("job", 3);
  state.job = stored_job(job[0], job[1], job[2], form);
  const KRange range = k_range_of(state.job);

  const auto& next = fields.words("next", 2);
  state.next = {stored_count(next[0], kClassCount), stored_number(next[1], size_of(range) / kClassCount + 1)};
  if (state.next.row % Layout::kPieceRows != 0) throw InputError("it stops in the middle of a piece");
  const auto& taken_over = fields.words("taken-over", 2);
  state.taken_over.modulus = stored_class_count(taken_over[0]);
  state.taken_over.end = stored_count(taken_over[1], state.taken_over.modulus);
  state.seconds = static_cast<double>(stored_milliseconds(fields.words("milliseconds", 1)[0])) / 1000;
  state.kernel = fields.words("kernel", 1)[0];
  for (const std::string_view word : fields.words("factors", 0)) {
    const Uint128 factor = stored_divisor(state.job, word);
    const Uint128 k = k_of(state.job.exponent, factor);
    if (!is_prime(factor) || k < range.first || k > range.last) throw InputError("a factor in it is not of its job");
    state.factors.insert(factor);
  }
  state.witness_bits = static_cast<int>(stored_count(fields.words("witness-bits", 1)[0], kMaxWitnessBits));
  for (const std::string_view word : fields.words("witnesses", 0))
    state.witnesses.insert(stored_number(word, range.last));
  return state;
}

std::string format_sweep_position(const SweepPosition& position) {
  const Sweep& sweep = position.sweep;
  assert(!sweep.k_range);
  return fmt::format("{} {} {} {} {} {}", letter_of(sweep.form), sweep.first_exponent, sweep.last_exponent,
                     sweep.bit_lo, sweep.bit_hi, position.done);
}

SweepPosition parse_sweep_position(std::string_view line) {
  const std::vector<std::string_view> words = split_words(line);
  if (words.size() != 6 || (words[0] != "M" && words[0] != "W")) throw InputError("its layout is unknown");
  const auto exponent = [&](std::size_t index) {
    return static_cast<std::uint64_t>(stored_number(words[index], ~std::uint64_t{0}));
  };
  const auto bits = [&](std::size_t index) { return static_cast<int>(stored_count(words[index], kMaxFactorBits)); };
  const Form form = words[0] == "W" ? Form::wagstaff : Form::mersenne;
  return {{exponent(1), exponent(2), bits(3), bits(4), std::nullopt, form}, exponent(5)};
}

}  // namespace tercet::mersenne
