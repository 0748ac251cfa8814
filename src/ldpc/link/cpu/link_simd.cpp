// The link with frames side by side throughout.
#include <algorithm>
#include <limits>

#include "ldpc/code/encoding_plan.hpp"
#include "ldpc/link/host_link.hpp"
#include "runtime/simd.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ldpc/link/cpu/link_simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "ldpc/link/cpu/random-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tercet::ldpc::HWY_NAMESPACE {

/// Frames are encoded this many at a time, one to each bit of a word.
constexpr std::uint32_t kSlicedFrames = 64;
static_assert(kSlicedFrames % kGroupFrames == 0 && kSlicedFrames % kFramesPerDataWord == 0);

/// Bit f of word c is column c of a slice's frame f.
using SlicedCodewords = std::vector<std::uint64_t>;

namespace {

constexpr std::uint32_t kMostSymbolBits = 5;

constexpr std::uint32_t whole_blocks(std::uint32_t words) { return (words + 3) / 4 * 4; }

/// The sent bits of a group.
class GroupBits {
 public:
  GroupBits(const SlicedCodewords& codewords, std::uint64_t first_frame)
      : codewords_(codewords.data()), shift_(first_frame % kSlicedFrames) {}

  /// A column's bits for the frames from `frame` on, as sign bits.
  [[nodiscard]] HWY_INLINE Floats signs(std::uint32_t column, std::uint32_t frame) const {
    const Words bits = Set(kWords, static_cast<std::uint32_t>(codewords_[column] >> shift_));
    return And(BitCast(kFloats, bits << (Set(kWords, 31 - frame) - Iota(kWords, 0))), SignBit(kFloats));
  }

  [[nodiscard]] HWY_INLINE Floats slot_signs(std::uint32_t column, std::uint32_t frame) const {
    return column == kIdleSlot ? Zero(kFloats) : signs(column, frame);
  }

 private:
  const std::uint64_t* codewords_;
  std::uint64_t shift_;
};

void fill_unsent(std::span<const ColumnKind> kinds, LlrRow* llrs) {
  for (std::size_t i = 0; i < kinds.size(); ++i) {
    if (kinds[i] == ColumnKind::sent) continue;
    llrs[i].fill(kinds[i] == ColumnKind::known ? std::numeric_limits<float>::infinity() : 0.0F);
  }
}

void transmit_direct(const LinkPlan& link, const ChannelPoint& point, const GroupStream& noise, const GroupBits bits,
                     const LlrSink& sink) {
  const Floats mean = all(2 / (point.sigma * point.sigma));
  const Floats deviation = all(2 / point.sigma);
  const auto columns = static_cast<std::uint32_t>(link.column_kinds.size());
  std::array<LlrRow, kChunkRows> llrs;
  for (std::uint32_t first = 0; first < columns; first += kChunkRows) {
    const std::uint32_t count = std::min(kChunkRows, columns - first);
    const std::uint32_t sent = link.column_slot_starts[first + count] - link.column_slot_starts[first];
    if (sent > 0) {
      noise.normals(first, std::span(llrs).first(whole_blocks(count)));
      for (std::uint32_t frame = 0; frame < kGroupFrames; frame += kFloatLanes) {
        for (std::uint32_t i = 0; i < count; ++i) {
          float* const llr = &llrs[i][frame];
          Store(fused(deviation, Load(kFloats, llr), Xor(mean, bits.signs(first + i, frame))), kFloats, llr);
        }
      }
    }
    if (sent < count) fill_unsent(std::span(link.column_kinds).subspan(first, count), llrs.data());
    sink(first, std::span(llrs).first(count));
  }
}

HWY_INLINE void add_slot(Floats llrs, std::uint32_t column, std::uint32_t frame, LlrRow* sums) {
  if (column != kIdleSlot) Store(Load(kFloats, &sums[column][frame]) + llrs, kFloats, &sums[column][frame]);
}

/// BSC and BEC.
void transmit_bits(const LinkPlan& link, const ChannelPoint& point, const GroupStream& noise, const GroupBits bits,
                   LlrRow* sums) {
  const auto slots = static_cast<std::uint32_t>(link.slot_columns.size());
  std::array<WordRow, kChunkRows> words;
  for (std::uint32_t slot = 0; slot < slots; ++slot) {
    if (slot % kChunkRows == 0) noise.words(slot, words);
    const std::uint32_t column = link.slot_columns[slot];
    for (std::uint32_t frame = 0; frame < kGroupFrames; frame += kFloatLanes) {
      const auto hit =
          RebindMask(kFloats, Load(kWords, &words[slot % kChunkRows][frame]) < Set(kWords, point.threshold));
      const Floats clean = Xor(all(point.hard_llr), bits.slot_signs(column, frame));
      add_slot(IfThenElse(hit, link.channel == Channel::bsc ? Neg(clean) : Zero(kFloats), clean), column, frame, sums);
    }
  }
}

/// The LLR of the label bit `mask`, from the metric of each label.
HWY_INLINE Floats demap(std::span<const Floats> metrics, std::uint32_t mask, Demapper demapper) {
  std::array<Floats, 2> best{metrics[0], metrics[mask]};

  for (std::uint32_t label = 0; label < metrics.size(); label = (label + mask + 1) & ~mask) {
    best = {Max(best[0], metrics[label]), Max(best[1], metrics[label | mask])};
  }
  if (demapper == Demapper::max_log) return best[0] - best[1];
  std::array<Floats, 2> sums{Zero(kFloats), Zero(kFloats)};
  for (std::uint32_t label = 0; label < metrics.size(); label = (label + mask + 1) & ~mask) {
    sums = {sums[0] + exp_negative(best[0] - metrics[label]), sums[1] + exp_negative(best[1] - metrics[label | mask])};
  }
  return (best[0] - best[1]) + log_ratio(sums[0], sums[1]);
}

/// Sends one symbol, whose slots are `columns`, for the frames from `frame` on.
HWY_INLINE void transmit_symbol(const LinkPlan& link, float sigma, const std::uint32_t* columns, const GroupBits bits,
                                const LlrRow* samples, Floats gain, std::uint32_t frame, LlrRow* sums) {
  const Constellation& shape = link.constellation;
  if (shape.bits == 1) {
    const Floats received =
        fused(all(sigma), Load(kFloats, &samples[0][frame]), Xor(gain, bits.slot_signs(columns[0], frame)));
    add_slot(gain * received * all(2 / (sigma * sigma)), columns[0], frame, sums);
    return;
  }

  Words label = Zero(kWords);
  for (std::uint32_t bit = 0; bit < shape.bits; ++bit) {
    label = label + label + hn::ShiftRight<31>(BitCast(kWords, bits.slot_signs(columns[bit], frame)));
  }
  const Ints first_coordinate = BitCast(kInts, shape.dimensions == 2 ? label + label : label);

  // The metrics leave out -|y|^2, which is the same for all labels and would only cost digits.
  std::array<Floats, 1U << kMostSymbolBits> room;
  const std::span<Floats> metrics = std::span(room).first(1U << shape.bits);
  for (std::uint32_t d = 0; d < shape.dimensions; ++d) {
    const float* const coordinates = shape.points.data() + d;
    const Floats sent = GatherIndex(kFloats, coordinates, first_coordinate);
    const Floats received = fused(all(sigma), Load(kFloats, &samples[d][frame]), gain * sent);
    const Floats linear = gain * received * all(1 / (sigma * sigma));
    const Floats quadratic = gain * gain * all(-0.5F / (sigma * sigma));
    for (std::size_t i = 0; i < metrics.size(); ++i) {
      const Floats x = all(coordinates[i * shape.dimensions]);
      metrics[i] = fused(fused(quadratic, x, linear), x, d == 0 ? Zero(kFloats) : metrics[i]);
    }
  }
  for (std::uint32_t bit = 0; bit < shape.bits; ++bit) {
    add_slot(demap(metrics, 1U << (shape.bits - 1 - bit), link.demapper), columns[bit], frame, sums);
  }
}

/// AWGN and Rayleigh.
void transmit_symbols(const LinkPlan& link, const ChannelPoint& point, const GroupStream& noise,
                      const GroupStream& fading, const GroupBits bits, LlrRow* sums) {
  const Constellation& shape = link.constellation;
  const auto symbols = static_cast<std::uint32_t>(link.slot_columns.size() / shape.bits);
  std::array<LlrRow, kChunkRows> samples;
  std::array<WordRow, kChunkRows> gain_words;
  const float sigma = point.sigma;
  LlrRow gains;
  gains.fill(1);
  for (std::uint32_t symbol = 0; symbol < symbols; ++symbol) {
    const std::uint32_t sample = symbol * shape.dimensions;
    if (sample % kChunkRows == 0) noise.normals(sample, samples);
    if (link.channel == Channel::rayleigh && symbol % link.symbols_per_gain == 0) {
      const std::uint32_t gain = symbol / link.symbols_per_gain;
      if (gain % kChunkRows == 0) fading.words(gain, gain_words);
      for (std::uint32_t frame = 0; frame < kGroupFrames; frame += kFloatLanes) {
        Store(Sqrt(exponential_sample(Load(kWords, &gain_words[gain % kChunkRows][frame]))), kFloats, &gains[frame]);
      }
    }
    for (std::uint32_t frame = 0; frame < kGroupFrames; frame += kFloatLanes) {
      transmit_symbol(link, sigma, &link.slot_columns[std::size_t{symbol} * shape.bits], bits,
                      &samples[sample % kChunkRows], Load(kFloats, &gains[frame]), frame, sums);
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

/// Sends the group from `first_frame` on. `codewords` is its slice. Unless the link is direct, `sums` is used.
void transmit(const LinkPlan& link, const ChannelPoint& point, std::uint64_t first_frame,
              const SlicedCodewords& codewords, std::vector<LlrRow>& sums, const LlrSink& sink) {
  const GroupBits bits(codewords, first_frame);
  const GroupStream noise(point, RandomStream::noise, first_frame);
  if (link.direct) return transmit_direct(link, point, noise, bits, sink);

  sums.assign(link.column_kinds.size(), LlrRow{});
  if (link.channel == Channel::bsc || link.channel == Channel::bec) {
    transmit_bits(link, point, noise, bits, sums.data());
  } else {
    transmit_symbols(link, point, noise, GroupStream(point, RandomStream::fading, first_frame), bits, sums.data());
  }
  fill_unsent(link.column_kinds, sums.data());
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

/// The same for decisions that are bytes.
std::uint32_t count_wrong_bytes(std::span<const std::uint64_t> counted, const std::uint8_t* decisions,
                                const std::uint64_t* codewords, int bit) {
  const hn::ScalableTag<std::uint64_t> tag;
  const hn::Rebind<std::uint32_t, decltype(tag)> words;
  const hn::Rebind<std::uint8_t, decltype(tag)> bytes;
  auto counts = Zero(tag);
  std::size_t column = 0;
  for (; column + Lanes(tag) <= counted.size(); column += Lanes(tag)) {
    const auto decided = PromoteTo(tag, PromoteTo(words, LoadU(bytes, decisions + column)));
    counts += And(Xor(decided, ShiftRightSame(LoadU(tag, codewords + column), bit)), LoadU(tag, &counted[column]));
  }
  std::uint64_t count = GetLane(SumOfLanes(tag, counts));
  for (; column < counted.size(); ++column) count += (decisions[column] ^ codewords[column] >> bit) & counted[column];
  return static_cast<std::uint32_t>(count);
}

}  // namespace tercet::ldpc::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tercet::ldpc {
namespace {

using HWY_NAMESPACE::kSlicedFrames;
using HWY_NAMESPACE::SlicedCodewords;

class SimdLink final : public HostLink {
 public:
  SimdLink(const Code& code, const LinkPlan& plan) : code_(code), plan_(plan), n_(plan.column_kinds.size()) {}

  void begin(const ChannelPoint& point, FrameRange frames) override {
    point_ = point;
    frames_ = frames;
    slices_.clear();
    transposed_group_ = UINT64_MAX;
    if (!counted_.empty()) return;
    counted_.resize(plan_.data_columns.back() + 1);
    for (const std::uint32_t column : plan_.data_columns) counted_[column] = 1;
  }

  [[nodiscard]] bool makes_groups() const override { return true; }

  void side_by_side(FrameRange frames, const LlrSink& sink) override {
    TERCET_SIMD_DISPATCH(transmit)(plan_, point_, frames.first, slice_of(frames.first)->codewords, sums_, sink);
  }

  std::span<const float> llrs(FrameRange frames) override {
    const std::uint64_t group = frames.first - frames.first % kGroupFrames;
    if (std::exchange(transposed_group_, group) != group) {
      transposed_.resize(kGroupFrames * n_);
      side_by_side({group, kGroupFrames}, [&](std::uint32_t first_column, std::span<const LlrRow> rows) {
        for (std::size_t first = 0; first < rows.size(); first += kChunkRows) {
          const std::size_t end = std::min<std::size_t>(first + kChunkRows, rows.size());
          for (std::size_t frame = 0; frame < kGroupFrames; ++frame) {
            float* const to = &transposed_[frame * n_ + first_column];
            for (std::size_t i = first; i < end; ++i) to[i] = rows[i][frame];
          }
        }
      });
    }
    return std::span(transposed_).subspan((frames.first - group) * n_, frames.count * n_);
  }

  std::uint32_t count_bit_errors(std::uint64_t frame, const Decisions& decisions) override {
    const std::uint64_t* const sent = slice_of(frame)->codewords.data();
    const auto bit = static_cast<int>(frame % kSlicedFrames);
    if (decisions.masks.empty())
      return TERCET_SIMD_DISPATCH(count_wrong_bytes)(counted_, decisions.bytes.data(), sent, bit);
    return TERCET_SIMD_DISPATCH(count_wrong)(counted_, decisions.masks.data(), static_cast<int>(decisions.lane), sent,
                                             bit);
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
    TERCET_SIMD_DISPATCH(draw_data)(plan_, point_, slice, codewords);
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
  std::vector<float> transposed_;  ///< One group, a frame after another.
  std::uint64_t transposed_group_ = UINT64_MAX;
};

}  // namespace

std::unique_ptr<HostLink> make_simd_link(const Code& code, const LinkPlan& plan) {
  return std::make_unique<SimdLink>(code, plan);
}

}  // namespace tercet::ldpc
#endif
