// The pool's worker for small jobs. A piece is one exponent; every hit is re-checked before it leaves the thread.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "mersenne/sweep/batch.hpp"
#include "runtime/pool.hpp"

namespace tercet::mersenne {

/// What the workers are told.  Needs: each exponent's job is small.
struct BatchOrder {
  Sweep sweep;
  std::optional<int> witnesses;
  std::vector<std::uint64_t> exponents;

  [[nodiscard]] Bytes to_bytes() const { return pack(sweep, witnesses, exponents); }
  void read(std::string_view bytes) { unpack(bytes, sweep, witnesses, exponents); }
};

/// What a worker found in its pieces, which it counts from 0.
struct BatchFindings {
  std::vector<int> witness_bits;     ///< For each piece, as in Audit.
  double expected_witnesses = 0;     ///< Of all the pieces.
  std::vector<BatchHit> hits;        ///< The prime factors and witnesses, by piece and rising k.
  std::vector<BatchHit> false_hits;  ///< A sound device has none.
  std::string kernel;

  [[nodiscard]] Bytes to_bytes() const { return pack(witness_bits, expected_witnesses, hits, false_hits, kernel); }
  void read(std::string_view bytes) { unpack(bytes, witness_bits, expected_witnesses, hits, false_hits, kernel); }
};

using BatchSearcherFactory = std::function<BatchSearchers(const Device& device, int threads)>;

WorkerFactory batch_workers(BatchSearcherFactory make = batch_searchers_of);

/// How other MPI ranks join a sweep.
RemoteKind remote_batch_workers();

}  // namespace tercet::mersenne
