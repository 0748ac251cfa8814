// How the general kernels update a row of any degree, a span of edges at a time.
#ifndef TERCET_LDPC_GENERAL_ROWS_H
#define TERCET_LDPC_GENERAL_ROWS_H

// For a device that is really the CPU. With the loops written out, Mesa's llvmpipe takes minutes to compile them.
#ifdef LDPC_ROLLED
#undef UNROLL
#define UNROLL NO_UNROLL
#endif

#define LDPC_SPAN kSpanEdges
#include "ldpc/decoder/gpu/kernels/arguments.h"
#include "ldpc/decoder/gpu/kernels/general_arguments.h"
#include "ldpc/decoder/gpu/kernels/rules.h"

// PoCL takes several times as long to compile a kernel if these are written out between its barriers.
#if TERCET_OPENCL && (defined(__x86_64__) || defined(__aarch64__))
#define LARGE_FN static __attribute__((noinline))
#else
#define LARGE_FN DEVICE_FN
#endif

// Compiled for one decoder, the kernels also know the most edges that a span has and whether the schedule is flooding,
// and may compress the messages.
#ifdef LDPC_RULE
#define SPAN_SIZE LDPC_SPAN_SIZE
#define IS_FLOODING(lane) LDPC_FLOODING
#define IS_COMPRESSED(size) (LDPC_COMPRESSED && (size) > kTailEdges)
#else
#define SPAN_SIZE kSpanEdges
#define IS_FLOODING(lane) ((lane)->layout->inputs != 0)
#define IS_COMPRESSED(size) 0
#define LDPC_COMPRESSED 0
#endif

typedef struct {
  word words[kVectorWords];
} Vector;

// In memory it is a uint2. Debian 12's Rusticl crashes on copying a struct with an array from or to there. Debian
// 13's may give every element of a local array the last value, if a loop assigns one such struct to each.
STATIC_ASSERT(kVectorWords == 2, a_vector_is_a_uint2);

DEVICE_FN Vector as_vector(uint2 stored) {
  const Vector vector = {{stored.x, stored.y}};
  return vector;
}

DEVICE_FN uint2 as_stored(Vector vector) {
  const uint2 stored = {vector.words[0], vector.words[1]};
  return stored;
}

// A thread's lane of its tile, in one iteration.
typedef struct {
  GLOBAL u8* state;
  u32 line_bytes;
  GLOBAL const uint4* span_columns;
  const GeneralLayout* layout;
  bool is_first;  // Messages count as 0, whatever the memory holds.
  bool is_last;
} Lane;

DEVICE_FN GLOBAL uint2* line_after(const Lane* lane, GLOBAL uint2* first, u32 lines) {
  u64 bytes = (u64)lines * lane->line_bytes;
#if TERCET_SM  // One instruction with the sum. Left to itself, the compiler regroups the terms and takes seven.
  asm("mul.wide.u32 %0, %1, %2;" : "=l"(bytes) : "r"(lines), "r"(lane->line_bytes));
#endif
  return (GLOBAL uint2*)((GLOBAL u8*)first + bytes);
}

DEVICE_FN GLOBAL uint2* line_of(const Lane* lane, u32 line) {
  return line_after(lane, (GLOBAL uint2*)lane->state, line);
}

// Messages are next needed an iteration later, so the cache had better keep posteriors.
DEVICE_FN Vector read_once(GLOBAL const uint2* line) {
#if TERCET_SM
  Vector vector;
  asm volatile("ld.global.cs.v2.u32 {%0, %1}, [%2];" : "=r"(vector.words[0]), "=r"(vector.words[1]) : "l"(line));
  return vector;
#else
  return as_vector(*line);
#endif
}

DEVICE_FN void write_for_later(GLOBAL uint2* line, Vector vector) {
#if TERCET_SM
  asm volatile("st.global.cs.v2.u32 [%0], {%1, %2};" : : "l"(line), "r"(vector.words[0]), "r"(vector.words[1]));
#else
  *line = as_stored(vector);
#endif
}

DEVICE_FN Vector vector_of(word value) {
  Vector vector;
  UNROLL
  for (u32 v = 0; v < kVectorWords; ++v) vector.words[v] = value;
  return vector;
}

DEVICE_FN void read_columns(u32* columns, const Lane* lane, u32 span) {
  UNROLL
  for (u32 i = 0; i < kSpanEdges; i += 4) {
    const uint4 four = (lane->span_columns + span * (kSpanEdges / 4))[i / 4];
    columns[i] = four.x;
    columns[i + 1] = four.y;
    columns[i + 2] = four.z;
    columns[i + 3] = four.w;
  }
}

// Past its last edge the posteriors are infinite, which changes no message.
typedef struct {
  u32 number;
  u32 first_edge;
  u32 edges;
  u32 columns[kSpanEdges];
  Vector posteriors[kSpanEdges];
  Vector messages[kSpanEdges];
  Vector memory;
} Span;

typedef struct {
  Fold words[kVectorWords];
} Folds;

DEVICE_FN Folds empty_folds(const Numbers* numbers) {
  Folds folds;
  UNROLL
  for (u32 v = 0; v < kVectorWords; ++v) folds.words[v] = empty_fold(numbers);
  return folds;
}

// In what follows, `size` is the most edges that the span can have, and must be known at compile time.

#define FOR_EACH_WORD(v, i, size)               \
  UNROLL                                        \
  for (u32 v = 0; v < kVectorWords; ++v) UNROLL \
  for (u32 i = 0; i < kSpanEdges; ++i)          \
    if (i < size)

DEVICE_FN GLOBAL uint2* messages_of(const Span* span, const Lane* lane) {
  return line_of(lane, lane->layout->messages + (LDPC_COMPRESSED ? kCompressedLines * span->number : span->first_edge));
}

// From the first lines of its messages to all of them.
DEVICE_FN void expand_span(Span* span) {
  UNROLL
  for (u32 v = 0; v < kVectorWords; ++v) {
    const word kept[kCompressedLines] = {span->messages[0].words[v], span->messages[1].words[v],
                                         span->messages[2].words[v]};
    UNROLL
    for (u32 i = 0; i < kSpanEdges; ++i) span->messages[i].words[v] = expanded_message(kept, i);
  }
}

// Span number `index` of its row, which is the edges from `start` to `end`, or the first `size` of them.
DEVICE_FN void read_span(Span* span, const Lane* lane, Row row, u32 index, u32 start, u32 end, u32 size,
                         const Numbers* numbers) {
  span->number = row.first_span + index;
  span->first_edge = row.first_edge + start;
  span->edges = min(end - start, size);
  read_columns(span->columns, lane, span->number);
  GLOBAL uint2* messages = messages_of(span, lane);
  const u32 sent = lane->is_first ? 0 : IS_COMPRESSED(size) ? kCompressedLines : span->edges;
  UNROLL
  for (u32 i = 0; i < kSpanEdges; ++i) {
    span->messages[i] = vector_of(0);
    if (i < size && i < sent) span->messages[i] = read_once(line_after(lane, messages, i));
  }
  span->memory = vector_of(0);
  if (RULE == kRuleScms && !lane->is_first)
    span->memory = as_vector(*line_of(lane, lane->layout->memories + span->number));
  GLOBAL uint2* posteriors = line_of(lane, lane->is_first ? lane->layout->inputs : 0);
  UNROLL
  for (u32 i = 0; i < kSpanEdges; ++i) {
    span->posteriors[i] = vector_of(WORD_INFINITY);
    if (i < size && i < span->edges) span->posteriors[i] = as_vector(*line_after(lane, posteriors, span->columns[i]));
  }
  if (IS_COMPRESSED(size)) expand_span(span);
}

// Each edge's q, and what the check takes in. Here and below, what only some decoders do is kept together for the whole
// vector: the compiler jumps over a long block, but runs through a short one.
typedef struct {
  word q[kVectorWords][kSpanEdges];
  word seen[kVectorWords][kSpanEdges];
  Vector memory;  // Of that.
} SpanInputs;

DEVICE_FN void span_inputs(SpanInputs* inputs, const Span* span, u32 size, const Numbers* numbers) {
  FOR_EACH_WORD(v, i, size) {
    inputs->seen[v][i] = inputs->q[v][i] = extrinsic(span->posteriors[i].words[v], span->messages[i].words[v], numbers);
  }
  inputs->memory = vector_of(0);
  if (RULE != kRuleScms) return;
  FOR_EACH_WORD(v, i, size) {
    inputs->seen[v][i] = self_corrected(inputs->q[v][i], span->memory.words[v], i);
    inputs->memory.words[v] = remembering(inputs->memory.words[v], inputs->seen[v][i], i);
  }
}

// The odds can double with each edge. Only their ratio counts.
DEVICE_FN Folds rescaled(Folds folds) {
  UNROLL
  for (u32 v = 0; v < kVectorWords; ++v) {
    const float scale = folds.words[v].even > 0x1p40f ? 0x1p-40f : 1.0f;
    folds.words[v].odd *= scale;
    folds.words[v].even *= scale;
  }
  return folds;
}

LARGE_FN Folds with_span(Folds folds, const Span* span, const Numbers* numbers) {
  SpanInputs inputs;
  span_inputs(&inputs, span, SPAN_SIZE, numbers);
  FOR_EACH_WORD(v, i, SPAN_SIZE) folds.words[v].signs = signed_least(folds.words[v].signs, inputs.seen[v][i]);
  if (!IS_MIN_SUM) {
    FOR_EACH_WORD(v, i, SPAN_SIZE) folds.words[v] = with_odds(folds.words[v], odds_of_error(inputs.seen[v][i]), false);
  }
  return rescaled(folds);
}

// Gives the span its new values. `after` then takes it in.
DEVICE_FN void update_span(Span* span, u32 size, Folds before, Folds* after, bool flooding, const Numbers* numbers) {
  SpanInputs inputs;
  span_inputs(&inputs, span, size, numbers);
  span->memory = inputs.memory;
  word messages[kVectorWords][kSpanEdges];
  UNROLL
  for (u32 v = 0; v < kVectorWords; ++v) {
    check_messages(inputs.seen[v], messages[v], size, before.words[v], &after->words[v], false, numbers);
  }
  FOR_EACH_WORD(v, i, size) {
    word kept = messages[v][i];
    span->posteriors[i].words[v] = layered_posterior(inputs.q[v][i], &kept, numbers);
    span->messages[i].words[v] = LDPC_HALVES && flooding ? messages[v][i] : kept;
  }
}

// Only the first `posteriors` edges write theirs.
DEVICE_FN void write_span(const Span* span, const Lane* lane, u32 size, u32 posteriors, const Numbers* numbers) {
  word kept[kVectorWords][kSpanEdges];
  FOR_EACH_WORD(v, i, size) kept[v][i] = span->messages[i].words[v];
  UNROLL
  for (u32 v = 0; v < kVectorWords && IS_COMPRESSED(size); ++v) {
    word compressed[kCompressedLines];
    compress_messages(compressed, kept[v], size);
    UNROLL
    for (u32 i = 0; i < kCompressedLines; ++i) kept[v][i] = compressed[i];
  }
  GLOBAL uint2* messages = messages_of(span, lane);
  const u32 needed = !IS_FLOODING(lane) && lane->is_last ? 0 : IS_COMPRESSED(size) ? kCompressedLines : span->edges;
  UNROLL
  for (u32 i = 0; i < kSpanEdges; ++i) {
    if (i >= size) continue;
    const Vector line = {{kept[0][i], kept[1][i]}};
    if (i < posteriors) *line_of(lane, span->columns[i]) = as_stored(span->posteriors[i]);
    if (i < needed) write_for_later(line_after(lane, messages, i), line);
  }
  if (RULE == kRuleScms) *line_of(lane, lane->layout->memories + span->number) = as_stored(span->memory);
}

// Needs: the row has spans before and after span `index`.
DEVICE_FN u32 fold_line(const Lane* lane, Row row, u32 index) {
  return lane->layout->folds + kFoldLines * (row.first_fold + index - 1);
}

DEVICE_FN void put_folds(const Lane* lane, u32 line, Folds folds, const Numbers* numbers) {
  Vector signs, odd, even;
  UNROLL
  for (u32 v = 0; v < kVectorWords; ++v) {
    signs.words[v] = folds.words[v].signs;
    odd.words[v] = float_bits(folds.words[v].odd);
    even.words[v] = float_bits(folds.words[v].even);
  }
  *line_of(lane, line) = as_stored(signs);
  if (IS_MIN_SUM) return;
  *line_of(lane, line + 1) = as_stored(odd);
  *line_of(lane, line + 2) = as_stored(even);
}

DEVICE_FN Folds fetch_folds(const Lane* lane, u32 line, const Numbers* numbers) {
  Folds folds = empty_folds(numbers);
  const Vector signs = as_vector(*line_of(lane, line));
  UNROLL
  for (u32 v = 0; v < kVectorWords; ++v) folds.words[v].signs = signs.words[v];
  if (IS_MIN_SUM) return folds;
  const Vector odd = as_vector(*line_of(lane, line + 1));
  const Vector even = as_vector(*line_of(lane, line + 2));
  UNROLL
  for (u32 v = 0; v < kVectorWords; ++v) {
    folds.words[v].odd = float_from_bits(odd.words[v]);
    folds.words[v].even = float_from_bits(even.words[v]);
  }
  return folds;
}

// Goes through the row's first `edges` edges. Leaves their last span in `span`, and returns the fold of those before.
LARGE_FN Folds read_forwards(Span* span, const Lane* lane, Row row, u32 edges, const Numbers* numbers) {
  Folds before = empty_folds(numbers);
  NO_UNROLL
  for (u32 index = 0;; ++index) {
    read_span(span, lane, row, index, index * kSpanEdges, edges, SPAN_SIZE, numbers);
    if (SPAN_SIZE < kSpanEdges || (index + 1) * kSpanEdges >= edges) return before;
    if (index != 0) put_folds(lane, fold_line(lane, row, index), before, numbers);
    before = with_span(before, span, numbers);
  }
}

// Updates them, from where read_forwards() has left off. `after` is the fold of the row's other edges.
LARGE_FN void update_backwards(Span* span, const Lane* lane, Row row, u32 edges, Folds before, Folds after,
                               const Numbers* numbers) {
  const bool flooding = IS_FLOODING(lane);
  NO_UNROLL
  for (u32 index = (edges - 1) / kSpanEdges;;) {
    update_span(span, SPAN_SIZE, before, &after, flooding, numbers);
    write_span(span, lane, SPAN_SIZE, flooding ? 0 : span->edges, numbers);
    if (SPAN_SIZE < kSpanEdges || index-- == 0) return;
    after = rescaled(after);
    read_span(span, lane, row, index, index * kSpanEdges, edges, SPAN_SIZE, numbers);
    before = index == 0 ? empty_folds(numbers) : fetch_folds(lane, fold_line(lane, row, index), numbers);
  }
}

DEVICE_FN void update_row(const Lane* lane, Row row, const Numbers* numbers) {
  Span span;
  const Folds before = read_forwards(&span, lane, row, row.degree_and_flags, numbers);
  update_backwards(&span, lane, row, row.degree_and_flags, before, empty_folds(numbers), numbers);
}

// All that the next row of a chain waits for. The rule is chosen once, so that the words' work can overlap.
LARGE_FN Vector last_posterior(const Span* given, Folds before, const Numbers* numbers) {
  Vector posterior = vector_of(0);
  UNROLL
  for (u32 rule = 0; rule < kRuleCount; ++rule) {
    if (rule != RULE) continue;
    Numbers known = *numbers;
    known.rule = rule;
    Span tail = *given;
    Folds after = empty_folds(&known);
    update_span(&tail, kTailEdges, before, &after, false, &known);
    posterior = tail.posteriors[kTailEdges - 1];
  }
  return posterior;
}

// A chain is a run of rows that share only the column by which each leads the next, as in the staircase of a DVB code.
// The whole group takes it, a row to a thread (a row of degree 0 for those that have none). All but last_posterior() is
// done side by side, so the chain waits for memory once. `carry` is this lane's place in shared memory.
DEVICE_FN void update_chain(const Lane* lane, Row row, u32 own_turn, u32 turns, LOCAL uint2* carry,
                            const Numbers* numbers) {
  const u32 degree = row.degree_and_flags & kRowDegreeMask;
  const bool has_tail = degree >= kTailEdges;
  const u32 body = has_tail ? degree - kTailEdges : degree;
  Span span;
  Span tail;
  Folds before = empty_folds(numbers);
  Folds before_tail = before;
  Folds after = before;
  if (has_tail) read_span(&tail, lane, row, (body + kSpanEdges - 1) / kSpanEdges, body, degree, kTailEdges, numbers);
  if (body != 0) {
    before = read_forwards(&span, lane, row, body, numbers);
    before_tail = with_span(before, &span, numbers);
  }
  for (u32 turn = 0; turn < turns; ++turn) {
    if (turn == own_turn && has_tail) {
      if (row.degree_and_flags & kRowFollows) tail.posteriors[0] = as_vector(*carry);
      *carry = as_stored(last_posterior(&tail, before_tail, numbers));
    }
    group_sync();  // the next turn reads the carry
  }
  if (has_tail) {
    update_span(&tail, kTailEdges, before_tail, &after, false, numbers);
    write_span(&tail, lane, kTailEdges, row.degree_and_flags & kRowLeads ? 1 : 2, numbers);
  }
  if (body != 0) update_backwards(&span, lane, row, body, before, after, numbers);
}

#endif
