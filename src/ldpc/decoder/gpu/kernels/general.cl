// The decoder for any H, rule, schedule and precision, driven by tables.
//
// A group decodes `lanes` frames, whose states are interleaved, and a lane's threads share out the rows of each layer.
// That spans one frame to a multiprocessor (wide layers) and one frame to a thread (DVB in natural order, where each
// row waits for the one before). Every value is a float, rounded as its precision demands.
#define LDPC_HALVES 0
#define LDPC_PACK 1
#define LDPC_SPAN 8
#include "ldpc/decoder/gpu/kernels/slots.h"

// Under CUDA these pointers may lead to shared memory. Each is this lane's: index it with multiples of `lanes`.
typedef struct {
  GLOBAL word* posteriors;
  GLOBAL word* messages;
  GLOBAL word* inputs;
  GLOBAL word* seen;
  GLOBAL const u32* edge_columns;
  u32 lanes;
  u32 worker;
  u32 workers;
  bool flooding;
  bool fresh;  // The first iteration: messages count as 0, whatever the memory holds.
} Frame;

// Deals the nodes out in turn across bands, so that narrow bands go to different threads.
DEVICE_FN u32 first_own_node(const Frame* frame, Band band) {
  return (frame->worker - band.first_node) & (frame->workers - 1);
}

typedef struct {
  u32 edges[LDPC_SPAN];    // Times lanes.
  u32 columns[LDPC_SPAN];  // Times lanes.
  word q[LDPC_SPAN];
  word seen[LDPC_SPAN];  // What the check takes in. Past the row's end it is infinite, which changes no message.
} Span;

// All loads come first and none is conditional, so that they are in flight together.
DEVICE_FN void read_span(Span* span, const Frame* frame, Band band, u32 row, u32 start, const Numbers* numbers) {
  word messages[LDPC_SPAN];
  UNROLL
  for (u32 i = 0; i < LDPC_SPAN; ++i) {
    const u32 edge = band.first_edge + min(start + i, band.degree - 1) * band.nodes + row;
    span->edges[i] = edge * frame->lanes;
    span->columns[i] = frame->edge_columns[edge] * frame->lanes;
    messages[i] = frame->messages[span->edges[i]];
  }
  UNROLL
  for (u32 i = 0; i < LDPC_SPAN; ++i) span->q[i] = frame->posteriors[span->columns[i]];
  UNROLL
  for (u32 i = 0; i < LDPC_SPAN; ++i) {
    span->q[i] = extrinsic(span->q[i], frame->fresh ? 0 : messages[i], numbers);
    span->seen[i] = start + i < band.degree ? span->q[i] : 0x7F800000u;
  }
  if (numbers->rule == kRuleScms && !frame->fresh) {
    UNROLL
    for (u32 i = 0; i < LDPC_SPAN; ++i) {
      const word before = frame->seen[span->edges[i]];
      const bool flipped = (before & ~WORD_SIGNS) != 0 && ((before ^ span->q[i]) & WORD_SIGNS) != 0;
      if (flipped && start + i < band.degree) span->seen[i] = 0;
    }
  }
}

// Sum-product's odds can double with each edge. Only their ratio counts.
DEVICE_FN Fold rescaled(Fold fold) {
  if (fold.even > 0x1p40f) {
    fold.odd *= 0x1p-40f;
    fold.even *= 0x1p-40f;
  }
  return fold;
}

DEVICE_FN Fold with_span(Fold fold, const Span* span, const Numbers* numbers) {
  UNROLL
  for (u32 i = 0; i < LDPC_SPAN; ++i) {
    if (!IS_MIN_SUM) fold = with_odds(fold, odds_of_error(span->seen[i]), false);
    fold.signs = signed_least(fold.signs, span->seen[i]);
  }
  return rescaled(fold);
}

// Takes the row's spans from last to first. The edges before a span are still as they were, so their fold is worked
// out again and a row of any degree fits in registers.
DEVICE_FN void update_row(const Frame* frame, Band band, u32 row, const Numbers* numbers) {
  Fold after = empty_fold(numbers);
  for (i32 start = (band.degree - 1) / LDPC_SPAN * LDPC_SPAN; start >= 0; start -= LDPC_SPAN) {
    Span span;
    Fold before = empty_fold(numbers);
    for (i32 earlier = 0;; earlier += LDPC_SPAN) {
      read_span(&span, frame, band, row, earlier, numbers);
      if (earlier == start) break;
      before = with_span(before, &span, numbers);
    }
    word messages[LDPC_SPAN];
    check_messages(span.seen, messages, LDPC_SPAN, before, &after, false, numbers);
    after = rescaled(after);
    UNROLL
    for (u32 i = 0; i < LDPC_SPAN; ++i) {
      if (start + i >= band.degree) break;
      if (!frame->flooding) frame->posteriors[span.columns[i]] = layered_posterior(span.q[i], &messages[i], numbers);
      frame->messages[span.edges[i]] = messages[i];
      if (numbers->rule == kRuleScms) frame->seen[span.edges[i]] = span.seen[i];
    }
  }
}

DEVICE_FN void update_rows(const Frame* frame, GLOBAL const Band* bands, u32 first, u32 end, const Numbers* numbers) {
  for (u32 index = first; index < end; ++index) {
    const Band band = bands[index];
    for (u32 row = first_own_node(frame, band); row < band.nodes; row += frame->workers) {
      update_row(frame, band, row, numbers);
    }
  }
}

DEVICE_FN void update_columns(const Frame* frame, GLOBAL const u32* tables, const GeneralLayout* layout,
                              const Numbers* numbers) {
  for (u32 index = 0; index < layout->column_band_count; ++index) {
    const Band band = ((GLOBAL const Band*)(tables + layout->column_bands))[index];
    for (u32 node = first_own_node(frame, band); node < band.nodes; node += frame->workers) {
      const u32 column = tables[layout->band_columns + band.first_node + node] * frame->lanes;
      GLOBAL const u32* edges = tables + layout->column_edges + band.first_edge + node;
      word sum = frame->inputs[column];
      for (u32 start = 0; start < band.degree; start += 4) {
        word messages[4];
        UNROLL
        for (u32 i = 0; i < 4; ++i)
          messages[i] = frame->messages[edges[min(start + i, band.degree - 1) * band.nodes] * frame->lanes];
        UNROLL
        for (u32 i = 0; i < 4; ++i) {
          if (start + i < band.degree) sum = with_message(sum, messages[i], numbers);
        }
      }
      frame->posteriors[column] = saturated(sum, numbers);
    }
  }
}

// Negative if one of this thread's checks fails.
DEVICE_FN word test_rows(const Frame* frame, GLOBAL const Band* bands, u32 band_count, const Numbers* numbers) {
  for (u32 index = 0; index < band_count; ++index) {
    const Band band = bands[index];
    for (u32 row = first_own_node(frame, band); row < band.nodes; row += frame->workers) {
      GLOBAL const u32* columns = frame->edge_columns + band.first_edge + row;
      word parity = 0;
      for (u32 start = 0; start < band.degree; start += LDPC_SPAN) {
        UNROLL
        for (u32 i = 0; i < LDPC_SPAN; ++i) {
          const word posterior =
              frame->posteriors[columns[min(start + i, band.degree - 1) * band.nodes] * frame->lanes];
          parity ^= start + i < band.degree ? decided(posterior, numbers) : 0;
        }
      }
      if (parity & WORD_SIGNS) return parity;
    }
  }
  return 0;
}

DEVICE_FN void load_frame(const Frame* frame, Inputs inputs, u32 columns, const Numbers* numbers) {
  for (u32 first = frame->worker; first < columns; first += LDPC_SPAN * frame->workers) {
    word values[LDPC_SPAN];
    UNROLL
    for (u32 i = 0; i < LDPC_SPAN; ++i) {
      values[i] = load_input(&inputs, min(first + i * frame->workers, columns - 1), numbers);
    }
    UNROLL
    for (u32 i = 0; i < LDPC_SPAN; ++i) {
      const u32 column = first + i * frame->workers;
      if (column >= columns) break;
      frame->posteriors[column * frame->lanes] = values[i];
      if (frame->flooding) frame->inputs[column * frame->lanes] = values[i];
    }
  }
}

DEVICE_FN void store_frame(const Frame* frame, Outputs outputs, u32 columns, const Numbers* numbers) {
  for (u32 first = frame->worker; first < columns; first += LDPC_SPAN * frame->workers) {
    word values[LDPC_SPAN];
    UNROLL
    for (u32 i = 0; i < LDPC_SPAN; ++i) {
      values[i] = frame->posteriors[min(first + i * frame->workers, columns - 1) * frame->lanes];
    }
    UNROLL
    for (u32 i = 0; i < LDPC_SPAN; ++i) {
      const u32 column = first + i * frame->workers;
      if (column < columns) store_output(&outputs, column, values[i], numbers);
    }
  }
}

KERNEL(512) decode(DECODER_PARAMETERS) {
  Numbers numbers = given_numbers;
  const GeneralLayout layout = *(GLOBAL const GeneralLayout*)tables;
  GLOBAL const Band* bands = (GLOBAL const Band*)(tables + layout.row_bands);
  GLOBAL const u32* layer_starts = tables + layout.layer_starts;
  Slots slots = empty_slots(batch.lanes, DYNAMIC_SHARED(u32));

  Frame frame;
  frame.posteriors = scratch + (u64)group_id() * (layout.state_words - layout.shared_words) * batch.lanes + slots.lane;
  frame.messages = frame.posteriors + batch.columns * batch.lanes;
#if TERCET_CUDA
  if (layout.shared_words != 0) {
    frame.messages = frame.posteriors;
    frame.posteriors = DYNAMIC_SHARED(word) + VOTE_WORDS + slots.lane;
    if (layout.shared_words == layout.state_words) frame.messages = frame.posteriors + batch.columns * batch.lanes;
  }
#endif
  frame.inputs = frame.messages + layout.edges * batch.lanes;
  frame.seen = frame.inputs + (layout.flooding ? batch.columns * batch.lanes : 0);
  frame.edge_columns = tables + layout.edge_columns;
  frame.lanes = batch.lanes;
  frame.worker = local_id() / batch.lanes;
  frame.workers = group_size() / batch.lanes;
  frame.flooding = layout.flooding;
  frame.fresh = true;

  while (take_frames(&slots, &batch, ticket)) {
    if (fresh_parts(&slots)) {
      load_frame(&frame, fresh_inputs(&slots, &batch, llrs), batch.columns, &numbers);
      frame.fresh = true;
    }
    const bool busy = busy_parts(&slots);
    group_sync();  // orders the loading before the first layer
    word unsatisfied;
    do {
      do {
        begin_iteration(&numbers, &slots, corrections);
        // Flooding has one layer, and then a step for the columns.
        for (u32 step = 0; step < layout.layers + layout.flooding; ++step) {
          if (busy && step < layout.layers) {
            update_rows(&frame, bands, layer_starts[step], layer_starts[step + 1], &numbers);
          } else if (busy) {
            update_columns(&frame, tables, &layout, &numbers);
          }
          group_sync();  // the next step reads what this one wrote
        }
        frame.fresh = false;
      } while (!test_is_due(&slots, &batch));
      unsatisfied = busy ? test_rows(&frame, bands, layer_starts[layout.layers], &numbers) : 0;
    } while (!end_frames(&slots, &batch, unsatisfied, iterations, converged));
    if (ended_parts(&slots)) {
      store_frame(&frame, ended_outputs(&slots, &batch, bits, soft), batch.output_columns, &numbers);
    }
  }
}
