#include "ldpc/link/reference_link.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "ldpc/link/host_link.hpp"

namespace tercet::ldpc {
namespace {

double uniform_from(std::uint32_t word) { return std::ldexp((word >> 1) + 0.5, -31); }

/// ln of the sum of exp(metric) over the labels whose bits under `mask` are `wanted`.
double log_likelihood(std::span<const double> metrics, std::size_t mask, std::size_t wanted, Demapper demapper) {
  double largest = -std::numeric_limits<double>::infinity();
  for (std::size_t label = 0; label < metrics.size(); ++label) {
    if ((label & mask) == wanted) largest = std::max(largest, metrics[label]);
  }
  if (demapper == Demapper::max_log || metrics.size() == 2) return largest;
  double sum = 0;
  for (std::size_t label = 0; label < metrics.size(); ++label) {
    if ((label & mask) == wanted) sum += std::exp(metrics[label] - largest);
  }
  return largest + std::log(sum);
}

std::vector<double> through_noise(const LinkPlan& link, const ChannelPoint& point, std::uint64_t frame,
                                  std::span<const std::uint8_t> slot_bits) {
  const auto& [bits, dimensions, points] = link.constellation;
  const std::size_t symbols = slot_bits.size() / bits;
  const std::vector<double> noise = normal_samples(point, frame, symbols * dimensions);
  const bool fades = link.channel == Channel::rayleigh;
  const std::vector<std::uint32_t> fading =
      stream_words(point, RandomStream::fading, frame, fades ? symbols / link.symbols_per_gain + 1 : 0);
  const double sigma = point.sigma;

  std::vector<double> llrs;
  std::vector<double> metrics(std::size_t{1} << bits);
  for (std::size_t symbol = 0; symbol < symbols; ++symbol) {
    std::size_t sent = 0;
    for (const std::uint8_t bit : slot_bits.subspan(symbol * bits, bits)) sent = 2 * sent + bit;
    const double gain = fades ? std::sqrt(-std::log(uniform_from(fading[symbol / link.symbols_per_gain]))) : 1;
    std::ranges::fill(metrics, 0);
    for (std::size_t axis = 0; axis < dimensions; ++axis) {
      const double received = gain * points[sent * dimensions + axis] + sigma * noise[symbol * dimensions + axis];
      for (std::size_t label = 0; label < metrics.size(); ++label) {
        const double distance = received - gain * points[label * dimensions + axis];
        metrics[label] -= distance * distance / (2 * sigma * sigma);
      }
    }
    for (std::size_t mask = metrics.size() / 2; mask != 0; mask /= 2) {
      llrs.push_back(log_likelihood(metrics, mask, 0, link.demapper) -
                     log_likelihood(metrics, mask, mask, link.demapper));
    }
  }
  return llrs;
}

std::vector<double> through_binary_channel(const LinkPlan& link, const ChannelPoint& point, std::uint64_t frame,
                                           std::span<const std::uint8_t> slot_bits) {
  const std::vector<std::uint32_t> words = stream_words(point, RandomStream::noise, frame, slot_bits.size());
  const double damage = link.channel == Channel::bsc ? -1 : 0;
  std::vector<double> llrs;
  for (std::size_t slot = 0; slot < slot_bits.size(); ++slot) {
    const double llr = slot_bits[slot] == 0 ? point.hard_llr : -point.hard_llr;
    llrs.push_back(words[slot] < point.threshold ? damage * llr : llr);
  }
  return llrs;
}

class ReferenceLink final : public HostLink {
 public:
  ReferenceLink(const Code& code, const LinkPlan& plan) : code_(code), plan_(plan) {}

  void begin(const ChannelPoint& point, FrameRange /*frames*/) override { point_ = point; }

  std::span<const float> llrs(FrameRange frames) override {
    llrs_.clear();
    for (std::uint64_t frame = frames.first; frame < frames.first + frames.count; ++frame) {
      const std::vector<float> one =
          reference_llrs(plan_, point_, frame, reference_codeword(code_, plan_, point_, frame));
      llrs_.insert(llrs_.end(), one.begin(), one.end());
    }
    return llrs_;
  }

  std::uint32_t count_bit_errors(std::uint64_t frame, const Decisions& decisions) override {
    std::vector<std::uint8_t> decided(plan_.column_kinds.size());
    decisions.copy_to(decided);
    return ldpc::count_bit_errors(plan_, reference_codeword(code_, plan_, point_, frame), decided);
  }

 private:
  const Code& code_;
  const LinkPlan& plan_;
  ChannelPoint point_;
  std::vector<float> llrs_;
};

}  // namespace

std::array<std::uint32_t, 4> reference_philox(std::array<std::uint32_t, 4> counter, std::array<std::uint32_t, 2> key) {
  const auto high = [](std::uint32_t a, std::uint32_t b) {
    return static_cast<std::uint32_t>(std::uint64_t{a} * b >> 32);
  };
  constexpr std::uint32_t kFirstMultiplier = 0xD2511F53;
  constexpr std::uint32_t kSecondMultiplier = 0xCD9E8D57;
  for (int round = 0; round < 10; ++round) {
    counter = {high(kSecondMultiplier, counter[2]) ^ counter[1] ^ key[0], kSecondMultiplier * counter[2],
               high(kFirstMultiplier, counter[0]) ^ counter[3] ^ key[1], kFirstMultiplier * counter[0]};
    key = {key[0] + 0x9E3779B9, key[1] + 0xBB67AE85};
  }
  return counter;
}

std::vector<std::uint32_t> stream_words(const ChannelPoint& point, RandomStream stream, std::uint64_t unit,
                                        std::size_t count) {
  std::vector<std::uint32_t> words;
  words.reserve(count + 3);
  for (std::uint32_t block = 0; words.size() < count; ++block) {
    const std::array counter{block, static_cast<std::uint32_t>(stream), static_cast<std::uint32_t>(unit),
                             static_cast<std::uint32_t>(unit >> 32)};
    for (const std::uint32_t word : reference_philox(counter, point.key)) words.push_back(word);
  }
  words.resize(count);
  return words;
}

std::vector<double> normal_samples(const ChannelPoint& point, std::uint64_t frame, std::size_t count) {
  const std::vector<std::uint32_t> words = stream_words(point, RandomStream::noise, frame, count + count % 2);
  std::vector<double> samples;
  for (std::size_t index = 0; index < words.size(); index += 2) {
    const double radius = std::sqrt(-2 * std::log(uniform_from(words[index])));
    const double angle = std::numbers::pi * std::ldexp(static_cast<std::int32_t>(words[index + 1]), -31);
    samples.push_back(radius * std::cos(angle));
    samples.push_back(radius * std::sin(angle));
  }
  return samples;
}

std::vector<std::uint8_t> reference_codeword(const Code& code, const LinkPlan& link, const ChannelPoint& point,
                                             std::uint64_t frame) {
  if (link.zero_word) return std::vector<std::uint8_t>(code.n());
  const std::vector<std::uint32_t> words =
      stream_words(point, RandomStream::data, frame / kFramesPerDataWord, link.data_columns.size());
  std::vector<std::uint8_t> message(code.k());
  for (std::size_t bit = 0; bit < words.size(); ++bit) message[bit] = words[bit] >> frame % kFramesPerDataWord & 1;
  return code.encode(message);
}

std::vector<float> reference_llrs(const LinkPlan& link, const ChannelPoint& point, std::uint64_t frame,
                                  std::span<const std::uint8_t> bits) {
  std::vector<std::uint8_t> slot_bits;
  slot_bits.reserve(link.slot_columns.size());
  for (const std::uint32_t column : link.slot_columns) slot_bits.push_back(column == kIdleSlot ? 0 : bits[column]);
  const std::size_t flips = std::min(link.slot_flips.size(), slot_bits.size());
  for (std::size_t slot = 0; slot < flips; ++slot) slot_bits[slot] ^= link.slot_flips[slot];
  const bool binary = link.channel == Channel::bsc || link.channel == Channel::bec;
  std::vector<double> slot_llrs =
      binary ? through_binary_channel(link, point, frame, slot_bits) : through_noise(link, point, frame, slot_bits);
  for (std::size_t slot = 0; slot < flips; ++slot) slot_llrs[slot] *= 1 - 2 * link.slot_flips[slot];

  std::vector<float> llrs(link.column_kinds.size());
  for (std::size_t slot = 0; slot < slot_llrs.size(); ++slot) {
    if (link.slot_columns[slot] != kIdleSlot) llrs[link.slot_columns[slot]] += static_cast<float>(slot_llrs[slot]);
  }
  for (std::size_t column = 0; column < llrs.size(); ++column) {
    if (link.column_kinds[column] == ColumnKind::known) llrs[column] = std::numeric_limits<float>::infinity();
  }
  return llrs;
}

std::vector<std::uint8_t> wrong_guesses(const ChannelPoint& point, std::uint64_t frame, std::uint32_t count) {
  // No data is drawn, so that stream is free.
  const std::vector<std::uint32_t> words = stream_words(point, RandomStream::data, frame, (count + 31) / 32);
  std::vector<std::uint8_t> guesses(count);
  for (std::size_t i = 0; i < count; ++i) guesses[i] = words[i / 32] >> i % 32 & 1;
  return guesses;
}

std::uint32_t count_bit_errors(const LinkPlan& link, std::span<const std::uint8_t> sent,
                               std::span<const std::uint8_t> decided) {
  return static_cast<std::uint32_t>(
      std::ranges::count_if(link.data_columns, [&](std::uint32_t column) { return sent[column] != decided[column]; }));
}

std::unique_ptr<HostLink> make_reference_link(const Code& code, const LinkPlan& plan) {
  return std::make_unique<ReferenceLink>(code, plan);
}

}  // namespace tercet::ldpc
