// A standard link's receiver: soft combining, the LDPC decoder on any device, and the outer codes on the host.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <tuple>

#include "ldpc/link/rate_matching.hpp"
#include "ldpc/link/standards/layout.hpp"

namespace tercet::ldpc {
namespace {

/// Beyond any decoder's limit, and so small that 2^25 of them have a finite sum. Opposite infinities cancel.
constexpr float kLargestSoftValue = 1e30F;
/// The LLRs that decode() keeps at a time.
constexpr std::size_t kMostSoftValues = 1 << 24;
/// A decoder is kept for each set of rows that has been in use; HARQ takes one for each transmission.
constexpr std::size_t kMostGraphs = 16;

void require_same_blocks(const Link& found, const Link& wanted) {
  const auto shape = [](const Link& link) {
    const LinkOptions& options = link.options();
    return fmt::format("{} with {} payload bits in {} of {}{}", link.name(), link.payload_bits(), link.blocks(),
                       link.code().name(),
                       options.buffer_bits ? fmt::format(" and a buffer of {}", *options.buffer_bits) : "");
  };
  if (shape(found) == shape(wanted) && layout_of(found).payload_scrambler == layout_of(wanted).payload_scrambler)
    return;
  throw UsageError(fmt::format("{} cannot be combined with {}{}", shape(found), shape(wanted),
                               shape(found) == shape(wanted) ? " and another scrambler" : ""));
}

void require_no_nan(std::span<const float> llrs, std::size_t length) {
  const auto nan = std::ranges::find_if(llrs, [](float llr) { return std::isnan(llr); });
  if (nan == llrs.end()) return;
  const std::size_t index = nan - llrs.begin();
  throw InputError(fmt::format("LLR {} of frame {} is NaN (counting from 0)", index % length, index / length));
}

template <class T>
void append_all(std::vector<T>& all, const std::vector<T>& more) {
  all.insert(all.end(), more.begin(), more.end());
}

}  // namespace

SoftBuffer::SoftBuffer(const Link& link, std::size_t frames)
    : link_(link), frames_(frames), received_(link.code().n()) {
  constexpr std::size_t kMostValues = std::size_t{1} << 34;
  const std::size_t most = kMostValues / link.blocks() / link.code().n();
  if (frames > most)
    throw UsageError(fmt::format("a soft buffer holds up to {} of these frames, not {}", most, frames));
  const std::size_t blocks = frames * link.blocks();
  sums_.resize(blocks * link.code().n());
  decisions_.resize(blocks * link.code().k());
  converged_.resize(blocks);
  passed_.resize(blocks);
}

void SoftBuffer::add(const Link& transmission, std::span<const float> llrs) {
  require_same_blocks(transmission, link_);
  const LinkLayout& layout = layout_of(transmission);
  const std::span<const SentBit> sent = std::span(layout.sent).first(transmission.sent_bits());
  if (llrs.size() != frames_ * sent.size()) {
    throw UsageError(
        fmt::format("{} frames need {} LLRs each, which is not {} in all", frames_, sent.size(), llrs.size()));
  }
  require_no_nan(llrs, sent.size());

  const std::size_t n = link_.code().n();
  const std::size_t length = layout.transmission_bits();
  const std::uint8_t* const flips = layout.sent_scrambler.empty() ? nullptr : layout.sent_scrambler.data();
  for (std::size_t start = 0; start < llrs.size(); start += length) {
    float* const sums = &sums_[start / sent.size() * link_.blocks() * n];
    const SentBit* const bits = &sent[start % sent.size()];
    for (std::size_t i = 0; i < length; ++i) {
      if (bits[i].block == SentBit::kPadding) continue;
      const float sign = flips != nullptr ? 1.0F - 2.0F * flips[i] : 1;
      float& sum = sums[bits[i].block * n + bits[i].column];
      sum += sign * std::min(std::max(llrs[start + i], -kLargestSoftValue), kLargestSoftValue);
    }
  }
  for (const SentBit bit : sent) {
    if (bit.block != SentBit::kPadding) received_[bit.column] = 1;
  }
}

void SoftBuffer::clear() {
  for (std::size_t frame = 0; frame < frames_; ++frame) clear(frame);
  std::ranges::fill(received_, 0);
}

void SoftBuffer::clear(std::size_t frame) {
  if (frame >= frames_) throw UsageError(fmt::format("a buffer of {} frames has no frame {}", frames_, frame));
  const std::size_t blocks = link_.blocks();
  std::fill_n(&sums_[frame * blocks * link_.code().n()], blocks * link_.code().n(), 0.0F);
  std::fill_n(&passed_[frame * blocks], blocks, 0);
}

std::vector<float> SoftBuffer::values() const {
  const std::size_t n = link_.code().n();
  const std::size_t skipped = link_.code().punctured().size();  // Only NR has any, and they are its first.
  std::vector<float> values;
  for (const float* block = sums_.data(); block != sums_.data() + sums_.size(); block += n) {
    values.insert(values.end(), block + skipped, block + n);
  }
  return values;
}

struct LinkDecoder::State {
  struct GraphDecoder {
    std::vector<std::uint8_t> received;
    Decoder decoder;
  };

  Link link;
  DecoderOptions options;
  Execution execution;
  std::vector<std::vector<std::uint32_t>> known_columns{};  ///< By block.
  std::vector<GraphDecoder> decoders{};
  std::optional<SoftBuffer> scratch{};
  std::vector<float> llrs{};
  std::vector<std::uint8_t> bits{};

  Decoder& decoder_for(const std::vector<std::uint8_t>& received) {
    const auto found = std::ranges::find(decoders, received, &GraphDecoder::received);
    if (found != decoders.end()) return found->decoder;
    if (decoders.size() == kMostGraphs) decoders.erase(decoders.begin());
    decoders.push_back({received, Decoder(decoding_graph(layout_of(link), received), options, execution)});
    return decoders.back().decoder;
  }

  /// The decoder's input for these blocks of the buffer.
  std::span<const float> gather(const SoftBuffer& buffer, std::span<const std::size_t> blocks, std::size_t columns) {
    llrs.resize(blocks.size() * columns);
    for (std::size_t i = 0; i < blocks.size(); ++i) {
      std::copy_n(&buffer.sums_[blocks[i] * link.code().n()], columns, &llrs[i * columns]);
      for (const std::uint32_t column : known_columns[blocks[i] % link.blocks()]) {
        llrs[i * columns + column] = std::numeric_limits<float>::infinity();
      }
    }
    return llrs;
  }

  [[nodiscard]] std::span<std::uint8_t> decisions_of(SoftBuffer& buffer, std::size_t block) const {
    return std::span(buffer.decisions_)
        .subspan(block * link.code().k(), layout_of(link).blocks[block % link.blocks()].columns);
  }

  /// Decodes these blocks, and gives each the verdict of its own check.
  void decode_blocks(SoftBuffer& buffer, const std::vector<std::size_t>& blocks, DecodedFrames& result) {
    const LinkLayout& layout = layout_of(link);
    Decoder& decoder = decoder_for(buffer.received_);
    const std::size_t n = decoder.code().n();
    std::vector<std::uint32_t> iterations(blocks.size());
    std::vector<std::uint8_t> converged(blocks.size());
    bits.resize(blocks.size() * n);
    decoder.decode(gather(buffer, blocks, n), {.bits = bits, .iterations = iterations, .converged = converged});

    std::vector<std::size_t> zero_words;
    for (std::size_t i = 0; i < blocks.size(); ++i) {
      const std::span<std::uint8_t> word = decisions_of(buffer, blocks[i]);
      std::copy_n(&bits[i * n + layout.first_column], word.size(), word.begin());
      bool passed = converged[i] != 0;
      if (layout.outer == OuterCode::crc) {
        passed = (layout.has_block_crc() ? layout.block_check : layout.frame_check).sum(word) == CheckBits{};
      } else if (layout.bch) {  // Also when the decoder has not converged: the last wrong bits are often parity.
        const std::optional<std::uint32_t> corrected = layout.bch->correct(layout.frame_check, word);
        result.corrected[blocks[i]] = corrected.value_or(0);
        passed = corrected.has_value();
      }
      if (passed && std::ranges::find(word, 1) == word.end()) zero_words.push_back(blocks[i]);
      result.iterations[blocks[i]] = iterations[i];
      buffer.converged_[blocks[i]] = converged[i];
      buffer.passed_[blocks[i]] = passed ? 1 : 0;
    }
    if (!zero_words.empty()) reject_guesses(buffer, decoder, zero_words);
  }

  /// The all-zero word passes every check, and is also what a decoder gives that knows nothing.
  void reject_guesses(SoftBuffer& buffer, Decoder& decoder, const std::vector<std::size_t>& blocks) {
    const std::size_t n = decoder.code().n();
    std::vector<float> posteriors(blocks.size() * n);
    decoder.decode(gather(buffer, blocks, n), {.posteriors = posteriors});
    for (std::size_t i = 0; i < blocks.size(); ++i) {
      const auto own =
          std::span(posteriors).subspan(i * n + layout_of(link).first_column, decisions_of(buffer, blocks[i]).size());
      if (std::ranges::count(own, 0.0F) != 0) buffer.passed_[blocks[i]] = 0;
    }
  }

  void join_blocks(SoftBuffer& buffer, std::size_t frame, DecodedFrames& result) const {
    const LinkLayout& layout = layout_of(link);
    const std::size_t first = frame * link.blocks();
    std::vector<std::uint8_t> word;
    for (std::size_t block = 0; block < link.blocks(); ++block) {
      std::ranges::copy(decisions_of(buffer, first + block).first(layout.blocks[block].bits), std::back_inserter(word));
    }
    const std::span<std::uint8_t> blocks_passed = std::span(buffer.passed_).subspan(first, link.blocks());
    bool passed = std::ranges::count(blocks_passed, 0) == 0;
    if (passed && layout.has_block_crc() && layout.frame_check.sum(word) != CheckBits{}) {
      // Some block has passed its CRC wrongly, and there is no telling which.
      std::ranges::fill(blocks_passed, 0);
      passed = false;
    }
    result.passed.push_back(passed ? 1 : 0);
    word.resize(layout.payload_bits);
    scramble(layout.payload_scrambler, word);
    append_all(result.payloads, word);
  }
};

LinkDecoder::LinkDecoder(const Link& link, const DecoderOptions& options, const Execution& execution)
    : state_(std::make_unique<State>(State{.link = link, .options = options, .execution = execution})) {
  std::ignore = Decoder(link.code(), options, execution);  // It refuses bad options, and starts nothing.
  const LinkLayout& layout = layout_of(link);
  for (const BlockLayout& block : layout.blocks) state_->known_columns.push_back(layout.known_columns(block));
}

LinkDecoder::~LinkDecoder() = default;
LinkDecoder::LinkDecoder(LinkDecoder&&) noexcept = default;
LinkDecoder& LinkDecoder::operator=(LinkDecoder&&) noexcept = default;

DecodedFrames LinkDecoder::decode(SoftBuffer& buffer) {
  require_same_blocks(buffer.link(), state_->link);
  DecodedFrames result;
  result.corrected.resize(buffer.frames());
  result.iterations.resize(buffer.passed_.size());
  std::vector<std::size_t> blocks;
  for (std::size_t block = 0; block < buffer.passed_.size(); ++block) {
    if (buffer.passed_[block] == 0) blocks.push_back(block);
  }
  if (!blocks.empty()) state_->decode_blocks(buffer, blocks, result);
  for (std::size_t frame = 0; frame < buffer.frames(); ++frame) state_->join_blocks(buffer, frame, result);
  result.blocks_passed = buffer.passed_;
  result.converged = buffer.converged_;
  return result;
}

DecodedFrames LinkDecoder::decode(std::span<const float> llrs) {
  const Link& link = state_->link;
  const std::size_t frames = whole_frames(llrs.size(), link.sent_bits());
  const std::size_t step = std::max<std::size_t>(kMostSoftValues / link.blocks() / link.code().n(), 1);
  if (frames > step) require_no_nan(llrs, link.sent_bits());  // So that the message has the frame's own number.
  DecodedFrames all;
  for (std::size_t first = 0; first < frames; first += step) {
    const std::size_t count = std::min(step, frames - first);
    std::optional<SoftBuffer>& buffer = state_->scratch;
    if (buffer && buffer->frames() == count) {
      buffer->clear();
    } else {
      buffer.emplace(link, count);
    }
    buffer->add(link, llrs.subspan(first * link.sent_bits(), count * link.sent_bits()));
    const DecodedFrames part = decode(*buffer);
    append_all(all.payloads, part.payloads);
    append_all(all.passed, part.passed);
    append_all(all.corrected, part.corrected);
    append_all(all.blocks_passed, part.blocks_passed);
    append_all(all.converged, part.converged);
    append_all(all.iterations, part.iterations);
  }
  return all;
}

}  // namespace tercet::ldpc
