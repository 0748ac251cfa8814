// The experiment of Savinkov and Naumenko's paper: regular (N,3,6) codes, 10 iterations of flooding sum-product, and
// 3408 frames at each of 10 points.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "tercet/device.hpp"
#include "tercet/ldpc/decoder.hpp"

namespace tercet::ldpc {

inline constexpr std::array<std::uint32_t, 8> kPaperLengths{96, 252, 504, 1008, 2640, 8000, 16200, 64800};
inline constexpr std::uint32_t kPaperFramesPerPoint = 3408;
inline constexpr int kPaperPoints = 10;

struct LayoutTiming {
  double megabits_per_second = 0;  // coded bits, decoder alone
  std::string conditions;
};

// Decodes the paper's frames, one at a time or in the largest batches that the decoder takes. There is no early stop,
// so every frame takes the same time: but for batches on a GPU, each point gets only as many as fit in its share
// of `max_seconds`.
LayoutTiming time_paper_case(const Code& code, const Device& device, Layout layout, bool batches, double max_seconds);

// Mb/s at one length, for one frame at a time ([0]) and for batches ([1]).
struct LayoutSpeeds {
  std::uint32_t length = 0;
  double sequential = 0;  // the reference decoder, on one CPU core
  std::array<double, 2> node{};
  std::array<double, 2> edge{};
  std::array<double, 2> tuned{};
};

// Against N: the paper's figure, which is the edge layout's gain over the node layout; and every decoder's speed.
std::string layout_gain_svg(const std::vector<LayoutSpeeds>& speeds, const Device& device);
std::string layout_speed_svg(const std::vector<LayoutSpeeds>& speeds, const Device& device);

}  // namespace tercet::ldpc
