// What the host and the search kernels pass to each other.
#pragma once

#include "mersenne/kernels/residues.h"

// A device that cannot run groups of 256 threads gets a smaller power of two, down to 32.
#ifndef GROUP_SIZE
#define GROUP_SIZE 256
#endif
enum { kGroupSize = GROUP_SIZE };

// Candidates of one class. Row y of the grid takes it, a tile to each group. It is also a window of the deep sieve.
typedef struct {
  Words first;
  u32 count;       // at most 2^31
  u32 spared;      // so many leading candidates are small enough to be sieve primes, and are never struck
  u32 first_word;  // of its window in the deep sieve's bitmap
} Row;

typedef struct __attribute__((aligned(8))) {
  u32 value;
  u32 weight;  // see weigh_prime()
} DeepPrime;

// The deep sieve's part in a launch: it strikes the rows of the next launch, which follow this one's in their buffer.
typedef struct {
  u32 first_prime;  // an index in the table of primes
  u32 end_prime;    // 0: no deep sieve
  u32 row_shares;   // the primes of each row are dealt out to so many groups
  u32 shares;       // of all rows
} DeepLaunch;

typedef struct {
  Words stride;
  u32 row_count;
  u32 thread_words;   // a tile has this many words for each thread; odd, so that their shares start in distinct banks
  u32 modulus_count;  // 0: no sieve
  u32 shared_moduli_end;  // the primes before this strike a tile so often that 32 threads share each
  u32 filter_mask;
  u32 report_capacity;
  DeepLaunch deep;
} Launch;

// A candidate that may be a witness. The first Report of the buffer is a header: its `row` counts the others.
typedef struct {
  u32 row;
  u32 index;
  Words residue;
} Report;
