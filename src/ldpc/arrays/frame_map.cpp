#include "ldpc/arrays/frame_map.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <numeric>

namespace tercet::ldpc {

Selection::Selection(std::vector<std::uint32_t> sources) : sources_(std::move(sources)) {
  for (std::uint32_t to = 0; to < size(); ++to) {
    const std::uint32_t from = sources_[to];
    if (from == kNone) continue;
    reach_ = std::max(reach_, from + 1);
    ValueRun* const run = runs_.empty() || runs_.back().to + runs_.back().count != to ? nullptr : &runs_.back();
    if (run != nullptr && run->count == 1 && from > run->from) run->stride = from - run->from;
    if (run != nullptr && from == run->from + run->count * run->stride) {
      ++run->count;
    } else {
      runs_.push_back({.to = to, .from = from, .count = 1});
    }
  }
}

Selection Selection::first(std::uint32_t count) {
  std::vector<std::uint32_t> sources(count);
  std::iota(sources.begin(), sources.end(), 0U);
  return Selection(std::move(sources));
}

void Selection::pick(const std::uint8_t* from, std::uint8_t* to) const {
  for (const ValueRun& run : runs_) {
    if (run.stride == 1) {
      std::copy_n(from + run.from, run.count, to + run.to);
    } else {
      for (std::size_t i = 0; i < run.count; ++i) to[run.to + i] = from[run.from + i * run.stride];
    }
  }
}

FrameMap::FrameMap(std::uint32_t n)
    : inputs(n), columns(n), input_layers{Selection::first(n)}, outputs(input_layers[0]) {}

FrameMap::FrameMap(const Code& code, const RateMatcher& matcher, const FrameLayout& layout, std::uint32_t graph_columns)
    : columns(graph_columns),
      input_factor(static_cast<float>((layout.positive_is_one ? -1 : 1) / layout.input_scale)),
      known_columns(matcher.known_columns().begin(), matcher.known_columns().end()),
      least_informed(code.k()),
      outputs(layout.codeword_output ? Selection::first(code.n())
                                     : Selection({matcher.data_columns().begin(), matcher.data_columns().end()})),
      packed(layout.packed),
      posterior_sign(layout.positive_is_one ? -1 : 1) {
  std::vector<std::vector<std::uint32_t>> layers;
  if (layout.codeword_input) {
    inputs = code.n();
    layers.push_back(Selection::first(inputs).sources());
    for (const std::uint32_t column : known_columns) layers[0][column] = Selection::kNone;
  } else {
    std::vector<std::uint32_t> repeats(columns);
    for (const std::uint32_t column : matcher.sent_columns()) {
      if (repeats[column] == layers.size()) layers.emplace_back();
      std::vector<std::uint32_t>& layer = layers[repeats[column]++];
      layer.resize(std::max<std::size_t>(layer.size(), column + 1), Selection::kNone);
      layer[column] = inputs++;
    }
  }
  for (std::vector<std::uint32_t>& layer : layers) input_layers.emplace_back(std::move(layer));
}

void FrameMap::add_syndrome(std::uint32_t rows) {
  syndrome_bits = rows;
  columns += rows;
  least_informed += rows;
}

bool FrameMap::keeps_columns() const {
  return inputs == columns && input_layers.size() == 1 && input_layers[0].size() == columns &&
         input_layers[0].is_prefix();
}

void pack_bits(std::span<const std::uint8_t> bits, std::uint8_t* bytes) {
  static_assert(std::endian::native == std::endian::little);
  // The product has byte i's low bit at place 63 - i, and no two of its terms share a place.
  const auto packed = [](std::uint64_t eight) { return static_cast<std::uint8_t>(eight * 0x8040201008040201U >> 56U); };
  std::uint64_t eight = 0;
  for (; bits.size() >= 8; bits = bits.subspan(8)) {
    std::memcpy(&eight, bits.data(), 8);
    *bytes++ = packed(eight);
  }
  if (bits.empty()) return;
  eight = 0;
  std::memcpy(&eight, bits.data(), bits.size());
  *bytes = packed(eight);
}

void unpack_bits(const std::uint8_t* bytes, std::span<std::uint8_t> bits) {
  for (std::size_t i = 0; i < bits.size(); ++i) bits[i] = bytes[i / 8] >> (7 - i % 8) & 1U;
}

}  // namespace tercet::ldpc
