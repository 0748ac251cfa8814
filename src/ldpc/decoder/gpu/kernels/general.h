// The decoder for any H, rule, schedule and precision, driven by tables, with all its state in global memory.
//
// Frames lie side by side in tiles, so that a warp reads whole lines of memory however scattered the columns are. The
// host (general.cpp) takes a wave of tiles through a list of steps. A wide step is a launch of its own, shared out
// over any number of groups. Narrow ones are run many to a launch, by one group to a tile, with barriers between them.
//
// due[slot] is the last iteration that the slot's frame is known to need, or 0. Under early stop it starts at 1, and a
// failed test raises it. A frame is stored after the iteration in which it ends; what its slot holds from then on does
// not matter. Once the host has moved frames together, origins[slot] is a frame's number in its wave.
#include "ldpc/decoder/gpu/kernels/general_rows.h"

#define VECTOR_FRAMES (kVectorWords * LDPC_PACK)
#define GATHERS 4  // Messages that a column asks for at once.
// Groups of 256 that should fit a multiprocessor's registers, where rows are updated.
#ifndef LDPC_GROUPS
#define LDPC_GROUPS 2
#endif

// The outputs and `origins` may be null.
#define STEP_PARAMETERS                                                                                                \
  BatchShape batch, Numbers given_numbers, GeneralLayout layout, Wave wave, Stretch stretch,                           \
      GLOBAL const u32 *RESTRICT corrections, GLOBAL const u32 *RESTRICT tables, GLOBAL uint2 *state, GLOBAL u32 *due, \
      GLOBAL const u32 *RESTRICT origins, GLOBAL const float *RESTRICT llrs, GLOBAL u8 *bits, GLOBAL float *soft,      \
      GLOBAL u32 *iterations, GLOBAL u8 *converged

// What a group needs for any step.
typedef struct {
  const BatchShape* batch;
  const GeneralLayout* layout;
  const Wave* wave;
  GLOBAL const u32* tables;
  GLOBAL uint2* state;  // These two from the tile's start.
  GLOBAL u32* due;
  u32 first_slot;
  u32 thread;  // Among those of all the tile's groups.
  u32 threads;
} Tile;

DEVICE_FN Tile tile_of(u32 index, const BatchShape* batch, const GeneralLayout* layout, const Wave* wave,
                       GLOBAL const u32* tables, GLOBAL uint2* state, GLOBAL u32* due) {
  const u32 first_slot = index * wave->lanes * VECTOR_FRAMES;
  const Tile tile = {batch,
                     layout,
                     wave,
                     tables,
                     state + (u64)index * layout->lines * wave->lanes,
                     due + first_slot,
                     first_slot,
                     global_id(),
                     group_count() * group_size()};
  return tile;
}

DEVICE_FN Lane lane_of(const Tile* tile, u32 index, u32 iteration) {
  const Lane lane = {(GLOBAL u8*)(tile->state + index),
                     tile->wave->lanes * (u32)sizeof(uint2),
                     (GLOBAL const uint4*)(tile->tables + tile->layout->span_columns),
                     tile->layout,
                     iteration == 1,
                     iteration == tile->batch->iterations};
  return lane;
}

// A step's threads go through the lanes first, and then the nodes.
DEVICE_FN u32 lane_mask(const Tile* tile) { return (1u << tile->wave->busy_lane_bits) - 1; }
DEVICE_FN u32 own_lane(const Tile* tile) { return tile->thread & lane_mask(tile); }
DEVICE_FN u32 first_own_node(const Tile* tile) { return tile->thread >> tile->wave->busy_lane_bits; }
DEVICE_FN u32 node_stride(const Tile* tile) { return tile->threads >> tile->wave->busy_lane_bits; }

DEVICE_FN bool is_live(const Tile* tile, u32 iteration) {
  u32 latest = 0;
  UNROLL
  for (u32 k = 0; k < VECTOR_FRAMES; ++k) latest = max(latest, tile->due[own_lane(tile) * VECTOR_FRAMES + k]);
  return latest >= iteration;
}

// From `end` on, a row of degree 0.
DEVICE_FN Row row_of(const Tile* tile, u32 index, u32 end) {
  Row row = {0, 0, 0, 0};
  if (index < end) row = ((GLOBAL const Row*)(tile->tables + tile->layout->rows))[index];
  return row;
}

DEVICE_FN Numbers numbers_in(u32 iteration, Numbers numbers, GLOBAL const u32* corrections) {
  if (numbers.last_correction == 0) return numbers;
  numbers.correction = corrections[min(iteration - 1, numbers.last_correction)];
  if (numbers.rule == kRuleNms && numbers.precision == kPrecisionF16) {
    numbers.weight = numbers.correction;
    numbers.minus_weight = corrections[min(max(iteration, 2u) - 2, numbers.last_correction)] ^ WORD_SIGNS;
  }
  return numbers;
}

LARGE_FN void update_rows(const Tile* tile, Step step, u32 iteration, const Numbers* numbers) {
  if (first_own_node(tile) >= step.nodes || !is_live(tile, iteration)) return;
  const Lane lane = lane_of(tile, own_lane(tile), iteration);
  const u32 end = step.first_node + step.nodes;
  const u32 stride = node_stride(tile);
  u32 node = step.first_node + first_own_node(tile);
  Row next = row_of(tile, node, end);
  NO_UNROLL
  for (; node < end; node += stride) {
    const Row row = next;
    next = row_of(tile, node + stride, end);
    update_row(&lane, row, numbers);
  }
}

DEVICE_FN void update_columns(const Tile* tile, Step step, u32 iteration, const Numbers* numbers) {
  if (!is_live(tile, iteration)) return;
  const Lane lane = lane_of(tile, own_lane(tile), iteration);
  const GeneralLayout* layout = tile->layout;
  GLOBAL const u32* starts = tile->tables + layout->column_starts;
  const u32 last = step.first_node + step.nodes - 1;
  u32 column = step.first_node + first_own_node(tile);
  u32 next_start = starts[min(column, last)];
  u32 next_end = starts[min(column, last) + 1];
  NO_UNROLL
  for (; column <= last; column += node_stride(tile)) {
    u32 start = next_start;
    const u32 end = next_end;
    next_start = starts[min(column + node_stride(tile), last)];
    next_end = starts[min(column + node_stride(tile), last) + 1];
    Vector sum = as_vector(*line_of(&lane, layout->inputs + column));
    float totals[VECTOR_FRAMES] = {0};  // Fixed-point sums must be exact, which in fp16 only short ones are.
    NO_UNROLL
    for (; start < end; start += GATHERS) {
      uint2 messages[GATHERS];
      UNROLL
      for (u32 i = 0; i < GATHERS; ++i) {
        messages[i] = *line_of(&lane, layout->messages + tile->tables[layout->column_edges + min(start + i, end - 1)]);
      }
      UNROLL
      for (u32 i = 0; i < GATHERS; ++i) {
        UNROLL
        for (u32 v = 0; v < kVectorWords; ++v) {
          const word more = with_message(sum.words[v], as_vector(messages[i]).words[v], numbers);
          sum.words[v] = start + i < end ? more : sum.words[v];
        }
      }
      if (PRECISION == kPrecisionI8) {
        UNROLL
        for (u32 k = 0; k < VECTOR_FRAMES; ++k) totals[k] += word_value(sum.words[k / LDPC_PACK], k % LDPC_PACK);
        sum = vector_of(0);
      }
    }
    UNROLL
    for (u32 v = 0; v < kVectorWords; ++v) {
      if (PRECISION != kPrecisionI8) continue;
      sum.words[v] = saturated(word_fma(word_of(totals + v * LDPC_PACK), WORD_ONE, sum.words[v]), numbers);
    }
    *line_of(&lane, column) = as_stored(sum);
  }
}

// A value that other groups may be raising.
DEVICE_FN u32 latest_value(GLOBAL u32* value) {
#if TERCET_SM
  return *(volatile GLOBAL u32*)value;
#else
  return atomic_max32(value, 0u);
#endif
}

// Bit k is set if the row's check fails in the lane's frame k.
DEVICE_FN u32 failing_frames(const Lane* lane, Row row, const Numbers* numbers) {
  Vector parity = vector_of(0);
  NO_UNROLL
  for (u32 span = row.first_span, left = row.degree_and_flags & kRowDegreeMask; left != 0; ++span) {
    u32 columns[kSpanEdges];
    read_columns(columns, lane, span);
    Vector posteriors[kSpanEdges];
    UNROLL
    for (u32 i = 0; i < kSpanEdges; ++i) {
      posteriors[i] = vector_of(WORD_INFINITY);
      if (columns[i] == NO_COLUMN) continue;
      posteriors[i] = as_vector(*line_of(lane, columns[i]));
      --left;
    }
    FOR_EACH_WORD(v, i, kSpanEdges) parity.words[v] ^= decided(posteriors[i].words[v], numbers);
  }
  u32 failing = 0;
  UNROLL
  for (u32 v = 0; v < kVectorWords; ++v) failing |= word_signs(parity.words[v]) << (v * LDPC_PACK);
  return failing;
}

// A thread stops once each of its frames has failed a check, its own or another thread's. So until a frame has all but
// converged, only the first few rows are read.
DEVICE_FN void test_rows(const Tile* tile, Step step, u32 iteration, const Numbers* numbers) {
  const Lane lane = lane_of(tile, own_lane(tile), iteration);
  GLOBAL u32* due = tile->due + own_lane(tile) * VECTOR_FRAMES;
  u32 hopeful = 0;
  u32 next_look = 0;
  NO_UNROLL
  for (u32 node = first_own_node(tile), round = 0; node < step.nodes; node += node_stride(tile), ++round) {
    if (round == next_look) {
      next_look = 2 * next_look + 1;
      hopeful = 0;
      UNROLL
      for (u32 k = 0; k < VECTOR_FRAMES; ++k) hopeful |= (u32)(latest_value(due + k) == iteration) << k;
    }
    if (hopeful == 0) return;
    const u32 failing = hopeful & failing_frames(&lane, row_of(tile, step.first_node + node, ~0u), numbers);
    UNROLL
    for (u32 k = 0; k < VECTOR_FRAMES; ++k) {
      if (failing >> k & 1) atomic_max32(due + k, iteration + 1);
    }
    hopeful &= ~failing;
  }
}

// Loading and storing transpose. A warp takes 8 neighbouring columns of 4 lanes, which is whole sectors on both sides.
DEVICE_FN u32 lane_of_item(const Tile* tile, u32 item) { return item / kChunkNodes & lane_mask(tile); }
DEVICE_FN u32 first_column_of_item(const Tile* tile, Step step, u32 item) {
  const u32 chunk = item / kChunkNodes >> tile->wave->busy_lane_bits;
  return (step.first_node + chunk * kChunkNodes) * kNodeColumns + item % kChunkNodes;
}

// Slots past the wave's last frame get a copy of it.
DEVICE_FN void load_frames(const Tile* tile, Step step, GLOBAL const float* llrs, const Numbers* numbers) {
  const BatchShape* batch = tile->batch;
  const Wave* wave = tile->wave;
  NO_UNROLL
  for (u32 item = tile->thread; item < step.nodes << wave->busy_lane_bits; item += tile->threads) {
    const Lane lane = lane_of(tile, lane_of_item(tile, item), 1);
    const u32 first_slot = lane_of_item(tile, item) * VECTOR_FRAMES;
    const u32 first_column = first_column_of_item(tile, step, item);
    float values[kNodeColumns][VECTOR_FRAMES];
    UNROLL
    for (u32 k = 0; k < VECTOR_FRAMES; ++k) {
      const u32 frame = tile->first_slot + first_slot + k;
      GLOBAL const float* own = llrs + (u64)(wave->first_frame + min(frame, wave->frames - 1)) * batch->columns;
      UNROLL
      for (u32 i = 0; i < kNodeColumns; ++i)
        values[i][k] = own[min(first_column + i * kChunkNodes, batch->columns - 1)];
      if (first_column == 0) {
        tile->due[first_slot + k] = frame >= wave->frames ? 0 : batch->early_stop ? 1 : batch->iterations;
      }
    }
    UNROLL
    for (u32 i = 0; i < kNodeColumns; ++i) {
      const u32 column = first_column + i * kChunkNodes;
      Vector inputs;
      UNROLL
      for (u32 v = 0; v < kVectorWords; ++v) inputs.words[v] = input_word(&values[i][v * LDPC_PACK], numbers);
      if (column < batch->columns) *line_of(&lane, tile->layout->inputs + column) = as_stored(inputs);
    }
  }
}

typedef struct {
  GLOBAL const u32* origins;
  GLOBAL u8* bits;
  GLOBAL float* soft;
  GLOBAL u32* iterations;
  GLOBAL u8* converged;
} Results;

// Those that have ended in this iteration.
DEVICE_FN void store_frames(const Tile* tile, Step step, u32 iteration, Results results, const Numbers* numbers) {
  const BatchShape* batch = tile->batch;
  NO_UNROLL
  for (u32 item = tile->thread; item < step.nodes << tile->wave->busy_lane_bits; item += tile->threads) {
    const u32 first_slot = lane_of_item(tile, item) * VECTOR_FRAMES;
    const u32 first_column = first_column_of_item(tile, step, item);
    u32 ended = 0;
    UNROLL
    for (u32 k = 0; k < VECTOR_FRAMES; ++k) {
      ended |= (u32)(min(tile->due[first_slot + k], batch->iterations) == iteration) << k;
    }
    if (ended == 0 || first_column >= batch->output_columns) continue;
    const Lane lane = lane_of(tile, lane_of_item(tile, item), iteration);
    uint2 posteriors[kNodeColumns];
    UNROLL
    for (u32 i = 0; i < kNodeColumns; ++i) {
      posteriors[i] = *line_of(&lane, min(first_column + i * kChunkNodes, batch->columns - 1));
    }
    UNROLL
    for (u32 k = 0; k < VECTOR_FRAMES; ++k) {
      if ((ended >> k & 1) == 0) continue;
      const u32 slot = tile->first_slot + first_slot + k;
      const u32 frame = tile->wave->first_frame + (results.origins ? results.origins[slot] : slot);
      if (first_column == 0 && results.iterations) results.iterations[frame] = iteration;
      if (first_column == 0 && results.converged) results.converged[frame] = tile->due[first_slot + k] == iteration;
      UNROLL
      for (u32 i = 0; i < kNodeColumns; ++i) {
        const u32 column = first_column + i * kChunkNodes;
        if (column >= batch->output_columns) continue;
        const u64 at = (u64)frame * batch->output_stride + column;
        const word posterior = as_vector(posteriors[i]).words[k / LDPC_PACK];
        if (results.bits) results.bits[at] = word_signs(decided(posterior, numbers)) >> k % LDPC_PACK & 1;
        if (results.soft) results.soft[at] = output_value(word_value(posterior, k % LDPC_PACK), numbers);
      }
    }
  }
}

// A step that updates no rows.
LARGE_FN void run_light(const Tile* tile, Step step, u32 iteration, GLOBAL const float* llrs, Results results,
                        const Numbers* numbers) {
  if (step.kind == kStepColumns) {
    update_columns(tile, step, iteration, numbers);
  } else if (step.kind == kStepTest) {
    test_rows(tile, step, iteration, numbers);
  } else if (step.kind == kStepStore) {
    store_frames(tile, step, iteration, results, numbers);
  } else {
    load_frames(tile, step, llrs, numbers);
  }
}

// These three do one step of run_steps. They need fewer registers, so more of their loads are in flight.
KERNEL_RESIDENT(256, LDPC_GROUPS) run_row_step(STEP_PARAMETERS) {
  const Tile tile = tile_of(stretch.first_tile + group_id_y(), &batch, &layout, &wave, tables, state, due);
  const Numbers numbers = numbers_in(stretch.start.iteration, given_numbers, corrections);
  update_rows(&tile, ((GLOBAL const Step*)tables)[stretch.start.step], stretch.start.iteration, &numbers);
}

KERNEL_RESIDENT(256, TERCET_SM == 75 ? 4 : 6) run_column_step(STEP_PARAMETERS) {
  const Tile tile = tile_of(stretch.first_tile + group_id_y(), &batch, &layout, &wave, tables, state, due);
  const Numbers numbers = numbers_in(stretch.start.iteration, given_numbers, corrections);
  update_columns(&tile, ((GLOBAL const Step*)tables)[stretch.start.step], stretch.start.iteration, &numbers);
}

KERNEL_RESIDENT(256, 4) run_light_step(STEP_PARAMETERS) {
  const Tile tile = tile_of(stretch.first_tile + group_id_y(), &batch, &layout, &wave, tables, state, due);
  const Results results = {origins, bits, soft, iterations, converged};
  const Numbers numbers = numbers_in(stretch.start.iteration, given_numbers, corrections);
  run_light(&tile, ((GLOBAL const Step*)tables)[stretch.start.step], stretch.start.iteration, llrs, results, &numbers);
}

// Any steps but chains.
KERNEL_RESIDENT(256, 2) run_steps(STEP_PARAMETERS) {
  SHARED u32 tile_due[2];  // For even and odd iterations, so that one can be raised while the other is read.
  const Tile tile = tile_of(stretch.first_tile + group_id_y(), &batch, &layout, &wave, tables, state, due);
  const Results results = {origins, bits, soft, iterations, converged};
  if (local_id() == 0) tile_due[0] = tile_due[1] = stretch.start.iteration;
  group_sync();  // orders that before it is raised
  Position at = stretch.start;
  for (u32 done = 0; done < stretch.steps && tile_due[at.iteration % 2] >= at.iteration; ++done) {
    const Step step = ((GLOBAL const Step*)tables)[at.step];
    const Numbers numbers = numbers_in(at.iteration, given_numbers, corrections);
    if (step.kind == kStepRows) {
      update_rows(&tile, step, at.iteration, &numbers);
    } else {
      run_light(&tile, step, at.iteration, llrs, results, &numbers);
    }
    const Position next = next_position(at, &layout, &batch, &wave);
    if (next.iteration != at.iteration && local_id() <= lane_mask(&tile) && is_live(&tile, next.iteration)) {
      atomic_max32(tile_due + next.iteration % 2, next.iteration);
    }
    at = next;
    group_sync();  // the next step reads what this one wrote
  }
}

// Chains of one iteration. Needs: the group has a thread for each lane of each row of a chain.
KERNEL_RESIDENT(256, LDPC_GROUPS) run_chains(STEP_PARAMETERS) {
  SHARED uint2 carries[kMostLanes];
  const Tile tile = tile_of(stretch.first_tile + group_id_y(), &batch, &layout, &wave, tables, state, due);
  const Numbers numbers = numbers_in(stretch.start.iteration, given_numbers, corrections);
  const Lane lane = lane_of(&tile, own_lane(&tile), stretch.start.iteration);
  const bool live = is_live(&tile, stretch.start.iteration);
  const u32 own_turn = first_own_node(&tile);
  // Each chain's step and rows are read while the one before runs. Some other step follows the last.
  GLOBAL const Step* steps = (GLOBAL const Step*)tables + stretch.start.step;
  const u32 all_rows = live ? (layout.span_columns - layout.rows) / (sizeof(Row) / sizeof(u32)) : 0;
  u32 node = steps[0].first_node + own_turn;
  u32 next_turns = steps[0].nodes;
  Row next = row_of(&tile, node, all_rows);
  for (u32 done = 0; done < stretch.steps; ++done) {
    const u32 turns = next_turns;
    Row row = next;
    if (own_turn >= turns) row.degree_and_flags = 0;
    node += turns;
    next = row_of(&tile, node, all_rows);
    next_turns = steps[done + 1].nodes;
    update_chain(&lane, row, own_turn, turns, carries + own_lane(&tile), &numbers);
    group_sync();  // the next chain reads what this one wrote
  }
}

// Copies some lines of the state from slot moves[2 i] to slot moves[2 i + 1], a thread to a value. `lines` and
// `tile_slots` are those of a tile.
KERNEL(256)
move_frames(u32 lines, u32 tile_slots, u32 first_line, u32 items, u32 move_count, GLOBAL const u32* RESTRICT moves,
            GLOBAL cell* state) {
  if (global_id() >= items) return;
  const u32 line = first_line + global_id() / move_count;
  const u32 from = moves[global_id() % move_count * 2];
  const u32 to = moves[global_id() % move_count * 2 + 1];
  state[((u64)(to / tile_slots) * lines + line) * tile_slots + to % tile_slots] =
      state[((u64)(from / tile_slots) * lines + line) * tile_slots + from % tile_slots];
}
