// What the host and the search kernels pass to each other.
#pragma once

#include "mersenne/kernels/residues.h"

enum { kGroupSize = 256 };

// Candidates of one class. Row y of the grid takes it, a tile to each group.
typedef struct {
  Words first;
  u32 count;   // at most 2^31
  u32 spared;  // so many leading candidates are small enough to be sieve primes, and are never struck
} Row;

typedef struct {
  Words stride;
  u32 thread_words;   // a tile has this many words for each thread; odd, so that their shares start in distinct banks
  u32 modulus_count;  // 0: no sieve
  u32 shared_moduli_end;  // the primes before this strike a tile so often that 32 threads share each
  u32 filter_mask;
  u32 report_capacity;
} Launch;

// A candidate that may be a witness. The first Report of the buffer is a header: its `row` counts the others.
typedef struct {
  u32 row;
  u32 index;
  Words residue;
} Report;
