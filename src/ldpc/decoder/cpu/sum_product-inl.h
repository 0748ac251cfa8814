// The sum-product rule on vectors. Compiled once for each target.
//
// An input q is wrong with odds exp(-|q|), and a message is right when an even number of the check's other inputs are
// wrong. Its magnitude is the logarithm of those odds. All terms are positive, so nothing cancels at any magnitude.
#if defined(TERCET_LDPC_CPU_SUM_PRODUCT_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TERCET_LDPC_CPU_SUM_PRODUCT_INL_H
#undef TERCET_LDPC_CPU_SUM_PRODUCT_INL_H
#else
#define TERCET_LDPC_CPU_SUM_PRODUCT_INL_H
#endif

#include "ldpc/decoder/cpu/rows-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tercet::ldpc::HWY_NAMESPACE {

struct OddsEdge {
  Floats input;
  Floats odds;  ///< That the input is wrong, and after combine_odds() that the message is right.
  Floats sign;  ///< Of the message.
};

/// The weights of an even and of an odd number of wrong inputs, among some of a check's.
struct ParityWeights {
  Floats even, odd;

  /// With one more input, which makes `size` of them.
  [[nodiscard]] HWY_INLINE ParityWeights with(Floats odds, std::size_t size) const {
    const ParityWeights more{fused(odd, odds, even), fused(even, odds, odd)};
    // Each input can double the weights, and only their ratio counts.
    if (size % 32 == 0) return {all(1), more.odd / more.even};
    return more;
  }
};

/// Gives each edge the odds of its row's other inputs, from those before it and those after it.
template <class Row>
HWY_NOINLINE void combine_odds(const Row row, std::uint32_t rows, OddsEdge* edges) {
  const std::size_t last = row.degree() - 1;
  for (; rows > 0; --rows, edges += row.degree()) {
    Floats signs = edges[0].input;
    row.template each_edge<1>([&](std::size_t j) TERCET_LAMBDA { signs = Xor(signs, edges[j].input); });
    row.each_edge([&](std::size_t j) TERCET_LAMBDA { edges[j].sign = Xor(signs, edges[j].input); });
    if (last == 0) {
      edges[0].odds = all(0x1p125F);
      continue;
    }

    auto even_after = row.template array<Floats>(0);
    auto odd_after = row.template array<Floats>(1);
    ParityWeights after{all(1), edges[last].odds};
    row.template each_edge<2>([&](std::size_t size) TERCET_LAMBDA {
      const std::size_t j = last + 1 - size;
      even_after[j] = after.even;
      odd_after[j] = after.odd;
      after = after.with(edges[j].odds, size);
    });

    ParityWeights before{all(1), edges[0].odds};
    edges[0].odds = after.even / after.odd;
    row.template each_edge<2>([&](std::size_t size) TERCET_LAMBDA {
      const std::size_t j = size - 1;
      const Floats even = fused(before.odd, odd_after[j], before.even * even_after[j]);
      const Floats odd = fused(before.odd, even_after[j], before.even * odd_after[j]);
      before = before.with(edges[j].odds, size);
      edges[j].odds = even / odd;
    });
    edges[last].odds = before.even / before.odd;
  }
}

/// Edges go through exp and ln a few at a time and in step, which keeps the multipliers busier than one after another.
using Bundle = std::array<Floats, kSumProductBundle>;

template <class Make>
HWY_INLINE Bundle bundle_of(const Make& make) {
  static_assert(kSumProductBundle == 3);
  return {make(0), make(1), make(2)};
}

template <class... Higher>
HWY_INLINE Bundle polynomials(const Bundle& x, float lowest, Higher... higher) {
  if constexpr (sizeof...(higher) == 0) {
    return bundle_of([&](std::size_t /*i*/) TERCET_LAMBDA { return all(lowest); });
  } else {
    const Bundle rest = polynomials(x, higher...);
    return bundle_of([&](std::size_t i) TERCET_LAMBDA { return fused(rest[i], x[i], all(lowest)); });
  }
}

/// exp(-|x|) as exp_negative() has it, to a relative error of 10^-4.  Gives: exactly 1 for x = 0.
HWY_INLINE Bundle rough_exp(const Bundle& x) {
  const std::array<PowerOfTwo, kSumProductBundle> powers{PowerOfTwo(Abs(x[0])), PowerOfTwo(Abs(x[1])),
                                                         PowerOfTwo(Abs(x[2]))};
  const Bundle fractions = bundle_of([&](std::size_t i) TERCET_LAMBDA { return powers[i].fraction(); });
  const Bundle rest = polynomials(fractions, 1.0F, 0.693282961F, 0.24221146F, 0.0550091275F);
  return bundle_of([&](std::size_t i) TERCET_LAMBDA { return powers[i].whole_times(rest[i]); });
}

/// ln x for a positive, normal x, to within 10^-4 and 3 * 10^-6 of itself.
/// Gives: exactly 0 within 16 last places of 1, which is where rounding leaves the odds of an erasure.
HWY_INLINE Bundle rough_log(const Bundle& x) {
  // With x = 2^e (1 + f), x's bits are (127 + e + f) 2^23, and the polynomial is ln(1 + f) - f ln 2 less that bias.
  // Near x = 1 both terms round to the bias, and kLn2 is short enough that they then cancel exactly.
  constexpr float kLn2 = 0x1.62E4p-1F;
  const Bundle f = bundle_of([&](std::size_t i) TERCET_LAMBDA {
    return ConvertTo(kFloats, And(BitCast(kInts, x[i]), Set(kInts, (1 << 23) - 1)));
  });
  const Bundle rest = polynomials(f, -127 * kLn2, 0.304101503F * 0x1p-23F, -0.469804017F * 0x1p-46F,
                                  0.22263115F * 0x1p-69F, -0.056928636F * 0x1p-92F);
  return bundle_of([&](std::size_t i) TERCET_LAMBDA {
    return fused(ConvertTo(kFloats, BitCast(kInts, x[i])), all(kLn2 * 0x1p-23F), rest[i]);
  });
}

/// Takes each run, whose rows are then few and independent, in three passes: into odds, along the rows,
/// and back into LLRs. As one pass a row's chain of operations is too long for the CPU to overlap it with the next
/// row's: 22 cycles an edge against 14, on Zen 3.
template <Schedule kSchedule>
class SumProductKernel {
 public:
  static void update(const SingleFormat& shared_format, std::span<const RowRun> runs,
                     const Cursor<SingleFormat>& cursor) {
    Cursor<SingleFormat> at = cursor;
    const SingleFormat format = shared_format;
    const Floats keep = Load(kFloats, at.keep);
    const bool keeps_all = AllTrue(kInts, BitCast(kInts, keep) == Set(kInts, -1));
    auto* const room = reinterpret_cast<Floats*>(at.room);
    for (const RowRun run : runs) {
      auto* const edges = reinterpret_cast<OddsEdge*>(room + AnyRow::kArrays * run.degree);
      const std::size_t count = std::size_t{run.degree} * run.rows;
      // A run's last bundle may reach into the next run, or into the padding; nothing is sent there.
      if (keeps_all) {
        for (std::size_t j = 0; j < count; j += kSumProductBundle) receive<false>(at, j, keep, edges);
      } else {
        for (std::size_t j = 0; j < count; j += kSumProductBundle) receive<true>(at, j, keep, edges);
      }
      with_row<8>(run.degree, room, [&](auto row) TERCET_LAMBDA { combine_odds(row, run.rows, edges); });
      std::size_t sent = 0;
      for (; sent + kSumProductBundle <= count; sent += kSumProductBundle)
        send(format, at, sent, kSumProductBundle, edges);
      if (sent < count) send(format, at, sent, count - sent, edges);
      at.template advance<kSchedule>(count);
    }
  }

 private:
  template <bool kMasked>
  static HWY_INLINE void receive(const Cursor<SingleFormat>& at, std::size_t first, Floats keep, OddsEdge* edges) {
    const Bundle inputs = bundle_of([&](std::size_t i) TERCET_LAMBDA {
      const Floats message = at.template message<kSchedule>(first + i);
      return edges[first + i].input = at.posterior(first + i) - (kMasked ? And(keep, message) : message);
    });
    const Bundle odds = rough_exp(inputs);
    FixedRow<kSumProductBundle>::each_edge([&](std::size_t i) TERCET_LAMBDA { edges[first + i].odds = odds[i]; });
  }

  static HWY_INLINE void send(const SingleFormat& format, const Cursor<SingleFormat>& at, std::size_t first,
                              std::size_t count, const OddsEdge* edges) {
    const Bundle logarithms = rough_log(bundle_of([&](std::size_t i) TERCET_LAMBDA { return edges[first + i].odds; }));
    const Bundle messages = bundle_of([&](std::size_t i) TERCET_LAMBDA {
      return SingleFormat::negated_where(edges[first + i].sign, least_of(logarithms[i], format.limit()));
    });
    FixedRow<kSumProductBundle>::each_edge([&](std::size_t i) TERCET_LAMBDA {
      if (i < count) at.template send<kSchedule>(format, first + i, edges[first + i].input, messages[i]);
    });
  }
};

}  // namespace tercet::ldpc::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
