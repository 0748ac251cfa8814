// The layered min-sum decoder for one DVB code, in grouped order.
//
// With its parity bits transposed, a DVB code is quasi-cyclic with circulants of 360, but for one missing edge. A
// frame's 64800 posteriors fit in shared memory at 16 bits each, and its messages do not: the first layers' take the
// rest of that memory, and the others stream through global memory, asked for some layers ahead. Thread j has row j
// of each layer. dvb_plan.cpp makes the tables:
//
//   kEdgeBlock, kEdgeShift   LDPC_SPAN for each layer, in cells; the missing edge is the first of layer 0, in row 0
//   kDegree
//   kPhases                  a layer that holds a column twice is taken in several phases; `tables` has each row's
#include "ldpc/decoder/gpu/kernels/slots.h"

#if LDPC_HALVES
typedef u16 cell;
#else
typedef u32 cell;
#endif

#define Z 360
#define LINE 368  // Cells from one edge's messages to the next one's: whole 32-byte sectors.
#define LAYER_CELLS (LDPC_SPAN * LINE)
#define LOADS 20        // LLRs that a thread asks for at once.
#define LAYERS_AHEAD 6  // Covers the latency of memory at the pace of the layers.

typedef struct {
  LOCAL cell* posteriors;
  LOCAL cell* shared_messages;
  GLOBAL cell* global_messages;
  GLOBAL const u32* phases;
} Memory;

typedef struct {
  word messages[LDPC_SPAN];
  u32 phase;
} Row;

// Where a column's posterior lives.
DEVICE_FN u32 place_of(u32 column) {
  const u32 parity = column - LDPC_K;
  return column < LDPC_K ? column : LDPC_K + parity % LDPC_LAYERS * Z + parity / LDPC_LAYERS;
}

DEVICE_FN bool has_edge(u32 layer, u32 i) {
  if (i == 0) return (layer | local_id()) != 0;
  return i < LDPC_LEAST_DEGREE || i < kDegree[layer];
}

DEVICE_FN LOCAL cell* posterior(const Memory* memory, u32 layer, u32 i) {
  const u32 byte = rotated(sizeof(cell) * local_id(), kEdgeShift[layer * LDPC_SPAN + i], sizeof(cell) * Z);
  return (LOCAL cell*)((LOCAL u8*)memory->posteriors + kEdgeBlock[layer * LDPC_SPAN + i] + byte);
}

DEVICE_FN Row fetch_row(const Memory* memory, u32 layer, bool fresh) {
  Row row = {{0}, 0};
  if (layer == LDPC_LAYERS) return row;
  if (kPhases[layer] > 1) row.phase = memory->phases[layer * Z + local_id()];
  if (fresh) return row;
  if (layer < LDPC_SHARED_LAYERS) {
    LOCAL const cell* from = memory->shared_messages + layer * LAYER_CELLS + local_id();
    UNROLL
    for (u32 i = 0; i < LDPC_SPAN; ++i) row.messages[i] = from[i * LINE];
  } else {
    GLOBAL const cell* from = memory->global_messages + (layer - LDPC_SHARED_LAYERS) * LAYER_CELLS + local_id();
    UNROLL
    for (u32 i = 0; i < LDPC_SPAN; ++i) row.messages[i] = from[i * LINE];
  }
  return row;
}

DEVICE_FN void put_row(const Memory* memory, u32 layer, const Row* row) {
  if (layer < LDPC_SHARED_LAYERS) {
    LOCAL cell* to = memory->shared_messages + layer * LAYER_CELLS + local_id();
    UNROLL
    for (u32 i = 0; i < LDPC_SPAN; ++i) to[i * LINE] = (cell)row->messages[i];
  } else {
    GLOBAL cell* to = memory->global_messages + (layer - LDPC_SHARED_LAYERS) * LAYER_CELLS + local_id();
    UNROLL
    for (u32 i = 0; i < LDPC_SPAN; ++i) to[i * LINE] = (cell)row->messages[i];
  }
}

// Brings a layer's messages into the L2 cache.
DEVICE_FN void announce_layer(const Memory* memory, u32 layer) {
#if TERCET_SM
  const u32 first = local_id() * (64 / sizeof(cell));
  if (layer >= LDPC_SHARED_LAYERS && layer < LDPC_LAYERS && first < LAYER_CELLS) {
    GLOBAL const cell* address = memory->global_messages + (layer - LDPC_SHARED_LAYERS) * LAYER_CELLS + first;
    asm volatile("prefetch.global.L2 [%0];" : : "l"(address));
  }
#endif
}

DEVICE_FN void update_row(const Memory* memory, u32 layer, Row* row, const Numbers* numbers) {
  LOCAL cell* places[LDPC_SPAN];
  word q[LDPC_SPAN];
  UNROLL
  for (u32 i = 0; i < LDPC_SPAN; ++i) {
    places[i] = posterior(memory, layer, i);
    q[i] = has_edge(layer, i) ? extrinsic(*places[i], row->messages[i], numbers) : numbers->cap;
  }
  row_messages(q, row->messages, LDPC_SPAN, numbers);
  UNROLL
  for (u32 i = 0; i < LDPC_SPAN; ++i) {
    const word sum = layered_posterior(q[i], &row->messages[i], numbers);
    if (has_edge(layer, i)) *places[i] = (cell)sum;
  }
}

// The first iteration reads no messages, and the last one writes none.
DEVICE_FN void iterate(const Memory* memory, bool first, bool last, const Numbers* numbers) {
  Row next = fetch_row(memory, 0, first);
  for (u32 layer = 0; layer < LDPC_LAYERS; ++layer) {
    Row row = next;
    next = fetch_row(memory, layer + 1, first);
    if (!first) announce_layer(memory, layer + LAYERS_AHEAD);
    u32 phase = 0;
    do {
      if (row.phase == phase) update_row(memory, layer, &row, numbers);
      group_sync();  // the next phase or layer reads these posteriors
    } while (++phase < kPhases[layer]);
    if (!last) put_row(memory, layer, &row);
  }
}

DEVICE_FN word test_layers(const Memory* memory, u32 first, u32 end, const Numbers* numbers) {
  word unsatisfied = 0;
  for (u32 layer = first; layer < end; ++layer) {
    word parity = 0;
    UNROLL
    for (u32 i = 0; i < LDPC_SPAN; ++i)
      parity ^= has_edge(layer, i) ? decided(*posterior(memory, layer, i), numbers) : 0;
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
  specialise(&numbers);
  Slots slots = empty_slots(1, DYNAMIC_SHARED(u32));
  Memory memory;
  memory.posteriors = (LOCAL cell*)(DYNAMIC_SHARED(word) + VOTE_WORDS);
  memory.shared_messages = memory.posteriors + LDPC_K + LDPC_LAYERS * Z;
  memory.global_messages = (GLOBAL cell*)scratch + (u64)group_id() * ((LDPC_LAYERS - LDPC_SHARED_LAYERS) * LAYER_CELLS);
  memory.phases = tables;

  while (take_frames(&slots, &batch, ticket)) {
    load_frame(&memory, fresh_inputs(&slots, &batch, llrs), &numbers);
    group_sync();  // orders the loading before the first layer
    u32 done = 0;
    word unsatisfied;
    do {
      do {
        iterate(&memory, done == 0, done + 1 == batch.iterations, &numbers);
        ++done;
      } while (!test_is_due(&slots, &batch));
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
