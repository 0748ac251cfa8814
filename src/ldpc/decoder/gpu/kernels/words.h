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

#elif defined(__F16C__)  // PoCL's vstore_half_rte() and vload_half() are long, and slow to compile.

DEVICE_FN u32 half_bits(float x) {
  u16 bits;
  __builtin_store_halff(x, (half*)&bits);
  return bits;
}

DEVICE_FN float half_value(u32 bits) {
  const u16 low = (u16)bits;
  return __builtin_load_halff((const half*)&low);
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

#if LDPC_HALVES

typedef u16 cell;  // One part of a word.

#define WORD_SIGNS 0x80008000u
#define WORD_INFINITY 0x7C007C00u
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

// All the bits of the parts whose sign bit is set.
DEVICE_FN word negative_parts(word w) {
#if TERCET_SM
  asm("prmt.b32 %0, %0, 0, 0xBB99;" : "+r"(w));
  return w;
#else
  return (w >> 15 & 0x10001u) * 0xFFFFu;
#endif
}

#else

typedef u32 cell;

#define WORD_SIGNS 0x80000000u
#define WORD_INFINITY 0x7F800000u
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
DEVICE_FN word negative_parts(word w) { return 0 - (w >> 31); }

#endif

// That fit in each part of a word.
#define FLAG_PAIRS (LDPC_HALVES ? 8 : 16)

// All the bits of the parts in which w has another magnitude than this.
DEVICE_FN word other_magnitudes(word w, word magnitude) {
#if TERCET_SM >= 80 && LDPC_HALVES
  asm("{.reg .b32 size; abs.f16x2 size, %0; set.ne.u32.f16x2 %0, size, %1;}" : "+r"(w) : "r"(magnitude));
  return w;
#else
  return negative_parts(((w ^ magnitude) & ~WORD_SIGNS) + ~WORD_SIGNS);
#endif
}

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
