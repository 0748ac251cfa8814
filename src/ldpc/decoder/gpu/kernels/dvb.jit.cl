// The layered min-sum decoder for one DVB code, in grouped order.
//
// With its parity bits transposed, a DVB code is quasi-cyclic with circulants of 360, but for one missing edge. Thread
// j has row j of each layer. Only the information bits' posteriors are in shared memory. A parity bit joins the same
// row of two layers in turn, so it passes between them in a register, and waits for the next iteration in the row's
// record, beside the compressed messages. The last layers' records take the rest of the shared memory, and the others
// stream through global memory, asked for some layers ahead.
//
// The tables of dvb_plan.cpp are copied to shared memory. They have a Layer for each layer, and then lines of a byte
// for each row: a layer that holds a column twice has those edges first, and takes them in several phases; the
// byte is the row's.
//
// It defines these macros, besides those of slots.h; `tercet ldpc kernel` prints them.
//
//   LDPC_K, LDPC_LAYERS            the information bits, and the groups of 360 rows
//   LDPC_GLOBAL_LAYERS             those whose records are in global memory
//   LDPC_SPAN, LDPC_LEAST_DEGREE   the largest and the least degree of a layer
//   LDPC_PHASED_EDGES              the first so many are taken in phases
//   LDPC_ROW_QUADS                 the 16-byte units that a record takes
//   LDPC_RECORDS_AHEAD             1 or 2: how many layers early a record is fetched into registers
//   LDPC_TABLE_WORDS
#include "ldpc/decoder/gpu/kernels/slots.h"

#if LDPC_PACK == 2
typedef word Posterior;
#else
typedef cell Posterior;
#endif

#define Z 360
#define PARITY_EDGES 2  // They come last: to the parity bit of the row before, and to the row's own.
#define DATA_SPAN (LDPC_SPAN - PARITY_EDGES)
#define LAYER_QUADS (LDPC_ROW_QUADS * Z)
#define GLOBAL_QUADS (LDPC_GLOBAL_LAYERS * LAYER_QUADS)
#define LOADS 15        // Columns that a thread asks for at once.
#define LAYERS_AHEAD 6  // Covers the latency of memory at the pace of the layers.

// Offsets are in bytes.
typedef struct __attribute__((aligned(16))) {
  u32 blocks[DATA_SPAN];
  u32 shifts[DATA_SPAN];
  u32 degree;
  u32 needs_barrier;  // It meets a posterior that another thread may have touched since the last one.
  u32 phases;
  u32 phase_line;  // From the start of the tables.
} Layer;

typedef struct {
  LOCAL const Layer* layers;
  LOCAL uint4* shared_records;
  LOCAL Posterior* posteriors;
  GLOBAL uint4* global_records;
} Memory;

// Records

// The posterior of the row's own parity bit, and then its messages. Zeros stand for messages of 0.
typedef struct {
  word words[4 * LDPC_ROW_QUADS];
} Record;

// Where a row's first quad is. The others follow, Z apart.
DEVICE_FN u32 place_of(u32 layer, u32 row) { return layer * LAYER_QUADS + row; }

DEVICE_FN uint4 fetch_quad(const Memory* memory, u32 place, u32 quad) {
  if (place < GLOBAL_QUADS) return (memory->global_records + place)[quad * Z];
  return memory->shared_records[place - GLOBAL_QUADS + quad * Z];
}

DEVICE_FN void put_quad(const Memory* memory, u32 place, u32 quad, uint4 words) {
  if (place < GLOBAL_QUADS) (memory->global_records + place)[quad * Z] = words;
  if (place >= GLOBAL_QUADS) memory->shared_records[place - GLOBAL_QUADS + quad * Z] = words;
}

DEVICE_FN word parity_posterior(const Memory* memory, u32 layer, u32 row) {
  return fetch_quad(memory, place_of(layer, row), 0).x;
}

DEVICE_FN Record fetch_record(const Memory* memory, u32 place) {
  Record record;
  UNROLL
  for (u32 index = 0; index < LDPC_ROW_QUADS; ++index) {
    const uint4 quad = fetch_quad(memory, place, index);
    record.words[4 * index] = quad.x;
    record.words[4 * index + 1] = quad.y;
    record.words[4 * index + 2] = quad.z;
    record.words[4 * index + 3] = quad.w;
#if TERCET_SM
    if (LDPC_GLOBAL_LAYERS > LAYERS_AHEAD && place < GLOBAL_QUADS - place_of(LAYERS_AHEAD, 0)) {
      asm volatile("prefetch.global.L2 [%0];"
                   :
                   : "l"(memory->global_records + place + place_of(LAYERS_AHEAD, index * Z)));
    }
#endif
  }
  return record;
}

DEVICE_FN uint4 quad_of(const Record* record, u32 index) {
  const word* words = record->words + 4 * index;
  const uint4 quad = {words[0], words[1], words[2], words[3]};
  return quad;
}

// Fixed point keeps a byte for each message, since a posterior that saturates may change any of them. Adding
// WORD_ROUNDER leaves a small integer in the low byte.
#define LOW_BYTES 0x00FF00FFu
#define BYTE_BIAS 0x64806480u  // 1024 + 128 in fp16, whose last place is then 1.

DEVICE_FN word message_of(const Record* record, u32 i) {
  if (LDPC_PRECISION != kPrecisionI8) return expanded_message(record->words + 1, i);
  return difference((record->words[1 + i / 2] >> i % 2 * 8 & LOW_BYTES) ^ BYTE_BIAS, BYTE_BIAS);
}

DEVICE_FN void keep_messages(Record* record, const word* messages) {
  UNROLL
  for (u32 index = 1; index < 4 * LDPC_ROW_QUADS; ++index) record->words[index] = 0;
  if (LDPC_PRECISION != kPrecisionI8) compress_messages(record->words + 1, messages, LDPC_SPAN);
  UNROLL
  for (u32 i = 0; i < LDPC_SPAN && LDPC_PRECISION == kPrecisionI8; ++i) {
    record->words[1 + i / 2] |= (word_fma(messages[i], WORD_ONE, WORD_ROUNDER) & LOW_BYTES) << i % 2 * 8;
  }
}

// Iterating

// Where the posteriors of a row's information bits are.
typedef struct {
  LOCAL Posterior* places[DATA_SPAN];
  u32 degree;
} Edges;

DEVICE_FN Edges edges_of(const Memory* memory, const Layer* layer) {
  Edges edges;
  UNROLL
  for (u32 i = 0; i < DATA_SPAN; ++i) {
    const u32 byte = rotated(sizeof(Posterior) * local_id(), layer->shifts[i], sizeof(Posterior) * Z);
    edges.places[i] = (LOCAL Posterior*)((LOCAL u8*)memory->posteriors + (layer->blocks[i] + byte));
  }
  edges.degree = layer->degree;
  return edges;
}

DEVICE_FN bool has_edge(const Edges* edges, u32 i) {
  return PARITY_EDGES + i < LDPC_LEAST_DEGREE || PARITY_EDGES + i < edges->degree;
}

typedef struct {
  word q[LDPC_SPAN];
  word messages[LDPC_SPAN];
} Row;

DEVICE_FN void read_data(Row* row, const Edges* edges, u32 first, u32 end, const Numbers* numbers) {
  UNROLL
  for (u32 i = 0; i < DATA_SPAN; ++i) {
    if (i < first || i >= end) continue;
    row->q[i] = has_edge(edges, i) ? extrinsic(*edges->places[i], row->messages[i], numbers) : numbers->cap;
  }
}

DEVICE_FN void write_data(Row* row, const Edges* edges, u32 first, u32 end, const Numbers* numbers) {
  UNROLL
  for (u32 i = 0; i < DATA_SPAN; ++i) {
    if (i < first || i >= end) continue;
    const word sum = layered_posterior(row->q[i], &row->messages[i], numbers);
    if (has_edge(edges, i)) *edges->places[i] = (Posterior)sum;
  }
}

// The edges that may share their columns with other rows of the layer. Returns their fold.
DEVICE_FN Fold update_phased(Row* row, const Edges* edges, Fold later, const Numbers* numbers) {
  Fold phased = empty_fold(numbers);
  read_data(row, edges, 0, LDPC_PHASED_EDGES, numbers);
  check_messages(row->q, row->messages, LDPC_PHASED_EDGES, later, &phased, false, numbers);
  write_data(row, edges, 0, LDPC_PHASED_EDGES, numbers);
  return phased;
}

// The whole group calls it. `earlier` is the posterior of the parity bit of the row before, if there is one.
DEVICE_FN void update_layer(const Memory* memory, u32 index, bool has_earlier, Record* record, word* earlier,
                            const Numbers* numbers) {
  const Layer layer = memory->layers[index];
  const Edges edges = edges_of(memory, &layer);
  Row row;
  UNROLL
  for (u32 i = 0; i < LDPC_SPAN; ++i) row.messages[i] = message_of(record, i);
  row.q[DATA_SPAN] = has_earlier ? extrinsic(*earlier, row.messages[DATA_SPAN], numbers) : numbers->cap;
  row.q[DATA_SPAN + 1] = extrinsic(record->words[0], row.messages[DATA_SPAN + 1], numbers);
  if (!TERCET_SM || layer.needs_barrier) group_sync();  // an earlier layer wrote these posteriors

  // A short cut. Wide rows have no registers for it, and other vendors' compilers dislike a barrier in a branch.
  if (TERCET_SM && LDPC_SPAN <= 16 && layer.phases == 1) {
    read_data(&row, &edges, 0, DATA_SPAN, numbers);
    row_messages(row.q, row.messages, LDPC_SPAN, numbers);
    write_data(&row, &edges, 0, DATA_SPAN, numbers);
  } else {
    const u32 own_phase = ((LOCAL const u8*)memory->layers)[layer.phase_line + local_id()];
    // No other row of the layer has the columns of the later edges, so they need not wait for this row's phase.
    read_data(&row, &edges, LDPC_PHASED_EDGES, DATA_SPAN, numbers);
    Fold later = empty_fold(numbers);
    UNROLL
    for (i32 i = LDPC_SPAN - 1; i >= LDPC_PHASED_EDGES; --i) later.signs = signed_least(later.signs, row.q[i]);
    Fold phased = empty_fold(numbers);
    NO_UNROLL
    for (u32 phase = 0;;) {
      if (own_phase == phase) phased = update_phased(&row, &edges, later, numbers);
      if (++phase == layer.phases) break;
      group_sync();  // the next phase reads what this one wrote
    }
    Fold none = empty_fold(numbers);
    check_messages(row.q + LDPC_PHASED_EDGES, row.messages + LDPC_PHASED_EDGES, LDPC_SPAN - LDPC_PHASED_EDGES, phased,
                   &none, false, numbers);
    write_data(&row, &edges, LDPC_PHASED_EDGES, DATA_SPAN, numbers);
  }
  *earlier = layered_posterior(row.q[DATA_SPAN], &row.messages[DATA_SPAN], numbers);
  record->words[0] = layered_posterior(row.q[DATA_SPAN + 1], &row.messages[DATA_SPAN + 1], numbers);
  keep_messages(record, row.messages);
}

// A record's first quad is put back one layer late, when its parity bit has had its second message. The row before
// layer 0's is another thread's, in the last layer; layer 1's barrier orders that quad before its owner fetches it.
DEVICE_FN void iterate(const Memory* memory, const Numbers* numbers) {
  group_sync();  // the loading, or the iteration before, wrote the last layer's records
  u32 place = local_id();
  u32 held_place = place_of(LDPC_LAYERS - 1, max(local_id(), 1u) - 1);
  uint4 held = {0, 0, 0, 0};
  if (place != 0) held = fetch_quad(memory, held_place, 0);
  Record record = fetch_record(memory, place);
  Record second = fetch_record(memory, place + LAYER_QUADS);
  NO_UNROLL
  for (u32 index = 0; index < LDPC_LAYERS; ++index) {
    // Past the last layer it fetches that again.
    const u32 ahead = min(place + LDPC_RECORDS_AHEAD * LAYER_QUADS, place_of(LDPC_LAYERS - 1, local_id()));
    const Record next = fetch_record(memory, ahead);
    word earlier = held.x;
    update_layer(memory, index, place != 0, &record, &earlier, numbers);
    held.x = earlier;
    if (place != 0) put_quad(memory, held_place, 0, held);
    UNROLL
    for (u32 quad = 1; quad < LDPC_ROW_QUADS; ++quad) put_quad(memory, place, quad, quad_of(&record, quad));
    held = quad_of(&record, 0);
    held_place = place;
    place += LAYER_QUADS;
    record = LDPC_RECORDS_AHEAD == 2 ? second : next;
    second = next;
  }
  put_quad(memory, held_place, 0, held);
}

// The parity bits' decisions are read for many layers at once, so that their loads are in flight together.
DEVICE_FN word test_layers(const Memory* memory, u32 first, u32 end, const Numbers* numbers) {
  word earlier = 0;
  if (first != 0) {
    earlier = decided(parity_posterior(memory, first - 1, local_id()), numbers);
  } else if (local_id() != 0) {
    earlier = decided(parity_posterior(memory, LDPC_LAYERS - 1, local_id() - 1), numbers);
  }
  word unsatisfied = 0;
  NO_UNROLL
  for (; first < end; first += LOADS) {
    word decisions = 0;
    UNROLL
    for (u32 i = 0; i < LOADS; ++i) {
      const word posterior = parity_posterior(memory, min(first + i, end - 1), local_id());
      decisions |= (decided(posterior, numbers) & WORD_SIGNS) >> i;
    }
    NO_UNROLL
    for (u32 index = first; index < min(first + LOADS, end); ++index, decisions <<= 1) {
      const Layer layer = memory->layers[index];
      const Edges edges = edges_of(memory, &layer);
      word parity = earlier ^ decisions;
      UNROLL
      for (u32 i = 0; i < DATA_SPAN; ++i) parity ^= has_edge(&edges, i) ? decided(*edges.places[i], numbers) : 0;
      unsatisfied |= parity;
      earlier = decisions;
    }
  }
  return unsatisfied;
}

// Loading and storing. The parity bits are transposed by 8 layers at a time, of which a warp takes 4 rows.

#define SWEEPS 8
DEVICE_FN u32 row_in_sweep(u32 sweep) { return sweep * (Z / SWEEPS) + local_id() / 8; }
DEVICE_FN u32 parity_column(u32 layer, u32 row) { return LDPC_K + row * LDPC_LAYERS + layer; }

// Nothing is read unless some bits are kept.
DEVICE_FN uint4 kept_quad(const Memory* memory, u32 layer, u32 row, u32 index, word kept) {
  uint4 quad = {0, 0, 0, 0};
  if (kept != 0) quad = fetch_quad(memory, place_of(layer, row), index);
  const uint4 masked = {quad.x & kept, quad.y & kept, quad.z & kept, quad.w & kept};
  return masked;
}

// `kept` has the bits of the frame that goes on, if there is one.
DEVICE_FN void load_frames(const Memory* memory, Inputs inputs, word kept, const Numbers* numbers) {
  NO_UNROLL
  for (u32 first = 0; first < LDPC_K / Z; first += LOADS) {
    word values[LOADS];
    UNROLL
    for (u32 i = 0; i < LOADS; ++i) {
      values[i] = load_input(&inputs, min(first + i, (u32)LDPC_K / Z - 1) * Z + local_id(), numbers);
    }
    UNROLL
    for (u32 i = 0; i < LOADS; ++i) {
      LOCAL Posterior* posterior = memory->posteriors + (first + i) * Z + local_id();
      if (first + i < LDPC_K / Z) *posterior = (Posterior)((kept != 0 ? *posterior & kept : 0) | values[i]);
    }
  }
  NO_UNROLL
  for (u32 layer = local_id() % 8; layer < LDPC_LAYERS; layer += 8) {
    uint4 quads[SWEEPS];
    UNROLL
    for (u32 sweep = 0; sweep < SWEEPS; ++sweep) {
      quads[sweep] = kept_quad(memory, layer, row_in_sweep(sweep), 0, kept);
      quads[sweep].x |= load_input(&inputs, parity_column(layer, row_in_sweep(sweep)), numbers);
    }
    UNROLL
    for (u32 sweep = 0; sweep < SWEEPS; ++sweep)
      put_quad(memory, place_of(layer, row_in_sweep(sweep)), 0, quads[sweep]);
  }
  for (u32 layer = 0; layer < LDPC_LAYERS && LDPC_ROW_QUADS > 1; ++layer) {
    UNROLL
    for (u32 quad = 1; quad < LDPC_ROW_QUADS; ++quad) {
      put_quad(memory, place_of(layer, local_id()), quad, kept_quad(memory, layer, local_id(), quad, kept));
    }
  }
}

DEVICE_FN void store_frames(const Memory* memory, Outputs outputs, u32 columns, const Numbers* numbers) {
  for (u32 column = local_id(); column < min(columns, (u32)LDPC_K); column += Z) {
    store_output(&outputs, column, memory->posteriors[column], numbers);
  }
  NO_UNROLL
  for (u32 layer = local_id() % 8; layer < LDPC_LAYERS && columns > LDPC_K; layer += 8) {
    word values[SWEEPS];
    UNROLL
    for (u32 sweep = 0; sweep < SWEEPS; ++sweep) values[sweep] = parity_posterior(memory, layer, row_in_sweep(sweep));
    UNROLL
    for (u32 sweep = 0; sweep < SWEEPS; ++sweep) {
      const u32 column = parity_column(layer, row_in_sweep(sweep));
      if (column < columns) store_output(&outputs, column, values[sweep], numbers);
    }
  }
}

SPECIALISED_KERNEL decode(DECODER_PARAMETERS) {
  Numbers numbers = specialised(given_numbers);
  Slots slots = empty_slots(1, DYNAMIC_SHARED(u32));
  LOCAL u32* shared_tables = DYNAMIC_SHARED(u32) + VOTE_WORDS;
  for (u32 index = local_id(); index < LDPC_TABLE_WORDS; index += Z) shared_tables[index] = tables[index];
  Memory memory;
  memory.layers = (LOCAL const Layer*)shared_tables;
  memory.shared_records = (LOCAL uint4*)(shared_tables + LDPC_TABLE_WORDS);
  memory.posteriors = (LOCAL Posterior*)(memory.shared_records + (LDPC_LAYERS - LDPC_GLOBAL_LAYERS) * LAYER_QUADS);
  memory.global_records = (GLOBAL uint4*)scratch + (u64)group_id() * GLOBAL_QUADS;
#if TERCET_CUDA
  // These stay in registers. With 3 warps to a scheduler, nothing hides the wait for them from constant memory.
  asm volatile("xor.b64 %0, %0, %1;" : "+l"(memory.global_records) : "l"((u64)batch.zero));
  __builtin_assume(__isGlobal(memory.global_records));
  numbers.cap = opaque(numbers.cap, batch.zero);
  numbers.correction = opaque(numbers.correction, batch.zero);
#endif

  while (take_frames(&slots, &batch, ticket)) {
    if (fresh_parts(&slots)) {
      const word kept = LDPC_PACK == 1 ? 0 : word_mask(busy_parts(&slots) & ~fresh_parts(&slots));
      load_frames(&memory, fresh_inputs(&slots, &batch, llrs), kept, &numbers);
    }
    word unsatisfied;
    do {
      do {
        begin_iteration(&numbers, &slots, corrections);
        iterate(&memory, &numbers);
      } while (!test_is_due(&slots, &batch));
      group_sync();  // orders the last layer before the syndrome
      // A few layers nearly always show that a frame has not converged.
      const u32 unprobed = LDPC_LAYERS - 1 - LDPC_LAYERS / 10;
      unsatisfied = test_layers(&memory, unprobed, LDPC_LAYERS, &numbers);
      const bool hopeful = (slots.busy & ~failing_slots(&slots, unsatisfied)) != 0;
      if (hopeful && needs_syndrome(&batch, converged)) unsatisfied |= test_layers(&memory, 0, unprobed, &numbers);
    } while (!end_frames(&slots, &batch, unsatisfied, iterations, converged));
    store_frames(&memory, ended_outputs(&slots, &batch, bits, soft), batch.output_columns, &numbers);
  }
}
