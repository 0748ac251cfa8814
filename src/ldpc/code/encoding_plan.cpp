// Turns a ParitySolution into levelled XOR steps, and runs them for Code::encode.
#include "ldpc/code/encoding_plan.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <numeric>

#include "ldpc/code/internals.hpp"
#include "ldpc/code/parity_solver.hpp"
#include "tercet/error.hpp"

namespace tercet::ldpc {
namespace {

using Words = std::vector<std::uint32_t>;
constexpr std::uint32_t kNoWord = UINT32_MAX;

// Takes steps in an order that is right when run one by one, and puts each on the earliest level that keeps it right.
class StepScheduler {
 public:
  explicit StepScheduler(std::uint32_t n) : written_(n), touched_(n) {}

  std::uint32_t new_word() {
    written_.push_back(0);
    touched_.push_back(0);
    return static_cast<std::uint32_t>(written_.size() - 1);
  }

  void add(std::uint32_t target, const Words& sources) {
    if (sources.size() == 1 && sources[0] == target) return;
    std::uint32_t level = touched_[target];
    for (const std::uint32_t source : sources) level = std::max(level, written_[source]);
    for (const std::uint32_t source : sources) touched_[source] = std::max(touched_[source], level + 1);
    written_[target] = touched_[target] = level + 1;
    steps_.push_back({level, static_cast<std::uint32_t>(sources.size()), target, sources_.size()});
    sources_.insert(sources_.end(), sources.begin(), sources.end());
  }

  EncodingPlan finish() && {
    std::ranges::stable_sort(steps_, {}, [](const Step& step) { return std::pair(step.level, step.source_count); });
    EncodingPlan plan;
    plan.word_count = static_cast<std::uint32_t>(written_.size());
    plan.sources.reserve(sources_.size());
    for (const Step& step : steps_) {
      const auto sources = std::span(sources_).subspan(step.first_source, step.source_count);
      plan.targets.push_back(step.target);
      plan.sources.insert(plan.sources.end(), sources.begin(), sources.end());
      plan.source_starts.push_back(static_cast<std::uint32_t>(plan.sources.size()));
      plan.level_starts.resize(step.level + 2);  // no level is empty: a step waits only for one on the level before
      plan.level_starts.back() = static_cast<std::uint32_t>(plan.targets.size());
    }
    return plan;
  }

 private:
  struct Step {
    std::uint32_t level;
    std::uint32_t source_count;
    std::uint32_t target;
    std::size_t first_source;
  };

  Words written_;  // for each word, the level after its last write
  Words touched_;  // ... and after its last write or read
  std::vector<Step> steps_;
  Words sources_;
};

template <typename Visit>
void for_each_set_bit(std::span<const std::uint64_t> words, Visit visit) {
  for (std::size_t i = 0; i < words.size(); ++i) {
    for (std::uint64_t rest = words[i]; rest != 0; rest &= rest - 1) visit(i * 64 + std::countr_zero(rest));
  }
}

class PlanWriter {
 public:
  PlanWriter(const Code& code, const ParitySolution& solution)
      : code_(code), solution_(solution), steps_(code.n()), role_(code.n(), kMessage), holds_message_sum_(code.n()) {
    for (const Entry& pivot : solution.pivots) role_[pivot.column] = kPivot;
    for (const std::uint32_t column : solution.gap_columns) role_[column] = kGap;
  }

  SolvedCode write() && {
    if (!solution_.gap_columns.empty()) solve_gap(spare_sums());
    solve_pivots();
    SolvedCode encoder{{}, std::move(steps_).finish()};
    for (std::uint32_t column = 0; column < code_.n(); ++column) {
      if (role_[column] == kMessage) encoder.information_positions.push_back(column);
    }
    return encoder;
  }

 private:
  // What a column is; as bit masks, which kinds of column to take from a row.
  static constexpr std::uint8_t kMessage = 1;
  static constexpr std::uint8_t kGap = 2;
  static constexpr std::uint8_t kPivot = 4;       // a pivot that no spare check depends on
  static constexpr std::uint8_t kEarlyPivot = 8;  // one that some do
  static constexpr std::uint8_t kAnyPivot = kPivot | kEarlyPivot;
  // Up to this length, a running XOR is no deeper taken link by link than as a scan, give or take a few levels.
  static constexpr std::size_t kLongChain = 16;

  [[nodiscard]] Words terms(Entry pivot, unsigned roles) const {
    Words words;
    for (const std::uint32_t column : code_.row(pivot.row)) {
      if ((role_[column] & roles) != 0 && column != pivot.column) words.push_back(column);
    }
    return words;
  }

  [[nodiscard]] std::span<const std::uint64_t> influence(Entry pivot) const {
    return solution_.influence.row(pivot.column - solution_.first_column);
  }

  // The sums of the spare checks, with the gap bits at 0. Each is a sum of the message parts of some rows. In the
  // standards' codes those are few, and are added directly; otherwise it is cheaper to solve the pivots a first time.
  Words spare_sums() {
    std::uint64_t direct_terms = 0;
    for (const Entry& pivot : solution_.pivots) {
      for (const std::uint64_t word : influence(pivot)) {
        direct_terms += std::popcount(word);
        if (word != 0) role_[pivot.column] = kEarlyPivot;
      }
    }
    const bool direct = direct_terms <= std::uint64_t{2} * code_.edges();
    const unsigned roles = direct ? kMessage : kMessage | kEarlyPivot;

    std::vector<Words> sums;
    sums.reserve(solution_.spare_rows.size());
    for (const std::uint32_t row : solution_.spare_rows) sums.push_back(terms({row, kNoWord}, roles));
    for (const Entry& pivot : solution_.pivots) {
      if (role_[pivot.column] != kEarlyPivot) continue;
      steps_.add(pivot.column, terms(pivot, roles));
      if (!direct) continue;
      holds_message_sum_[pivot.column] = true;
      for_each_set_bit(influence(pivot), [&](std::size_t i) { sums[i].push_back(pivot.column); });
    }
    Words words;
    for (const Words& sum : sums) {
      words.push_back(steps_.new_word());
      steps_.add(words.back(), sum);
    }
    return words;
  }

  // A large system is multiplied by the method of the Four Russians: the sums go in groups, and each combination
  // within a group is made once.
  void solve_gap(const Words& sums) {
    const std::size_t group_size = sums.size() < 64 ? 1 : 4;  // divides 64
    Words combinations((sums.size() / group_size + 1) << group_size, kNoWord);
    for (std::size_t j = 0; j < solution_.gap_columns.size(); ++j) {
      const auto row = solution_.gap_from_sums.row(j);
      Words sources;
      for (std::size_t first = 0; first < sums.size(); first += group_size) {
        const std::uint64_t pattern = row[first / 64] >> (first % 64) & ((1U << group_size) - 1);
        if (pattern == 0) continue;
        std::uint32_t& word = combinations[(first / group_size << group_size) + pattern];
        if (word == kNoWord) {
          Words parts;
          for_each_set_bit({&pattern, 1}, [&](std::size_t i) { parts.push_back(sums[first + i]); });
          word = parts.size() == 1 ? parts[0] : steps_.new_word();
          steps_.add(word, parts);
        }
        sources.push_back(word);
      }
      steps_.add(solution_.gap_columns[j], sources);
    }
  }

  void solve_pivot(Entry pivot, unsigned roles) {
    const bool resume = holds_message_sum_[pivot.column];
    Words sources = terms(pivot, resume ? roles : roles | kMessage);
    if (resume) sources.push_back(pivot.column);
    steps_.add(pivot.column, sources);
  }

  void solve_pivots() {
    // A chain is a run of pivots of which each needs no pivot but the one before.
    std::vector<Entry> follower(code_.n(), {0, kNoWord});
    for (const Entry& pivot : solution_.pivots) {
      const Words needs = terms(pivot, kAnyPivot);
      if (needs.size() == 1 && follower[needs[0]].column == kNoWord) follower[needs[0]] = pivot;
    }
    std::vector<bool> solved(code_.n());
    std::vector<Entry> chain;
    for (const Entry& head : solution_.pivots) {
      if (solved[head.column]) continue;
      chain.clear();
      for (Entry link = head; link.column != kNoWord; link = follower[link.column]) chain.push_back(link);
      const bool scan = chain.size() > kLongChain;
      for (const Entry& link : chain) {
        solve_pivot(link, scan && link.column != head.column ? kGap : kGap | kAnyPivot);
        solved[link.column] = true;
      }
      if (scan) running_xor(chain);
    }
  }

  // Brent and Kung's scan, in place: twice the XORs of the plain loop, on 2 log2(length) levels.
  void running_xor(const std::vector<Entry>& chain) {
    const auto sweep = [&](std::size_t first, std::size_t stride) {
      for (std::size_t i = first; i < chain.size(); i += 2 * stride) {
        steps_.add(chain[i].column, {chain[i - stride].column, chain[i].column});
      }
    };
    std::size_t stride = 1;
    for (; stride < chain.size(); stride *= 2) sweep(2 * stride - 1, stride);
    for (; stride > 0; stride /= 2) sweep(3 * stride - 1, stride);
  }

  const Code& code_;
  const ParitySolution& solution_;
  StepScheduler steps_;
  std::vector<std::uint8_t> role_;
  std::vector<bool> holds_message_sum_;
};

SolvedCode make_encoder(const Code& code) {
  if (const auto solution = solve_parity(code)) return PlanWriter(code, *solution).write();
  SolvedCode encoder{Words(code.n() - std::min(code.n(), code.m())), std::nullopt};
  std::iota(encoder.information_positions.begin(), encoder.information_positions.end(), 0U);
  return encoder;
}

}  // namespace

const SolvedCode& CodeInternals::encoder(const Code& code) {
  return code.data_->encoder.get([&] { return make_encoder(code); });
}

const EncodingPlan& encoding_plan(const Code& code) {
  const auto& plan = CodeInternals::encoder(code).plan;
  if (!plan) {
    throw UsageError(
        fmt::format("{} is too large and unstructured to encode; it can be decoded, and simulated with "
                    "the all-zero word",
                    code.name()));
  }
  return *plan;
}

std::size_t count_encoded_frames(const Code& code, std::size_t message_bits, std::size_t codeword_bits) {
  const std::size_t frames = codeword_bits / code.n();
  if (codeword_bits != frames * code.n() || message_bits != frames * code.k()) {
    throw UsageError(fmt::format("{} encodes frames of {} bits into {}, not {} bits into {}", code.name(), code.k(),
                                 code.n(), message_bits, codeword_bits));
  }
  return frames;
}

bool Code::has_encoder() const { return CodeInternals::encoder(*this).plan.has_value(); }
std::uint32_t Code::k() const { return static_cast<std::uint32_t>(information_positions().size()); }

std::span<const std::uint32_t> Code::information_positions() const {
  return CodeInternals::encoder(*this).information_positions;
}

void Code::encode(std::span<const std::uint8_t> messages, std::span<std::uint8_t> codewords) const {
  const EncodingPlan& plan = encoding_plan(*this);
  const auto positions = information_positions();
  const std::size_t length = n();
  const std::size_t frames = count_encoded_frames(*this, messages.size(), codewords.size());
  if (const auto bad = std::ranges::find_if(messages, [](auto bit) { return bit > 1; }); bad != messages.end()) {
    const auto index = static_cast<std::size_t>(bad - messages.begin());
    throw UsageError(fmt::format("bit {} of message {} is {}, not 0 or 1", index % k(), index / k(), *bad));
  }

  std::vector<std::uint64_t> words(plan.word_count);
  for (std::size_t first = 0; first < frames; first += 64) {
    const std::size_t count = std::min<std::size_t>(64, frames - first);
    std::ranges::fill(words, 0);
    for (std::size_t frame = 0; frame < count; ++frame) {
      const auto message = messages.subspan((first + frame) * positions.size(), positions.size());
      for (std::size_t i = 0; i < message.size(); ++i) words[positions[i]] |= std::uint64_t{message[i]} << frame;
    }
    run_plan(plan, std::span(words));
    for (std::size_t frame = 0; frame < count; ++frame) {
      const auto codeword = codewords.subspan((first + frame) * length, length);
      std::ranges::transform(std::span(words).first(length), codeword.begin(),
                             [frame](std::uint64_t word) { return static_cast<std::uint8_t>(word >> frame & 1); });
    }
  }
}

std::vector<std::uint8_t> Code::encode(std::span<const std::uint8_t> messages) const {
  if (k() == 0) throw UsageError(fmt::format("{} has no information bits: its only codeword is zero", name()));
  if (messages.size() % k() != 0) {
    throw UsageError(fmt::format("{} bits are no whole number of messages of {} bits", messages.size(), k()));
  }
  std::vector<std::uint8_t> codewords(messages.size() / k() * n());
  encode(messages, codewords);
  return codewords;
}

}  // namespace tercet::ldpc
