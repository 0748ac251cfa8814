// What the host and the sweep kernels pass to each other.
#pragma once

#include "mersenne/kernels/launch.h"

enum { kSweepTileWords = 6144, kSweepPrimes = 1024 };

// The candidates k = first_k + 4 j of one exponent, for j below count. A group takes it.
typedef struct {
  Words first;
  Words stride;
  u64 exponent;
  u64 doublings;  // this and the next three are the exponent's Schedule
  u64 start_low;
  u32 start_high;
  u32 steps;
  u32 first_k;
  u32 count;        // at most 32 kSweepTileWords
  u32 prime_count;  // so many odd primes sieve it; all are below its first candidate, so that none strikes itself
  u32 filter_mask;
} SweepTile;
