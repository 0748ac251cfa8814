// A word holds one float or, where LDPC_HALVES is 1, the fp16 values of LDPC_PACK (1 or 2) frames. Fixed-point values
// are small integers in either form. Each packed instruction has a twin in plain float arithmetic for other devices.
#ifndef TERCET_LDPC_WORDS_H
#define TERCET_LDPC_WORDS_H

typedef u32 word;

// sm_61 has the instruction, at 1/64 of the rate for floats.
#define HAS_HALF_FMA (TERCET_SM >= 53 && TERCET_SM != 61)

#if TERCET_SM

DEVICE_FN u32 half_bits(float x) {
  u16 bits;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(x));
  return bits;
}

// Reads the low 16 bits.
DEVICE_FN float half_value(u32 bits) {
  float x;
  asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"((u16)bits));
  return x;
}

#else

DEVICE_FN u32 half_bits(float x) {
  u16 bits;
  vstore_half_rte(x, 0, (half*)&bits);
  return bits;
}

DEVICE_FN float half_value(u32 bits) {
  const u16 low = (u16)bits;
  return vload_half(0, (const half*)&low);
}

#endif

DEVICE_FN word halves_of(float low, float high) {
#if TERCET_SM >= 80
  word both;
  asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(both) : "f"(high), "f"(low));
  return both;
#else
  return half_bits(low) | half_bits(high) << 16;
#endif
}

DEVICE_FN word halves_fma(word a, word b, word c) {
#if HAS_HALF_FMA
  word result;
  asm("fma.rn.f16x2 %0, %1, %2, %3;" : "=r"(result) : "r"(a), "r"(b), "r"(c));
  return result;
#else
  return halves_of(fma(half_value(a), half_value(b), half_value(c)),
                   fma(half_value(a >> 16), half_value(b >> 16), half_value(c >> 16)));
#endif
}

// a * b + c in fp16, for values that are kept as floats.
DEVICE_FN float fma_as_half(float a, float b, float c) {
#if HAS_HALF_FMA
  return half_value(halves_fma(halves_of(a, 0.0f), halves_of(b, 0.0f), halves_of(c, 0.0f)));
#else
  return half_value(half_bits(fma(a, b, c)));
#endif
}

#if LDPC_HALVES

#define WORD_SIGNS 0x80008000u
#define WORD_ONE 0x3C003C00u
#define WORD_127 0x57F057F0u
#define WORD_MINUS_128 0xD800D800u
#define WORD_ROUNDER 0x66006600u  // 1536: sums near it have no fraction bits.

DEVICE_FN word word_fma(word a, word b, word c) { return halves_fma(a, b, c); }

#if TERCET_SM >= 80
DEVICE_FN word word_min(word a, word b) {
  word result;
  asm("min.f16x2 %0, %1, %2;" : "=r"(result) : "r"(a), "r"(b));
  return result;
}

DEVICE_FN word word_max(word a, word b) {
  word result;
  asm("max.f16x2 %0, %1, %2;" : "=r"(result) : "r"(a), "r"(b));
  return result;
}

DEVICE_FN word least_magnitude(word a, word b) { return word_min(a & ~WORD_SIGNS, b & ~WORD_SIGNS); }
#else
DEVICE_FN word word_min(word a, word b) {
  return halves_of(fmin(half_value(a), half_value(b)), fmin(half_value(a >> 16), half_value(b >> 16)));
}

DEVICE_FN word word_max(word a, word b) { return word_min(a ^ WORD_SIGNS, b ^ WORD_SIGNS) ^ WORD_SIGNS; }

// Magnitudes are ordered as their bits are.
DEVICE_FN word least_magnitude(word a, word b) {
  return min(a & 0x7FFFu, b & 0x7FFFu) | min(a & 0x7FFF0000u, b & 0x7FFF0000u);
}
#endif

DEVICE_FN word word_of(const float* values) { return halves_of(values[0], values[LDPC_PACK - 1]); }
DEVICE_FN float word_value(word w, u32 part) { return half_value(w >> (16 * part)); }
// Bit i is the sign of part i.
DEVICE_FN u32 word_signs(word w) { return (w >> 15 & 1) | (LDPC_PACK == 2 ? w >> 30 & 2 : 0); }
// All the bits of the parts that `parts` names.
DEVICE_FN word word_mask(u32 parts) { return (parts & 1 ? 0xFFFFu : 0) | (parts & 2 ? 0xFFFF0000u : 0); }

#else

#define WORD_SIGNS 0x80000000u
#define WORD_ONE 0x3F800000u
#define WORD_127 0x42FE0000u
#define WORD_MINUS_128 0xC3000000u
#define WORD_ROUNDER 0x4B400000u  // 1.5 * 2^23

DEVICE_FN word word_fma(word a, word b, word c) {
  return float_bits(fma(float_from_bits(a), float_from_bits(b), float_from_bits(c)));
}
DEVICE_FN word word_min(word a, word b) { return float_bits(fmin(float_from_bits(a), float_from_bits(b))); }
DEVICE_FN word word_max(word a, word b) { return float_bits(fmax(float_from_bits(a), float_from_bits(b))); }
DEVICE_FN word least_magnitude(word a, word b) { return min(a & ~WORD_SIGNS, b & ~WORD_SIGNS); }

DEVICE_FN word word_of(const float* values) { return float_bits(values[0]); }
DEVICE_FN float word_value(word w, u32 part) { return float_from_bits(w); }
DEVICE_FN u32 word_signs(word w) { return w >> 31; }
DEVICE_FN word word_mask(u32 parts) { return 0 - (parts & 1); }

#endif

// The lesser magnitude with the product of the signs: a whole min-sum step.
DEVICE_FN word signed_least(word a, word b) {
#if TERCET_SM >= 86 && LDPC_HALVES
  word result;
  asm("min.xorsign.abs.f16x2 %0, %1, %2;" : "=r"(result) : "r"(a), "r"(b));
  return result;
#elif TERCET_SM >= 86
  float result;
  asm("min.xorsign.abs.f32 %0, %1, %2;" : "=f"(result) : "f"(float_from_bits(a)), "f"(float_from_bits(b)));
  return float_bits(result);
#else
  return least_magnitude(a, b) | ((a ^ b) & WORD_SIGNS);
#endif
}

#endif
