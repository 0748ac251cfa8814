// A systematic encoder as plain data: a list of XORs that a loop or a kernel runs on many frames at once.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "tercet/ldpc/code.hpp"

namespace tercet::ldpc {

// The encoder works on `word_count` words of any width; bit f of each belongs to frame f. Word c < n is column c of
// the codeword, and the rest is scratch. Put message bit i in word information_positions()[i], leave the others
// uninitialised, and run the steps: step s sets word targets[s] to the XOR of the words
// sources[source_starts[s] .. source_starts[s + 1]). That list may be empty, and may hold the target itself.
//
// Steps level_starts[l] .. level_starts[l + 1] form level l. Within a level no step writes a word that another reads
// or writes, so a kernel needs one barrier a level. A level's steps are sorted by their number of sources.
struct EncodingPlan {
  std::uint32_t word_count = 0;
  std::vector<std::uint32_t> level_starts{0};
  std::vector<std::uint32_t> targets;
  std::vector<std::uint32_t> source_starts{0};
  std::vector<std::uint32_t> sources;
};

// Built on first use and kept with the code. Throws UsageError unless code.has_encoder().
const EncodingPlan& encoding_plan(const Code& code);

// Needs: words.size() >= plan.word_count.
template <typename Word>
void run_plan(const EncodingPlan& plan, std::span<Word> words) {
  const std::uint32_t* source = plan.sources.data();
  for (std::size_t step = 0; step < plan.targets.size(); ++step) {
    Word sum{};
    for (const std::uint32_t* end = plan.sources.data() + plan.source_starts[step + 1]; source != end; ++source) {
      sum ^= words[*source];
    }
    words[plan.targets[step]] = sum;
  }
}

}  // namespace tercet::ldpc
