// The link with frames side by side throughout.
#include <algorithm>
#include <cstring>
#include <limits>
#include <numeric>
#include <utility>

#include "ldpc/code/encoding_plan.hpp"
#include "ldpc/link/cpu/sliced_link.hpp"
#include "ldpc/link/host_link.hpp"
#include "runtime/simd.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ldpc/link/cpu/link_simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "ldpc/link/cpu/demap-inl.h"
#include "ldpc/link/cpu/random-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tercet::ldpc::HWY_NAMESPACE {

namespace {

constexpr std::uint32_t whole_blocks(std::uint32_t words) { return (words + 3) / 4 * 4; }

/// The bits that a group sends, and the sums of the LLRs that come back, for the frames from `frame` on.
class GroupSlots {
 public:
  GroupSlots(const LinkPlan& link, const GroupWindow& window, LlrRow* sums)
      : codewords_(window.codewords),
        shift_(window.shift),
        columns_(link.slot_columns.data()),
        flips_(link.slot_flips.empty() ? nullptr : link.slot_flips.data()),
        first_column_(window.first_column),
        column_count_(window.columns),
        sums_(sums) {}

  /// A column's bits, as sign bits.
  [[nodiscard]] HWY_INLINE Floats column_signs(std::uint32_t column, std::uint32_t frame) const {
    const Words bits = Set(kWords, static_cast<std::uint32_t>(codewords_[column] >> shift_));
    return And(BitCast(kFloats, bits << (Set(kWords, 31 - frame) - Iota(kWords, 0))), SignBit(kFloats));
  }

  [[nodiscard]] HWY_INLINE Floats signs(std::size_t slot, std::uint32_t frame) const {
    return flipped(slot, columns_[slot] == kIdleSlot ? Zero(kFloats) : column_signs(columns_[slot], frame));
  }

  HWY_INLINE void add(std::size_t slot, std::uint32_t frame, Floats llrs) const {
    const std::uint32_t row = columns_[slot] - first_column_;
    if (row < column_count_)
      Store(Load(kFloats, &sums_[row][frame]) + flipped(slot, llrs), kFloats, &sums_[row][frame]);
  }

 private:
  [[nodiscard]] HWY_INLINE Floats flipped(std::size_t slot, Floats values) const {
    if (flips_ == nullptr) return values;
    return Xor(values, BitCast(kFloats, Set(kWords, static_cast<std::uint32_t>(flips_[slot]) << 31U)));
  }

  const std::uint64_t* codewords_;
  std::uint64_t shift_;
  const std::uint32_t* columns_;
  const std::uint8_t* flips_;
  std::uint32_t first_column_;
  std::uint32_t column_count_;
  LlrRow* sums_;
};

void fill_columns(std::span<const ColumnKind> kinds, ColumnKind kind, LlrRow* llrs) {
  for (std::size_t i = 0; i < kinds.size(); ++i) {
    if (kinds[i] == kind) llrs[i].fill(kind == ColumnKind::known ? std::numeric_limits<float>::infinity() : 0.0F);
  }
}

void transmit_direct(const LinkPlan& link, const ChannelPoint& point, const GroupWindow& window,
                     const GroupStream& noise, const LlrSink& sink) {
  static constexpr std::array<ColumnKind, kChunkRows> kAllSent{};
  const GroupSlots bits(link, window, nullptr);
  const Floats mean = all(2 / (point.sigma * point.sigma));
  const Floats deviation = all(2 / point.sigma);
  std::array<LlrRow, kChunkRows> llrs;
  for (std::uint32_t done = 0; done < window.columns; done += kChunkRows) {
    const std::uint32_t first = window.first_column + done;
    const std::uint32_t count = std::min(kChunkRows, window.columns - done);
    if (link.column_slot_starts[first + count] != link.column_slot_starts[first]) {
      noise.normals(window.symbols[0].first + done, std::span(llrs).first(whole_blocks(count)));
      for (std::uint32_t frame = 0; frame < kGroupFrames; frame += kFloatLanes) {
        for (std::uint32_t i = 0; i < count; ++i) {
          float* const llr = &llrs[i][frame];
          Store(fused(deviation, Load(kFloats, llr), Xor(mean, bits.column_signs(first + i, frame))), kFloats, llr);
        }
      }
    }
    const auto kinds = std::span(link.column_kinds).subspan(first, count);
    if (std::memcmp(kinds.data(), kAllSent.data(), count) != 0) {
      fill_columns(kinds, ColumnKind::unsent, llrs.data());
      fill_columns(kinds, ColumnKind::known, llrs.data());
    }
    sink(done, std::span(llrs).first(count));
  }
}

/// BSC and BEC.
void transmit_bits(const LinkPlan& link, const ChannelPoint& point, const GroupStream& noise, SymbolRange range,
                   const GroupSlots slots) {
  std::array<WordRow, kChunkRows> words;
  for (std::uint32_t slot = range.first; slot < range.end; ++slot) {
    if (slot % kChunkRows == 0 || slot == range.first) noise.words(slot - slot % kChunkRows, words);
    for (std::uint32_t frame = 0; frame < kGroupFrames; frame += kFloatLanes) {
      const auto hit =
          RebindMask(kFloats, Load(kWords, &words[slot % kChunkRows][frame]) < Set(kWords, point.threshold));
      const Floats clean = Xor(all(point.hard_llr), slots.signs(slot, frame));
      slots.add(slot, frame, IfThenElse(hit, link.channel == Channel::bsc ? Neg(clean) : Zero(kFloats), clean));
    }
  }
}

/// Sends one symbol, whose first slot is `slot`, for the frames from `frame` on.
HWY_INLINE void transmit_symbol(const LinkPlan& link, float sigma, std::size_t slot, const GroupSlots& slots,
                                const LlrRow* samples, Floats gain, std::uint32_t frame) {
  const Constellation& shape = link.constellation;
  if (shape.bits == 1) {
    const Floats received = fused(all(sigma), Load(kFloats, &samples[0][frame]), Xor(gain, slots.signs(slot, frame)));
    slots.add(slot, frame, gain * received * all(2 / (sigma * sigma)));
    return;
  }

  Words label = Zero(kWords);
  for (std::uint32_t bit = 0; bit < shape.bits; ++bit) {
    label = label + label + hn::ShiftRight<31>(BitCast(kWords, slots.signs(slot + bit, frame)));
  }
  const Ints first_coordinate = BitCast(kInts, shape.dimensions == 2 ? label + label : label);

  MetricRoom room;
  const std::span<Floats> metrics = std::span(room).first(1U << shape.bits);
  for (std::uint32_t d = 0; d < shape.dimensions; ++d) {
    const Floats sent = GatherIndex(kFloats, shape.points.data() + d, first_coordinate);
    add_metrics(shape, d, sigma, gain, fused(all(sigma), Load(kFloats, &samples[d][frame]), gain * sent), metrics);
  }
  std::array<Floats, kMostSymbolBits> llrs;
  demap(metrics, link.demapper, std::span(llrs).first(shape.bits));
  for (std::uint32_t bit = 0; bit < shape.bits; ++bit) slots.add(slot + bit, frame, llrs[bit]);
}

/// AWGN and Rayleigh.
void transmit_symbols(const LinkPlan& link, const ChannelPoint& point, const GroupStream& noise,
                      const GroupStream& fading, SymbolRange range, const GroupSlots slots) {
  const Constellation& shape = link.constellation;
  std::array<LlrRow, kChunkRows> samples;
  std::array<WordRow, kChunkRows> gain_words;
  const float sigma = point.sigma;
  LlrRow gains;
  gains.fill(1);
  for (std::uint32_t symbol = range.first; symbol < range.end; ++symbol) {
    const bool is_first = symbol == range.first;
    const std::uint32_t sample = symbol * shape.dimensions;
    if (sample % kChunkRows == 0 || is_first) noise.normals(sample - sample % kChunkRows, samples);
    if (link.channel == Channel::rayleigh && (symbol % link.symbols_per_gain == 0 || is_first)) {
      const std::uint32_t gain = symbol / link.symbols_per_gain;
      if (gain % kChunkRows == 0 || is_first) fading.words(gain - gain % kChunkRows, gain_words);
      for (std::uint32_t frame = 0; frame < kGroupFrames; frame += kFloatLanes) {
        Store(Sqrt(exponential_sample(Load(kWords, &gain_words[gain % kChunkRows][frame]))), kFloats, &gains[frame]);
      }
    }
    for (std::uint32_t frame = 0; frame < kGroupFrames; frame += kFloatLanes) {
      transmit_symbol(link, sigma, std::size_t{symbol} * shape.bits, slots, &samples[sample % kChunkRows],
                      Load(kFloats, &gains[frame]), frame);
    }
  }
}

}  // namespace

void draw_data(const LinkPlan& link, const ChannelPoint& point, std::uint64_t slice, SlicedCodewords& codewords) {
  static_assert(kSlicedFrames == 2 * kFramesPerDataWord);
  const Philox philox(point.key);
  const auto count = static_cast<std::uint32_t>(link.data_columns.size());
  for (std::uint32_t first = 0; first < count; first += 4 * kFloatLanes) {
    HWY_ALIGN std::array<std::array<std::uint32_t, 4 * kFloatLanes>, 2> halves;
    for (std::uint32_t half = 0; half < 2; ++half) {
      const std::uint64_t unit = 2 * slice + half;
      const Philox::Block block =
          philox({Iota(kWords, first / 4), Set(kWords, static_cast<std::uint32_t>(RandomStream::data)),
                  Set(kWords, static_cast<std::uint32_t>(unit)), Set(kWords, static_cast<std::uint32_t>(unit >> 32U))});
      StoreInterleaved4(block[0], block[1], block[2], block[3], kWords, halves[half].data());
    }
    for (std::uint32_t i = 0; i < std::min<std::uint32_t>(4 * kFloatLanes, count - first); ++i) {
      codewords[link.data_columns[first + i]] = halves[0][i] | std::uint64_t{halves[1][i]} << 32U;
    }
  }
}

void transmit(const LinkPlan& link, const ChannelPoint& point, const GroupWindow& window, std::vector<LlrRow>& sums,
              const LlrSink& sink) {
  const GroupStream noise(point, RandomStream::noise, window.frames);
  if (window.is_direct) return transmit_direct(link, point, window, noise, sink);

  sums.assign(window.columns, LlrRow{});
  const GroupSlots slots(link, window, sums.data());
  for (const SymbolRange range : window.symbols) {
    if (link.channel == Channel::bsc || link.channel == Channel::bec) {
      transmit_bits(link, point, noise, range, slots);
    } else {
      transmit_symbols(link, point, noise, GroupStream(point, RandomStream::fading, window.frames), range, slots);
    }
  }
  fill_columns(std::span(link.column_kinds).subspan(window.first_column, window.columns), ColumnKind::known,
               sums.data());
  sink(0, sums);
}

/// The number of columns c with counted[c] == 1 in which one lane's decision is not one frame's bit.
std::uint32_t count_wrong(std::span<const std::uint64_t> counted, const LaneMask* decisions, int lane,
                          const std::uint64_t* codewords, int bit) {
  const hn::ScalableTag<std::uint64_t> tag;
  auto counts = Zero(tag);
  std::size_t column = 0;
  for (; column + Lanes(tag) <= counted.size(); column += Lanes(tag)) {
    const auto decided = ShiftRightSame(LoadU(tag, decisions + column), lane);
    counts += And(Xor(decided, ShiftRightSame(LoadU(tag, codewords + column), bit)), LoadU(tag, &counted[column]));
  }
  std::uint64_t count = GetLane(SumOfLanes(tag, counts));
  for (; column < counted.size(); ++column) {
    count += (decisions[column] >> lane ^ codewords[column] >> bit) & counted[column];
  }
  return static_cast<std::uint32_t>(count);
}

}  // namespace tercet::ldpc::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tercet::ldpc {
namespace {

class SimdLink final : public HostLink {
 public:
  SimdLink(const Code& code, const LinkPlan& plan) : code_(code), plan_(plan), n_(plan.column_kinds.size()) {}

  void begin(const ChannelPoint& point, FrameRange frames) override {
    point_ = point;
    frames_ = frames;
    slices_.clear();
    transposed_.forget();
    if (!counted_.empty()) return;
    counted_.resize(plan_.data_columns.back() + 1);
    for (const std::uint32_t column : plan_.data_columns) counted_[column] = 1;
  }

  [[nodiscard]] bool makes_groups() const override { return true; }

  void side_by_side(FrameRange frames, const LlrSink& sink) override {
    const SymbolRange symbols{0, static_cast<std::uint32_t>(plan_.slot_columns.size() / plan_.constellation.bits)};
    GroupWindow window{.codewords = slice_of(frames.first)->codewords.data(),
                       .shift = static_cast<std::uint32_t>(frames.first % kSlicedFrames),
                       .columns = static_cast<std::uint32_t>(n_),
                       .is_direct = plan_.direct,
                       .symbols = {&symbols, 1}};
    std::iota(window.frames.begin(), window.frames.end(), frames.first);
    transmit_group(plan_, point_, window, sums_, sink);
  }

  std::span<const float> llrs(FrameRange frames) override { return transposed_.llrs(*this, frames, n_); }

  std::uint32_t count_bit_errors(std::uint64_t frame, const Decisions& decisions) override {
    return count_wrong_columns(counted_, 0, decisions, slice_of(frame)->codewords.data(), frame % kSlicedFrames);
  }

  void release(std::uint64_t frame) override {
    const auto slice = slice_of(frame);
    if (--slice->frames_left == 0) slices_.erase(slice);
  }

 private:
  /// The codewords of frames that are on their way through the decoder.
  struct Slice {
    std::uint64_t number;
    std::uint64_t frames_left;
    SlicedCodewords codewords;
  };

  /// Needs: the slice has a frame of the range that is not yet released.
  std::vector<Slice>::iterator slice_of(std::uint64_t frame) {
    const std::uint64_t number = frame / kSlicedFrames;
    const auto found = std::ranges::find(slices_, number, &Slice::number);
    if (found != slices_.end()) return found;
    const std::uint64_t first = std::max(number * kSlicedFrames, frames_.first);
    const std::uint64_t frames =
        std::min(kSlicedFrames - first % kSlicedFrames, frames_.count - (first - frames_.first));
    return slices_.insert(slices_.end(), {number, frames, encode(number)});
  }

  [[nodiscard]] SlicedCodewords encode(std::uint64_t slice) const {
    if (plan_.zero_word) return SlicedCodewords(n_);
    const EncodingPlan& encoder = encoding_plan(code_);
    SlicedCodewords codewords(encoder.word_count);
    draw_slice(plan_, point_, slice, codewords);
    run_plan(encoder, std::span(codewords));
    return codewords;
  }

  const Code& code_;
  const LinkPlan& plan_;
  std::size_t n_;
  std::vector<std::uint64_t> counted_;  ///< 1 for a data column.
  ChannelPoint point_;
  FrameRange frames_;
  std::vector<Slice> slices_;
  std::vector<LlrRow> sums_;
  TransposedGroup transposed_;
};

}  // namespace

void draw_slice(const LinkPlan& link, const ChannelPoint& point, std::uint64_t slice, SlicedCodewords& codewords) {
  TERCET_SIMD_DISPATCH(draw_data)(link, point, slice, codewords);
}

void transmit_group(const LinkPlan& link, const ChannelPoint& point, const GroupWindow& window,
                    std::vector<LlrRow>& sums, const LlrSink& sink) {
  TERCET_SIMD_DISPATCH(transmit)(link, point, window, sums, sink);
}

std::uint32_t count_wrong_columns(std::span<const std::uint64_t> counted, std::uint32_t first,
                                  const Decisions& decisions, const std::uint64_t* codewords, std::uint32_t bit) {
  if (!decisions.masks.empty()) {
    return TERCET_SIMD_DISPATCH(count_wrong)(counted, &decisions.masks[first], static_cast<int>(decisions.lane),
                                             codewords + first, static_cast<int>(bit));
  }
  // Most frames are right throughout, and a long one's `counted` would have to come from far away.
  std::uint64_t wrong = 0;
  std::array<std::uint8_t, 1024> room;
  for (std::size_t done = 0; done < counted.size(); done += room.size()) {
    const std::span sent = std::span(room).first(std::min(room.size(), counted.size() - done));
    Decisions{.masks = {codewords + first + done, sent.size()}, .lane = bit}.copy_to(sent);
    const std::uint8_t* const decided = &decisions.bytes[first + done];
    if (std::memcmp(sent.data(), decided, sent.size()) == 0) continue;
    for (std::size_t i = 0; i < sent.size(); ++i) wrong += (sent[i] ^ decided[i]) & counted[done + i];
  }
  return static_cast<std::uint32_t>(wrong);
}

std::span<const float> TransposedGroup::llrs(FrameSource& source, FrameRange frames, std::size_t n) {
  const std::uint64_t group = frames.first - frames.first % kGroupFrames;
  if (std::exchange(group_, group) != group) {
    values_.resize(kGroupFrames * n);
    source.side_by_side({group, kGroupFrames}, [&](std::uint32_t first_column, std::span<const LlrRow> rows) {
      for (std::size_t first = 0; first < rows.size(); first += kChunkRows) {
        const std::size_t end = std::min<std::size_t>(first + kChunkRows, rows.size());
        for (std::size_t frame = 0; frame < kGroupFrames; ++frame) {
          float* const to = &values_[frame * n + first_column];
          for (std::size_t i = first; i < end; ++i) to[i] = rows[i][frame];
        }
      }
    });
  }
  return std::span(values_).subspan((frames.first - group) * n, frames.count * n);
}

std::unique_ptr<HostLink> make_simd_link(const Code& code, const LinkPlan& plan) {
  return std::make_unique<SimdLink>(code, plan);
}

}  // namespace tercet::ldpc
#endif
