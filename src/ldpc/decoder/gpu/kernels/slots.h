// How every specialised kernel takes frames and gives results.
//
// A group stays on its multiprocessor until the batch is done or its budget is spent. Its threads form `lanes`
// interleaved teams, each of which decodes LDPC_PACK frames, one to each part of a word: these are the group's slots,
// at most 32. A slot whose frame has ended takes the batch's next frame at once, while the others go on:
//
//   while (take_frames(...)) {
//     load the fresh_parts();
//     do {
//       do begin_iteration(...) and iterate while (!test_is_due(...));
//     } while (!end_frames(..., the syndrome));
//     store the ended_parts();
//   }
#ifndef TERCET_LDPC_SLOTS_H
#define TERCET_LDPC_SLOTS_H

#include "ldpc/decoder/gpu/kernels/rules.h"

// The outputs may be null. ticket[0] is the batch's next frame, from launch to launch, and ticket[1] is raised to the
// most iterations that a group has run; with no ticket each group fills its slots once. Change only a copy of
// `given_numbers`: under PoCL a group's threads share one.
#define DECODER_PARAMETERS                                                                                            \
  BatchShape batch, Numbers given_numbers, GLOBAL const u32 *RESTRICT corrections, GLOBAL const u32 *RESTRICT tables, \
      GLOBAL word *scratch, GLOBAL u32 *ticket, GLOBAL const float *RESTRICT llrs, GLOBAL u8 *bits,                   \
      GLOBAL float *soft, GLOBAL u32 *iterations, GLOBAL u8 *converged DYNAMIC_SHARED_PARAMETER

#define VOTE_WORDS 4  // The dynamic shared memory starts with these.
#define ALL_PARTS ((1u << LDPC_PACK) - 1)

typedef struct {
  u32 lanes;
  u32 lane;
  u32 frames[LDPC_PACK];
  u32 iterations[LDPC_PACK];
  // These are the same in all threads. In a mask, part p of lane l is bit l * LDPC_PACK + p.
  u32 busy;
  u32 changed;  // The slots just filled, or just ended.
  u32 rounds;   // Iterations since then.
  u32 spent;    // Iterations before that. In shared memory it would cost an addition in every address there.
  u32 vote;
  LOCAL u32* votes;
} Slots;

// A barrier that gives every thread the OR of their values.
DEVICE_FN u32 group_or(Slots* slots, u32 value) {
#if TERCET_SM >= 80
  asm volatile("redux.sync.or.b32 %0, %0, 0xffffffff;" : "+r"(value));
#if LDPC_THREADS <= 32
  group_sync();
  return value;
#endif
  const bool votes = local_id() % 32 == 0;
#else
  const bool votes = true;
#endif
  // Three words take turns. The next one was last read two barriers ago, so it can be cleared now.
  const u32 turn = slots->vote;
  slots->vote = turn == 2 ? 0 : turn + 1;
  if (votes && value != 0) atomic_or32(slots->votes + turn, value);
  if (local_id() == 0) slots->votes[slots->vote] = 0;
  group_sync();  // orders the votes before the reading
  return slots->votes[turn];
}

DEVICE_FN Slots empty_slots(u32 lanes, LOCAL u32* votes) {
  Slots slots;
  slots.lanes = lanes;
  slots.lane = local_id() % lanes;
  UNROLL
  for (u32 part = 0; part < LDPC_PACK; ++part) slots.frames[part] = slots.iterations[part] = 0;
  slots.busy = slots.rounds = slots.spent = slots.vote = 0;
  slots.changed = 0xFFFFFFFFu >> (32 - lanes * LDPC_PACK);
  slots.votes = votes;
  if (local_id() == 0) votes[0] = 0;
  group_sync();  // orders that before the first vote
  return slots;
}

DEVICE_FN u32 own_parts(const Slots* slots, u32 mask) { return mask >> (slots->lane * LDPC_PACK) & ALL_PARTS; }
DEVICE_FN u32 busy_parts(const Slots* slots) { return own_parts(slots, slots->busy); }
DEVICE_FN u32 fresh_parts(const Slots* slots) { return own_parts(slots, slots->changed); }
DEVICE_FN u32 ended_parts(const Slots* slots) { return own_parts(slots, slots->changed); }

// For thread 0: the first of so many frames, which are now the group's as far as they are in the batch.
DEVICE_FN u32 claim_frames(const Slots* slots, const BatchShape* batch, GLOBAL u32* ticket, u32 count) {
  const u32 spent = slots->spent;
  if (!ticket) return spent == 0 ? group_id() * count : batch->frames;
  const u32 first = spent < batch->budget ? atomic_add32(ticket, count) : batch->frames;
  if (first >= batch->frames) atomic_max32(ticket + 1, spent);
  return first;
}

// Fills the slots that have just ended, as far as the batch goes. Returns whether any slot is busy.
// Its barrier orders the storing of old frames before the loading of new ones.
DEVICE_FN bool take_frames(Slots* slots, const BatchShape* batch, GLOBAL u32* ticket) {
  u32 fresh = slots->changed;
  const u32 first = group_or(slots, local_id() == 0 ? claim_frames(slots, batch, ticket, popcount32(fresh)) : 0);
  const u32 left = batch->frames - min(first, batch->frames);
  while (popcount32(fresh) > left) fresh &= fresh - 1;
  UNROLL
  for (u32 part = 0; part < LDPC_PACK; ++part) {
    const u32 slot = 1u << (slots->lane * LDPC_PACK + part);
    if (fresh & slot) {
      slots->frames[part] = first + popcount32(fresh & (slot - 1));
      slots->iterations[part] = 0;
    }
  }
  slots->changed = fresh;
  slots->busy |= fresh;
  return slots->busy != 0;
}

// Gives each of this thread's frames the factor or offset of the iteration that it has come to.
DEVICE_FN void begin_iteration(Numbers* numbers, const Slots* slots, GLOBAL const u32* corrections) {
  if (!CORRECTIONS_VARY) return;
  word now = 0;
  word before = 0;
  UNROLL
  for (u32 part = 0; part < LDPC_PACK; ++part) {
    const u32 done = slots->iterations[part] + slots->rounds;
    now |= corrections[min(done, numbers->last_correction)] & word_mask(1u << part);
    before |= corrections[min(max(done, 1u) - 1, numbers->last_correction)] & word_mask(1u << part);
  }
  numbers->correction = now;
  if (RULE == kRuleNms && PRECISION == kPrecisionF16) {
    numbers->weight = now;
    numbers->minus_weight = before ^ WORD_SIGNS;
  }
}

// Counts an iteration. Without early stop all slots are filled together, and only the last iteration is tested.
DEVICE_FN bool test_is_due(Slots* slots, const BatchShape* batch) {
  return ++slots->rounds == batch->iterations || batch->early_stop;
}

// The slots in which some thread has found a check that fails, as a sign bit of `unsatisfied`. A barrier.
DEVICE_FN u32 failing_slots(Slots* slots, word unsatisfied) {
  return group_or(slots, word_signs(unsatisfied) << (slots->lane * LDPC_PACK));
}

// Ends the frames that have converged or used up their iterations, and returns whether there are any.
// Its barrier orders the reading of the syndrome before the next iteration.
DEVICE_FN bool end_frames(Slots* slots, const BatchShape* batch, word unsatisfied, GLOBAL u32* iterations,
                          GLOBAL u8* converged) {
  const u32 failing = own_parts(slots, failing_slots(slots, unsatisfied));
  u32 ended = 0;
  UNROLL
  for (u32 part = 0; part < LDPC_PACK; ++part) {
    slots->iterations[part] += slots->rounds;
    const bool passes = !(failing >> part & 1);
    if ((busy_parts(slots) >> part & 1) && (passes || slots->iterations[part] == batch->iterations)) {
      ended |= 1u << part;
      if (local_id() < slots->lanes) {
        if (iterations) iterations[slots->frames[part]] = slots->iterations[part];
        if (converged) converged[slots->frames[part]] = passes;
      }
    }
  }
#if LDPC_LANES > 1
  ended = group_or(slots, ended << (slots->lane * LDPC_PACK));
#endif
  slots->spent += slots->rounds;
  slots->rounds = 0;
  slots->changed = ended;
  slots->busy &= ~ended;
  return ended != 0;
}

// Where the LLRs of this thread's frames start.
typedef struct {
  GLOBAL const float* llrs[LDPC_PACK];
  u32 parts;
} Inputs;

DEVICE_FN Inputs fresh_inputs(const Slots* slots, const BatchShape* batch, GLOBAL const float* llrs) {
  Inputs inputs;
  UNROLL
  for (u32 part = 0; part < LDPC_PACK; ++part) inputs.llrs[part] = llrs + (u64)slots->frames[part] * batch->columns;
  inputs.parts = fresh_parts(slots);
  return inputs;
}

// A column's L in the fresh parts, and 0 in the others.
DEVICE_FN word load_input(const Inputs* inputs, u64 column, const Numbers* numbers) {
  float values[LDPC_PACK];
  UNROLL
  for (u32 part = 0; part < LDPC_PACK; ++part) {
    values[part] = LDPC_PACK == 1 || (inputs->parts >> part & 1) ? inputs->llrs[part][column] : 0.0f;
  }
  return input_word(values, numbers);
}

// Where the results of this thread's ended frames go.
typedef struct {
  GLOBAL u8* bits[LDPC_PACK];
  GLOBAL float* soft[LDPC_PACK];
  u32 bit_parts;
  u32 soft_parts;
} Outputs;

DEVICE_FN Outputs ended_outputs(const Slots* slots, const BatchShape* batch, GLOBAL u8* bits, GLOBAL float* soft) {
  Outputs outputs;
  UNROLL
  for (u32 part = 0; part < LDPC_PACK; ++part) {
    const u64 first = (u64)slots->frames[part] * batch->output_stride;
    outputs.bits[part] = bits + first;
    outputs.soft[part] = soft + first;
  }
  outputs.bit_parts = bits ? ended_parts(slots) : 0;
#if !LDPC_SOFT
  outputs.soft_parts = 0;
#else
  outputs.soft_parts = soft ? ended_parts(slots) : 0;
#endif
  return outputs;
}

DEVICE_FN void store_decisions(const Outputs* outputs, u64 column, word decisions) {
  UNROLL
  for (u32 part = 0; part < LDPC_PACK; ++part) {
    if (outputs->bit_parts >> part & 1) outputs->bits[part][column] = word_signs(decisions) >> part & 1;
  }
}

// Needs: column < batch.output_columns.
DEVICE_FN void store_output(const Outputs* outputs, u64 column, word posterior, const Numbers* numbers) {
  store_decisions(outputs, column, decided(posterior, numbers));
  UNROLL
  for (u32 part = 0; part < LDPC_PACK; ++part) {
    if (outputs->soft_parts >> part & 1) {
      outputs->soft[part][column] = output_value(word_value(posterior, part), numbers);
    }
  }
}

// Specialiser (plan.cpp) defines these for every specialised kernel:
//
//   LDPC_RULE, LDPC_IS_MIN_SUM, LDPC_PRECISION, LDPC_ZERO_DECIDES_ONE, LDPC_CORRECTIONS_VARY
//       in place of Numbers' own
//   LDPC_SOFT                   whether posteriors may be asked for
//   LDPC_HALVES, LDPC_PACK      what a word holds (words.h)
//   LDPC_LANES, LDPC_THREADS    of a group
//   LDPC_GROUPS                 that share a multiprocessor

#if TERCET_OPENCL
#define SPECIALISED_KERNEL __attribute__((reqd_work_group_size(LDPC_THREADS, 1, 1))) KERNEL(LDPC_THREADS)
#else
#define SPECIALISED_KERNEL KERNEL_RESIDENT(LDPC_THREADS, LDPC_GROUPS)
#endif

// The word `bytes` past this one. Addresses are kept in bytes, which saves a shift at each use.
DEVICE_FN LOCAL word* at_byte(LOCAL word* first, u32 bytes) { return (LOCAL word*)((LOCAL u8*)first + bytes); }

// (x + shift) mod size. Needs: x, shift < size. Where x + shift < size, the second term wraps round and is huge.
DEVICE_FN u32 rotated(u32 x, u32 shift, u32 size) { return min(x + shift, x + (shift - size)); }

// x, in a way that the compiler cannot see through. It would otherwise work out every address that follows from x
// once, keep them all, and spill them.
// `zero` is BatchShape::zero.
DEVICE_FN u32 opaque(u32 x, u32 zero) {
#if TERCET_SM
  asm volatile("xor.b32 %0, %0, %1;" : "+r"(x) : "r"(zero));
#elif defined(__AMDGCN__)
  __asm__ volatile("" : "+v"(x));
#else
  x += zero;
#endif
  return x;
}

// For each frame just loaded, brings into the L2 cache the one that will be taken about when it ends.
DEVICE_FN void announce_frames(const Slots* slots, const BatchShape* batch, GLOBAL const float* llrs) {
#if TERCET_CUDA && TERCET_SM >= 90
  UNROLL
  for (u32 part = 0; part < LDPC_PACK; ++part) {
    const u32 frame = slots->frames[part] + group_count() * LDPC_LANES * LDPC_PACK;
    // It takes whole units of 16 bytes, which may reach into the frame before.
    const u64 address = (u64)(llrs + (u64)frame * batch->columns) / 16 * 16;
    if (local_id() < LDPC_LANES && (fresh_parts(slots) >> part & 1) && frame < batch->frames && batch->columns >= 4) {
      asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" : : "l"(address), "r"(batch->columns / 4 * 16));
    }
  }
#endif
}

// What a check sees for q on one of a thread's edges, which self-correction then remembers.
DEVICE_FN word check_input(word q, word* memories, u32 edge) {
  if (LDPC_RULE != kRuleScms) return q;
  word* memory = &memories[edge / FLAG_PAIRS];
  const word seen = self_corrected(q, *memory, edge % FLAG_PAIRS);
  *memory = remembering(*memory, seen, edge % FLAG_PAIRS);
  return seen;
}

// Puts the sign bits of `decisions` so many places below the top of each part of `kept`. Needs: depth < 16.
DEVICE_FN word with_decisions(word kept, word decisions, u32 depth) {
  const word mask = WORD_SIGNS >> depth;
  return (kept & ~mask) | (decisions >> depth & mask);
}

// Without early stop the syndrome serves only to report convergence.
DEVICE_FN bool needs_syndrome(const BatchShape* batch, GLOBAL const u8* converged) {
  return batch->early_stop || converged;
}

DEVICE_FN Numbers specialised(Numbers numbers) {
  if (LDPC_RULE != kRuleNms || LDPC_PRECISION != kPrecisionF16) {
    numbers.weight = WORD_ONE;
    numbers.minus_weight = WORD_ONE | WORD_SIGNS;
  }
  return numbers;
}

#endif
