// The random streams and the channel, as link_plan.hpp states them: plain code in double precision.
#pragma once

#include <span>

#include "ldpc/link/link_plan.hpp"

namespace tercet::ldpc {

std::array<std::uint32_t, 4> reference_philox(std::array<std::uint32_t, 4> counter, std::array<std::uint32_t, 2> key);

/// The first `count` words of a stream.
std::vector<std::uint32_t> stream_words(const ChannelPoint& point, RandomStream stream, std::uint64_t unit,
                                        std::size_t count);

/// The first `count` samples of a frame's noise, and one more if that is odd.
std::vector<double> normal_samples(const ChannelPoint& point, std::uint64_t frame, std::size_t count);

/// The word that this frame sends, one bit to a byte.
std::vector<std::uint8_t> reference_codeword(const Code& code, const LinkPlan& link, const ChannelPoint& point,
                                             std::uint64_t frame);

/// The LLR of each column when this frame sends these bits; infinity for a known column.
std::vector<float> reference_llrs(const LinkPlan& link, const ChannelPoint& point, std::uint64_t frame,
                                  std::span<const std::uint8_t> bits);

/// With the all-zero word on the BEC, every information bit that stays erased comes out wrong, where with random data
/// half of them would. So that the counts are the same, each is then guessed.
inline bool guesses_erasures(const LinkPlan& link) { return link.zero_word && link.channel == Channel::bec; }

/// For so many such bits of a frame, in rising order: 1 if the guess is wrong.
std::vector<std::uint8_t> wrong_guesses(const ChannelPoint& point, std::uint64_t frame, std::uint32_t count);

/// On LinkPlan::data_columns.
std::uint32_t count_bit_errors(const LinkPlan& link, std::span<const std::uint8_t> sent,
                               std::span<const std::uint8_t> decided);

}  // namespace tercet::ldpc
