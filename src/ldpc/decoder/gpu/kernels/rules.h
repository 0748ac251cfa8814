// The decoder's arithmetic, as decoder/job.hpp defines it. Every kernel takes it from here, so that they give the
// same bits. Needs: LDPC_SPAN, the most edges that check_messages() takes at once; and LDPC_HALVES for f16.
#ifndef TERCET_LDPC_RULES_H
#define TERCET_LDPC_RULES_H

#include "ldpc/decoder/gpu/kernels/arguments.h"
#include "ldpc/decoder/gpu/kernels/words.h"

// In a specialised kernel these are constants from the start, so that the compiler spends no time on other rules.
#ifdef LDPC_RULE
#define RULE LDPC_RULE
#define IS_MIN_SUM LDPC_IS_MIN_SUM
#define PRECISION LDPC_PRECISION
#define ZERO_DECIDES_ONE LDPC_ZERO_DECIDES_ONE
#define CORRECTIONS_VARY LDPC_CORRECTIONS_VARY
#else
#define RULE numbers->rule
#define IS_MIN_SUM (LDPC_HALVES || numbers->is_min_sum)
#define PRECISION (LDPC_HALVES ? numbers->precision : kPrecisionF32)
#define ZERO_DECIDES_ONE numbers->zero_decides_one
#define CORRECTIONS_VARY (numbers->last_correction != 0)
#endif

DEVICE_FN word difference(word a, word b) { return word_fma(b, WORD_ONE | WORD_SIGNS, a); }

DEVICE_FN word saturated(word x, const Numbers* numbers) {
  return PRECISION == kPrecisionI8 ? word_max(word_min(x, WORD_127), WORD_MINUS_128) : x;
}

// The inputs L for the LLRs of LDPC_PACK frames.
DEVICE_FN word input_word(const float* llrs, const Numbers* numbers) {
  float values[LDPC_PACK];
  UNROLL
  for (u32 part = 0; part < LDPC_PACK; ++part) {
    values[part] = PRECISION == kPrecisionI8 || !IS_MIN_SUM ? llrs[part] * numbers->input_scale : llrs[part];
    if (PRECISION == kPrecisionI8) {
      // Only fixed point has known bits that are larger than other inputs.
      const float limit = isinf(llrs[part]) ? numbers->known : numbers->input_limit;
      values[part] = rint(fmax(fmin(values[part], limit), -limit));
    }
  }
  // In floating point an input has the limit of a message.
  const word input = PRECISION == kPrecisionI8 ? word_of(values) : signed_least(word_of(values), numbers->cap);
  return word_fma(input, WORD_ONE, 0);  // Turns -0 into +0.
}

// A posterior in LLR units: divided by the scale, and correctly rounded, which OpenCL's own division need not be.
DEVICE_FN float output_value(float posterior, const Numbers* numbers) {
  const float estimate = posterior * numbers->inverse_scale;
  return fma(fma(-estimate, numbers->input_scale, posterior), numbers->inverse_scale, estimate);
}

// A word whose sign bits are the decisions.
DEVICE_FN word decided(word posterior, const Numbers* numbers) {
#if TERCET_SM
  return ZERO_DECIDES_ONE ? difference(0, posterior) ^ WORD_SIGNS : posterior;
#else
  // By IEEE 754 no posterior is -0, but on Rusticl some are.
  const word nonzero = (posterior & ~WORD_SIGNS) + ~WORD_SIGNS;  // In the sign bits, by the carry.
  return ZERO_DECIDES_ONE ? posterior | ~nonzero : posterior & nonzero;
#endif
}

// q = P - r
DEVICE_FN word extrinsic(word posterior, word message, const Numbers* numbers) {
  const word q = word_fma(message, numbers->minus_weight, posterior);
  return RULE == kRuleNms ? saturated(q, numbers) : q;
}

// The same for a message of the iteration in hand.
DEVICE_FN word next_extrinsic(word posterior, word message, const Numbers* numbers) {
  Numbers next = *numbers;
  if (CORRECTIONS_VARY) next.minus_weight = numbers->weight ^ WORD_SIGNS;
  return extrinsic(posterior, message, &next);
}

// sum + r, not yet saturated.
DEVICE_FN word with_message(word sum, word message, const Numbers* numbers) {
  return word_fma(message, numbers->weight, sum);
}

// The layered schedule's P = q + r. In fixed point the edge keeps only the part of its message that P took.
DEVICE_FN word layered_posterior(word q, word* message, const Numbers* numbers) {
  const word posterior = saturated(with_message(q, *message, numbers), numbers);
  if (PRECISION == kPrecisionI8) *message = difference(posterior, q);
  return posterior;
}

// Self-correction remembers two bits of what a check saw on an edge: its sign, and whether it was other than 0. In each
// part of a word of memory, edge `place` has them 2 * place below the top. A new frame's memory is 0.
//
// What the check sees for q.
DEVICE_FN word self_corrected(word q, word memory, u32 place) {
  const word flipped = (memory << 2 * place ^ q) & memory << (2 * place + 1);
  return q & ~negative_parts(flipped);
}

DEVICE_FN word remembering(word memory, word seen, u32 place) {
  const word nonzero = (seen & ~WORD_SIGNS) + ~WORD_SIGNS;  // In the sign bits, by the carry.
  const word sign_place = WORD_SIGNS >> 2 * place;
  memory = (memory & ~sign_place) | (seen >> 2 * place & sign_place);
  return (memory & ~(sign_place >> 1)) | (nonzero >> (2 * place + 1) & sign_place >> 1);
}

// A min-sum rule: the message for `least`, which is the least magnitude among a check's other inputs with the product
// of their signs.
DEVICE_FN word min_sum_message(word least, const Numbers* numbers) {
  if (RULE == kRuleOms) {
    return word_fma(signed_least(least, numbers->correction), WORD_ONE | WORD_SIGNS, least);
  }
  if (RULE == kRuleNms && PRECISION == kPrecisionF32) return word_fma(least, numbers->correction, 0);
  if (RULE == kRuleNms && PRECISION == kPrecisionI8) {
    // Ties go to an even sum, and so to an odd product.
    const word odd_rounder = word_fma(WORD_ONE, WORD_ONE, WORD_ROUNDER);
    return difference(word_fma(least, numbers->correction, odd_rounder), odd_rounder);
  }
  return least;
}

// The messages of a min-sum check in floating point can be kept in a few words: the lesser of their two
// magnitudes, its XOR with the greater, and two bits for each edge: its sign, and whether it has the greater. Zeros
// stand for messages of 0.
DEVICE_FN word expanded_message(const word* kept, u32 i) {
  const word flags = kept[2 + i / FLAG_PAIRS] << i % FLAG_PAIRS * 2;
  return (kept[0] ^ (kept[1] & negative_parts(flags << 1))) | (flags & WORD_SIGNS);
}

// Needs: count >= 2, and known at compile time.
DEVICE_FN void compress_messages(word* kept, const word* messages, u32 count) {
  // At most one edge has the greater magnitude.
  const word lesser = least_magnitude(messages[0], messages[1]);
  word differences = 0;
  UNROLL
  for (u32 i = 0; i < LDPC_SPAN; ++i) {
    if (i >= count) continue;
    const u32 depth = i % FLAG_PAIRS * 2;
    const word flags =
        (messages[i] & WORD_SIGNS) >> depth | (other_magnitudes(messages[i], lesser) & WORD_SIGNS >> (depth + 1));
    kept[2 + i / FLAG_PAIRS] = depth == 0 ? flags : kept[2 + i / FLAG_PAIRS] | flags;
    differences |= messages[i] ^ lesser;
  }
  kept[0] = lesser;
  kept[1] = differences & ~WORD_SIGNS;
}

// What some of a check's inputs amount to.
//
// `signs` is their least magnitude with the product of their signs; sum-product keeps up only its sign bit. Except
// under min-sum, odd : even are the odds that an odd number of those signs are wrong. Both are sums of positive terms,
// so nothing cancels however large the LLRs are.
typedef struct {
  word signs;
  float odd;
  float even;
} Fold;

DEVICE_FN Fold empty_fold(const Numbers* numbers) {
  const Fold fold = {IS_MIN_SUM ? numbers->cap : WORD_INFINITY, 0.0f, 1.0f};
  return fold;
}

DEVICE_FN float odds_of_error(word q) { return fast_exp2(-fabs(float_from_bits(q))); }

// Leaves the signs alone. `empty` only saves work: the result is the same.
DEVICE_FN Fold with_odds(Fold fold, float odds, bool empty) {
  const Fold next = {fold.signs, empty ? odds : fma(fold.even, odds, fold.odd),
                     empty ? 1.0f : fma(fold.odd, odds, fold.even)};
  return next;
}

// Not fused, so that an input of 0 on either side, which makes odd == even there, gives a message of exactly 0.
DEVICE_FN Fold joined_odds(Fold a, Fold b) {
  const Fold both = {0, a.odd * b.even + a.even * b.odd, a.even * b.even + a.odd * b.odd};
  return both;
}

DEVICE_FN void sum_product_messages(const word* inputs, word* messages, u32 count, Fold before, Fold* after,
                                    bool whole_row, const Numbers* numbers) {
  float odds[LDPC_SPAN];
  Fold prefixes[LDPC_SPAN];
  word signs = 0;
  UNROLL
  for (u32 i = 0; i < LDPC_SPAN; ++i) {
    if (i >= count) continue;
    odds[i] = odds_of_error(inputs[i]);
    signs ^= inputs[i];
    prefixes[i] = before;
    before = with_odds(before, odds[i], whole_row && i == 0);
  }
  const word signed_cap = numbers->cap | ((before.signs ^ signs ^ after->signs) & WORD_SIGNS);
  after->signs ^= signs;
  UNROLL
  for (i32 i = LDPC_SPAN - 1; i >= 0; --i) {
    if (i >= count) continue;
    const bool last = whole_row && i == count - 1;
    const Fold others = last ? prefixes[i] : whole_row && i == 0 ? *after : joined_odds(prefixes[i], *after);
    // even >= 1, so this is never NaN; where odd has underflowed it is infinite, and the cap applies.
    const float magnitude = fast_log2(others.even) - fast_log2(others.odd);
    messages[i] = signed_least(float_bits(magnitude), signed_cap) ^ (inputs[i] & WORD_SIGNS);
    *after = with_odds(*after, odds[i], last);
  }
}

DEVICE_FN void a_min_star_messages(const word* inputs, word* messages, u32 count, Fold before, Fold* after,
                                   const Numbers* numbers) {
  Fold prefixes[LDPC_SPAN];
  UNROLL
  for (u32 i = 0; i < LDPC_SPAN; ++i) {
    if (i >= count) continue;
    prefixes[i] = before;
    before = with_odds(before, odds_of_error(inputs[i]), false);
    before.signs = signed_least(before.signs, inputs[i]);
  }
  UNROLL
  for (i32 i = LDPC_SPAN - 1; i >= 0; --i) {
    if (i >= count) continue;
    const word least = signed_least(prefixes[i].signs, after->signs);
    const bool is_weakest = (inputs[i] & ~WORD_SIGNS) <= (least & ~WORD_SIGNS);
    const float odds = odds_of_error(inputs[i]);
    const Fold fold = with_odds(joined_odds(prefixes[i], *after), is_weakest ? 0.0f : odds, false);
    const float magnitude = fast_log2(fold.even) - fast_log2(fold.odd);
    messages[i] = signed_least(float_bits(magnitude), numbers->cap | (least & WORD_SIGNS));
    *after = with_odds(*after, odds, false);
    after->signs = signed_least(after->signs, inputs[i]);
  }
}

DEVICE_FN void min_sum_messages(const word* inputs, word* messages, u32 count, Fold before, Fold* after, bool whole_row,
                                const Numbers* numbers) {
  UNROLL
  for (u32 i = 0; i < LDPC_SPAN; ++i) {
    if (i >= count) continue;
    messages[i] = before.signs;
    before.signs = signed_least(before.signs, inputs[i]);
  }
  UNROLL
  for (i32 i = LDPC_SPAN - 1; i >= 0; --i) {
    if (i >= count) continue;
    const word prefix = messages[i];
    const word least = whole_row && i == count - 1 ? prefix
                       : whole_row && i == 0       ? after->signs
                                                   : signed_least(prefix, after->signs);
    messages[i] = min_sum_message(least, numbers);
    after->signs = signed_least(after->signs, inputs[i]);
  }
}

// The messages to `count` neighbouring edges of a check, from their inputs and the folds of the edges before and after
// them. `after` then takes in these edges too. `count` and `whole_row` must be known at compile time.
DEVICE_FN void check_messages(const word* inputs, word* messages, u32 count, Fold before, Fold* after, bool whole_row,
                              const Numbers* numbers) {
  switch (RULE) {
#if !LDPC_HALVES
    case kRuleSpa:
      sum_product_messages(inputs, messages, count, before, after, whole_row, numbers);
      break;
    case kRuleAmin:
      a_min_star_messages(inputs, messages, count, before, after, numbers);
      break;
#endif
    case kRuleMs:
    case kRuleNms:
    case kRuleOms:
    case kRuleScms:
      min_sum_messages(inputs, messages, count, before, after, whole_row, numbers);
      break;
  }
}

STATIC_ASSERT(kRuleCount == 6, check_messages_has_a_case_for_each_rule);

DEVICE_FN void row_messages(const word* inputs, word* messages, u32 degree, const Numbers* numbers) {
  Fold after = empty_fold(numbers);
  check_messages(inputs, messages, degree, empty_fold(numbers), &after, true, numbers);
}

#endif
