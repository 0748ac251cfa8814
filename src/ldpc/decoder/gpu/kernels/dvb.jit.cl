// The layered min-sum decoder for one DVB code, in grouped order.
//
// With its parity bits transposed, a DVB code is quasi-cyclic with circulants of 360, but for one missing edge. A
// frame's 64800 posteriors fit in shared memory at 16 bits each, and its messages do not: the first layers' take the
// rest of that memory, and the others stream through global memory, asked for some layers ahead. Thread j has row j
// of each layer.
//
// The tables of dvb_plan.cpp are copied to shared memory. They have a Layer for each layer, and then lines of a byte
// for each row: a layer that holds a column twice is taken in several phases, and the byte is the row's.
//
// It defines these macros, besides those of slots.h; `tercet ldpc kernel` prints them.
//
//   LDPC_K, LDPC_LAYERS            the information bits, and the groups of 360 rows
//   LDPC_SHARED_LAYERS             those whose messages are in shared memory
//   LDPC_SPAN, LDPC_LEAST_DEGREE   the largest and the least degree of a layer
//   LDPC_ROW_QUADS                 the 16-byte units that a row's messages take
//   LDPC_TABLE_WORDS
#include "ldpc/decoder/gpu/kernels/slots.h"

#if LDPC_HALVES
typedef u16 cell;
#else
typedef u32 cell;
#endif

#define Z 360
#define CELLS_PER_WORD (4 / sizeof(cell))
#define LAYER_QUADS (LDPC_ROW_QUADS * Z)
#define LOADS 20        // LLRs that a thread asks for at once.
#define LAYERS_AHEAD 6  // Covers the latency of memory at the pace of the layers.

// Offsets are in bytes. The missing edge is the first of layer 0, in row 0.
typedef struct __attribute__((aligned(16))) {
  u32 blocks[LDPC_SPAN];
  u32 shifts[LDPC_SPAN];
  u32 degree_and_phases;  // 16 bits each, the degree below.
  u32 phase_line;         // From the start of the tables.
} Layer;

typedef struct {
  LOCAL const Layer* layers;
  LOCAL uint4* shared_messages;
  LOCAL cell* posteriors;
  GLOBAL uint4* global_messages;
} Memory;

// A row's messages, as they are stored.
typedef struct {
  uint4 quads[LDPC_ROW_QUADS];
} Row;

// Where a column's posterior lives.
DEVICE_FN u32 place_of(u32 column) {
  const u32 parity = column - LDPC_K;
  return column < LDPC_K ? column : LDPC_K + parity % LDPC_LAYERS * Z + parity / LDPC_LAYERS;
}

// Where a row's posteriors are.
typedef struct {
  LOCAL cell* places[LDPC_SPAN];
  u32 degree;
  bool lacks_first;
} Edges;

DEVICE_FN Edges edges_of(const Memory* memory, const Layer* layer, u32 index) {
  Edges edges;
  UNROLL
  for (u32 i = 0; i < LDPC_SPAN; ++i) {
    const u32 byte = rotated(sizeof(cell) * local_id(), layer->shifts[i], sizeof(cell) * Z);
    edges.places[i] = (LOCAL cell*)((LOCAL u8*)memory->posteriors + (layer->blocks[i] + byte));
  }
  edges.degree = layer->degree_and_phases & 0xFFFF;
  edges.lacks_first = (index | local_id()) == 0;
  return edges;
}

DEVICE_FN bool has_edge(const Edges* edges, u32 i) {
  return i == 0 ? !edges->lacks_first : i < LDPC_LEAST_DEGREE || i < edges->degree;
}

DEVICE_FN void fetch_row(Row* row, const Memory* memory, u32 layer) {
  UNROLL
  for (u32 quad = 0; quad < LDPC_ROW_QUADS; ++quad) {
    if (layer < LDPC_SHARED_LAYERS) {
      row->quads[quad] = memory->shared_messages[layer * LAYER_QUADS + quad * Z];
    } else if (layer < LDPC_LAYERS) {
      row->quads[quad] = memory->global_messages[(layer - LDPC_SHARED_LAYERS) * LAYER_QUADS + quad * Z];
    }
#if TERCET_SM
    const u32 later = layer + LAYERS_AHEAD - LDPC_SHARED_LAYERS;
    if (later < LDPC_LAYERS - LDPC_SHARED_LAYERS) {
      asm volatile("prefetch.global.L2 [%0];" : : "l"(memory->global_messages + (later * LAYER_QUADS + quad * Z)));
    }
#endif
  }
}

DEVICE_FN void put_row(const Row* row, const Memory* memory, u32 layer) {
  UNROLL
  for (u32 quad = 0; quad < LDPC_ROW_QUADS; ++quad) {
    if (layer < LDPC_SHARED_LAYERS) {
      memory->shared_messages[layer * LAYER_QUADS + quad * Z] = row->quads[quad];
    } else {
      memory->global_messages[(layer - LDPC_SHARED_LAYERS) * LAYER_QUADS + quad * Z] = row->quads[quad];
    }
  }
}

// Only the low half of a word of halves counts, so a message need not be masked.
DEVICE_FN word message_of(const Row* row, u32 i) {
  const u32 index = i / CELLS_PER_WORD;
  const uint4 quad = row->quads[index / 4];
  const word both = index % 4 == 0 ? quad.x : index % 4 == 1 ? quad.y : index % 4 == 2 ? quad.z : quad.w;
  return both >> (i % CELLS_PER_WORD * 16);
}

DEVICE_FN word stored_word(const word* messages, u32 index) {
  const u32 i = index * CELLS_PER_WORD;
  if (i >= LDPC_SPAN) return 0;
  return CELLS_PER_WORD == 1 || i + 1 == LDPC_SPAN ? messages[i] : (messages[i] & 0xFFFF) | messages[i + 1] << 16;
}

DEVICE_FN void update_row(Row* row, const Edges* edges, const Numbers* numbers) {
  word q[LDPC_SPAN];
  word messages[LDPC_SPAN];
  UNROLL
  for (u32 i = 0; i < LDPC_SPAN; ++i) {
    q[i] = has_edge(edges, i) ? extrinsic(*edges->places[i], message_of(row, i), numbers) : numbers->cap;
  }
  row_messages(q, messages, LDPC_SPAN, numbers);
  UNROLL
  for (u32 i = 0; i < LDPC_SPAN; ++i) {
    const word sum = layered_posterior(q[i], &messages[i], numbers);
    if (has_edge(edges, i)) *edges->places[i] = (cell)sum;
  }
  UNROLL
  for (u32 quad = 0; quad < LDPC_ROW_QUADS; ++quad) {
    const uint4 words = {stored_word(messages, 4 * quad), stored_word(messages, 4 * quad + 1),
                         stored_word(messages, 4 * quad + 2), stored_word(messages, 4 * quad + 3)};
    row->quads[quad] = words;
  }
}

// The first iteration reads no messages, and the last one writes none.
DEVICE_FN void iterate(const Memory* memory, bool first, bool last, const Numbers* numbers) {
  Row next;
  UNROLL
  for (u32 quad = 0; quad < LDPC_ROW_QUADS; ++quad) {
    const uint4 zeros = {0, 0, 0, 0};
    next.quads[quad] = zeros;
  }
  if (!first) fetch_row(&next, memory, 0);
  NO_UNROLL
  for (u32 index = 0; index < LDPC_LAYERS; ++index) {
    const Layer layer = memory->layers[index];
    const u32 own_phase = ((LOCAL const u8*)memory->layers)[layer.phase_line + local_id()];
    const Edges edges = edges_of(memory, &layer, index);
    Row row = next;
    if (!first) fetch_row(&next, memory, index + 1);
    u32 phase = 0;
    NO_UNROLL
    do {
      group_sync();  // the loading, or the phase before, wrote these posteriors
      if (own_phase == phase) update_row(&row, &edges, numbers);
    } while (++phase < layer.degree_and_phases >> 16);
    if (!last) put_row(&row, memory, index);
  }
}

DEVICE_FN word test_layers(const Memory* memory, u32 first, u32 end, const Numbers* numbers) {
  word unsatisfied = 0;
  NO_UNROLL
  for (u32 index = first; index < end; ++index) {
    const Layer layer = memory->layers[index];
    const Edges edges = edges_of(memory, &layer, index);
    word parity = 0;
    UNROLL
    for (u32 i = 0; i < LDPC_SPAN; ++i) parity ^= has_edge(&edges, i) ? decided(*edges.places[i], numbers) : 0;
    unsatisfied |= parity;
  }
  return unsatisfied;
}

DEVICE_FN void load_frame(const Memory* memory, Inputs inputs, const Numbers* numbers) {
  const u32 blocks = LDPC_K / Z + LDPC_LAYERS;
  for (u32 first = 0; first < blocks; first += LOADS) {
    word values[LOADS];
    UNROLL
    for (u32 i = 0; i < LOADS; ++i)
      values[i] = load_input(&inputs, min(first + i, blocks - 1) * Z + local_id(), numbers);
    UNROLL
    for (u32 i = 0; i < LOADS; ++i) {
      if (first + i < blocks) memory->posteriors[place_of((first + i) * Z + local_id())] = (cell)values[i];
    }
  }
}

SPECIALISED_KERNEL decode(DECODER_PARAMETERS) {
  Numbers numbers = specialised(given_numbers);
  Slots slots = empty_slots(1, DYNAMIC_SHARED(u32));
  LOCAL u32* shared_tables = DYNAMIC_SHARED(u32) + VOTE_WORDS;
  for (u32 index = local_id(); index < LDPC_TABLE_WORDS; index += Z) shared_tables[index] = tables[index];
  LOCAL uint4* shared_messages = (LOCAL uint4*)(shared_tables + LDPC_TABLE_WORDS);
  Memory memory;
  memory.layers = (LOCAL const Layer*)shared_tables;
  memory.shared_messages = shared_messages + local_id();
  memory.posteriors = (LOCAL cell*)(shared_messages + LDPC_SHARED_LAYERS * LAYER_QUADS);
  memory.global_messages =
      (GLOBAL uint4*)scratch + (u64)group_id() * ((LDPC_LAYERS - LDPC_SHARED_LAYERS) * LAYER_QUADS) + local_id();

  while (take_frames(&slots, &batch, ticket)) {
    load_frame(&memory, fresh_inputs(&slots, &batch, llrs), &numbers);
    u32 done = 0;
    word unsatisfied;
    do {
      do {
        begin_iteration(&numbers, &slots, corrections);
        iterate(&memory, done == 0, done + 1 == batch.iterations, &numbers);
        ++done;
      } while (!test_is_due(&slots, &batch));
      group_sync();  // orders the last layer before the syndrome
      // A few layers nearly always show that a frame has not converged.
      const u32 probed = LDPC_LAYERS / 8;
      unsatisfied = test_layers(&memory, 0, probed, &numbers);
      const bool hopeful = failing_slots(&slots, unsatisfied) == 0;
      if (hopeful && needs_syndrome(&batch, converged))
        unsatisfied = test_layers(&memory, probed, LDPC_LAYERS, &numbers);
    } while (!end_frames(&slots, &batch, unsatisfied, iterations, converged));
    const Outputs outputs = ended_outputs(&slots, &batch, bits, soft);
    for (u32 column = local_id(); column < batch.output_columns; column += Z) {
      store_output(&outputs, column, memory.posteriors[place_of(column)], &numbers);
    }
  }
}
