// What all the powering kernels share: candidates in 32-bit words, the schedule, the first power, and the filter.
//
// A kernel's step takes x = 2^e to x^2 * 2^doubling / 2^radix_bits (mod q). The host picks the first e and the
// doublings so that the last e is -p: see make_schedule(). Residues are only loosely reduced, to |x| < 2q.
#pragma once

// Least significant first; a negative residue is in two's complement.
typedef struct {
  u32 word[4];
} Words;

// The last steps are unrolled, in blocks of 4 and 16, and find their doublings ready as constants.
#define kUnrolledSteps 20

typedef struct {
  u64 doublings;  // bit i belongs to the step that has i more after it
  u64 start_low;  // 2^(64 + e) for the first e, as a number of 96 bits
  u32 start_high;
  u32 steps;
  u32 rolled_steps;  // leaves 0, 16 or 20
  u32 unused;
  u32 doubling[kUnrolledSteps];
  u32 factor[kUnrolledSteps];       // 2^doubling
  u64 fp64_factor[kUnrolledSteps];  // the bits of the double 2^(65 + doubling)
} Schedule;

typedef struct {
  u32 doubling;
  u32 factor;
  u64 fp64_factor;
} Step;

DEVICE_FN Step step_with(u32 doubling) {
  const Step step = {doubling, doubling + 1, (u64)(1023 + 65 + doubling) << 52};
  return step;
}

// Runs `statement` for each `step` from `first` on.
#define FOR_ROLLED_STEPS(schedule, first, end, statement)                                 \
  NO_UNROLL for (u32 left = (first); left > (end); --left) {                              \
    const Step step = step_with((u32)((schedule)->doublings >> (left - 1)) & 1);          \
    statement;                                                                            \
  }
#define FOR_EACH_STEP(schedule, statement) FOR_ROLLED_STEPS(schedule, (schedule)->steps, 0, statement)

// The same with no loop overhead, which on NVIDIA's GPUs would be a fifth of the instructions.
#if TERCET_SM
#define FOR_UNROLLED_STEPS(schedule, first, end, statement)                                               \
  if ((schedule)->steps - (schedule)->rolled_steps >= (first)) {                                          \
    UNROLL for (int i = (first) - 1; i >= (end); --i) {                                                   \
      const Step step = {(schedule)->doubling[i], (schedule)->factor[i], (schedule)->fp64_factor[i]};     \
      statement;                                                                                          \
    }                                                                                                     \
  }
#define FOR_EACH_STEP_UNROLLED(schedule, statement)                                                       \
  FOR_ROLLED_STEPS(schedule, (schedule)->steps, (schedule)->steps - (schedule)->rolled_steps, statement)  \
  FOR_UNROLLED_STEPS(schedule, kUnrolledSteps, 16, statement)                                             \
  FOR_UNROLLED_STEPS(schedule, 16, 0, statement)
#else
#define FOR_EACH_STEP_UNROLLED FOR_EACH_STEP
#endif

// a * b + c, in one instruction where there is one.
DEVICE_FN u64 mad_wide(u32 a, u32 b, u64 c) {
#if TERCET_SM
  // Left to itself, the compiler regroups sums of products and pays for each with a 64-bit addition.
  u64 sum;
  asm("mad.wide.u32 %0, %1, %2, %3;" : "=l"(sum) : "r"(a), "r"(b), "l"(c));
  return sum;
#else
  return (u64)a * b + c;
#endif
}

// first + index * stride.  Needs: the sum fits in `words` words.
DEVICE_FN Words candidate_at(Words first, Words stride, u32 index, int words) {
  Words q = {{0, 0, 0, 0}};
  u64 sum = 0;
  UNROLL for (int i = 0; i < 4; ++i) {
    if (i >= words) break;
    sum = (u64)index * stride.word[i] + first.word[i] + (sum >> 32);
    q.word[i] = (u32)sum;
  }
  return q;
}

// -1 / q mod 2^32.  Needs: q odd.
DEVICE_FN u32 negative_inverse(u32 q) {
  u32 inverse = (3 * q) ^ 2;  // right in 5 bits, and each round doubles them
  const u32 error = 1 - q * inverse;
  const u32 error_squared = error * error;
  inverse += inverse * error;
  inverse += inverse * error_squared;
  return 0 - inverse - inverse * (error_squared * error_squared);
}

// The schedule's first power 2^e mod q, by two Montgomery steps on 2^(64 + e).
// Needs: words >= 2, q < 2^(32 words - 1).  Gives: at most q if e < 0, and else exactly 2^e.
DEVICE_FN Words first_power(Words q, u32 q_inverse, const Schedule* schedule, int words) {
  Words x = {{(u32)schedule->start_low, (u32)(schedule->start_low >> 32), 0, 0}};
  UNROLL for (int round = 0; round < 2; ++round) {
    const u32 multiple = x.word[0] * q_inverse;
    u64 sum = (u64)multiple * q.word[0] + x.word[0];
    UNROLL for (int i = 1; i < 4; ++i) {
      if (i >= words) break;
      sum = (u64)multiple * q.word[i] + x.word[i] + (sum >> 32);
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

// Whether x + i q = 1 modulo mask + 1 for some i from -2 to 2. Every witness passes, and about five times as many others.
DEVICE_FN bool may_be_witness(u32 x_low, u32 q_inverse, u32 mask) { return (((x_low - 1) * q_inverse + 2) & mask) <= 4; }
