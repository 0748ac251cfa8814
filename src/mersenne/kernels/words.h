// What all the powering kernels share: candidates in 32-bit words, the schedule, the first power, and the filter.
//
// A kernel's step takes x = 2^e to x^2 * 2^doubling / 2^radix_bits (mod q). The host picks the first e and the
// doublings so that the last e is -p: see make_schedule(). Residues are only loosely reduced, to |x| < 2q.
#pragma once

// Least significant first; a negative residue is in two's complement.
typedef struct {
  u32 word[4];
} Words;

// Whether a step doubles, in each form that a kernel needs. Those named for a floating type are its bits.
typedef struct {
  u32 doubling;
  u32 factor;  // 2^doubling
  u32 fp32_factor;
  u64 fp64_factor;
  u64 fp64_quarter;  // factor / 4
  u64 fp64_rescale;  // factor * 2^65
} Step;

DEVICE_FN Step step_with(u32 doubling) {
  const u64 exponent = 1023 + doubling;
  const Step step = {doubling,       doubling + 1,         (127 + doubling) << 23,
                     exponent << 52, (exponent - 2) << 52, (exponent + 65) << 52};
  return step;
}

// The last steps are unrolled, in blocks of 4 and 16, and find their doublings ready as constants.
enum { kUnrolledSteps = 20 };

typedef struct {
  u64 doublings;  // bit i belongs to the step that has i more after it
  u64 start_low;  // 2^(64 + e) for the first e, as a number of 96 bits
  u32 start_high;
  u32 start_bit;  // 64 + e
  u32 steps;
  u32 rolled_steps;               // leaves 0, 16 or 20
  u32 bias;                       // 2^31, which as a constant would cost an instruction of its own
  u32 target;                     // 2^-p mod q for a divisor q: 1, or -1 for a Wagstaff number
  Step unrolled[kUnrolledSteps];  // the last step first
} Schedule;

// Runs `statement` for each `step` from `first` on.
#define FOR_ROLLED_STEPS(schedule, first, end, statement)                        \
  NO_UNROLL                                                                      \
  for (u32 left = (first); left > (end); --left) {                               \
    const Step step = step_with((u32)((schedule)->doublings >> (left - 1)) & 1); \
    statement;                                                                   \
  }
#define FOR_EACH_STEP(schedule, statement) FOR_ROLLED_STEPS(schedule, (schedule)->steps, 0, statement)

// The same with no loop overhead, which is 12% faster on an H200.
#if TERCET_SM
#define FOR_UNROLLED_STEPS(schedule, first, end, statement)      \
  if ((schedule)->steps - (schedule)->rolled_steps >= (first)) { \
    UNROLL                                                       \
    for (int i = (first) - 1; i >= (end); --i) {                 \
      const Step step = (schedule)->unrolled[i];                 \
      statement;                                                 \
    }                                                            \
  }
#define FOR_EACH_STEP_UNROLLED(schedule, statement)                                                      \
  FOR_ROLLED_STEPS(schedule, (schedule)->steps, (schedule)->steps - (schedule)->rolled_steps, statement) \
  FOR_UNROLLED_STEPS(schedule, kUnrolledSteps, 16, statement)                                            \
  FOR_UNROLLED_STEPS(schedule, 16, 0, statement)
#else
#define FOR_EACH_STEP_UNROLLED FOR_EACH_STEP
#endif

DEVICE_FN u64 join_words(u32 low, u32 high) { return (u64)high << 32 | low; }

// Where a and b come from shifts, CUDA 13 makes the plain product three instructions.
DEVICE_FN u64 mul_wide(u32 a, u32 b) {
#if TERCET_SM
  u64 product;
  asm("mul.wide.u32 %0, %1, %2;" : "=l"(product) : "r"(a), "r"(b));
  return product;
#else
  return (u64)a * b;
#endif
}

// a * b + c. Written as a carry chain it is one instruction; as a sum, or as mad.wide, CUDA 13 makes it three.
DEVICE_FN u64 mad_wide(u32 a, u32 b, u64 c) {
#if TERCET_SM
  u64 sum;
  asm("{ .reg .u32 low, high; mov.b64 {low, high}, %3;"
      "mad.lo.cc.u32 low, %1, %2, low; madc.hi.u32 high, %1, %2, high; mov.b64 %0, {low, high}; }"
      : "=l"(sum)
      : "r"(a), "r"(b), "l"(c));
  return sum;
#else
  return (u64)a * b + c;
#endif
}

// a * b + c, adding the carry out of 64 bits to *carries.
DEVICE_FN u64 mad_wide_carry(u32 a, u32 b, u64 c, u32* carries) {
#if TERCET_SM
  u64 sum;
  asm("{ .reg .u32 low, high; mov.b64 {low, high}, %4;"
      "mad.lo.cc.u32 low, %2, %3, low; madc.hi.cc.u32 high, %2, %3, high; addc.u32 %1, %1, 0;"
      "mov.b64 %0, {low, high}; }"
      : "=l"(sum), "+r"(*carries)
      : "r"(a), "r"(b), "l"(c));
#else
  const u64 sum = (u64)a * b + c;
  *carries += sum < c ? 1 : 0;
#endif
  return sum;
}

// a * b + c mod 2^32. The compiler cannot regroup this form, which it otherwise does at the cost of instructions.
DEVICE_FN u32 mad_low(u32 a, u32 b, u32 c) {
#if TERCET_SM
  u32 sum;
  asm("mad.lo.u32 %0, %1, %2, %3;" : "=r"(sum) : "r"(a), "r"(b), "r"(c));
  return sum;
#else
  return a * b + c;
#endif
}

// first + index * stride.  Needs: the sum fits in `words` words.
DEVICE_FN Words candidate_at(Words first, Words stride, u32 index, int words) {
  const u64 low = mad_wide(index, stride.word[0], first.word[0]);
  u32 top = first.word[3];
  u64 middle = join_words(first.word[1], first.word[2]);
  if (words < 4) {
    middle = mad_wide(index, stride.word[1], middle + join_words((u32)(low >> 32), index * stride.word[2]));
  } else {
    const u64 second = mad_wide(index, stride.word[1], (low >> 32) + first.word[1]);
    const u64 third = mad_wide(index, stride.word[2], join_words(first.word[2], top) + (second >> 32));
    middle = join_words((u32)second, (u32)third);
    top = (u32)(third >> 32);
  }
  const Words q = {{(u32)low, (u32)middle, words > 2 ? (u32)(middle >> 32) : 0, words > 3 ? top : 0}};
  return q;
}

// -1 / q mod 2^32.  Needs: q odd.
DEVICE_FN u32 negative_inverse(u32 q) {
  u32 inverse = (3 * q) ^ 28;  // right in 5 bits, and each round doubles them
  UNROLL
  for (int round = 0; round < 3; ++round) inverse = mad_low(inverse, mad_low(inverse, q, 2), 0);
  return inverse;
}

// The schedule's first power 2^e mod q, by two Montgomery steps on 2^(64 + e).
// Needs: words >= 2, q < 2^(32 words - 1).  Gives: at most q if e < 0, and else exactly 2^e.
DEVICE_FN Words first_power(Words q, u32 q_inverse, const Schedule* schedule, int words) {
  Words x = {{(u32)schedule->start_low, (u32)(schedule->start_low >> 32), 0, 0}};
  UNROLL
  for (int round = 0; round < 2; ++round) {
    const u32 multiple = x.word[0] * q_inverse;
    u64 sum = mad_wide(multiple, q.word[0], x.word[0]);
    UNROLL
    for (int i = 1; i < 4; ++i) {
      if (i >= words) break;
      sum = mad_wide(multiple, q.word[i], x.word[i] + (sum >> 32));
      x.word[i - 1] = (u32)sum;
    }
    x.word[words - 1] = (u32)(sum >> 32);
  }
  x.word[0] |= schedule->start_high;
  return x;
}

// Bits `first` and up of a number, as many as fit.
DEVICE_FN u32 bits_from(Words x, int first) {
  const int index = first / 32;
  const u64 above = index < 3 ? x.word[index + 1] : 0;
  return (u32)((above << 32 | x.word[index]) >> (first % 32));
}

// Sets the bits of value * 2^first in x.
DEVICE_FN void put_bits(Words* x, int first, u32 value) {
  const int index = first / 32;
  const u64 shifted = (u64)value << (first % 32);
  x->word[index] |= (u32)shifted;
  if (index < 3) x->word[index + 1] |= (u32)(shifted >> 32);
}

// Whether x + i q = target modulo mask + 1 for some i from -2 to 2. Every witness passes, and about five times as many
// others.
DEVICE_FN bool may_be_witness(u32 x_low, u32 q_inverse, u32 mask, u32 target) {
  return (((x_low - target) * q_inverse + 2) & mask) <= 4;
}
