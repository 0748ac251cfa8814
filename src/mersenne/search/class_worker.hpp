// The pool's worker: has a back end search some pieces of a job, and re-checks every hit before it leaves the thread.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "mersenne/search/classes.hpp"
#include "runtime/pool.hpp"

namespace tercet::mersenne {

/// What the workers are told about a job.
struct Order {
  std::uint64_t exponent = 0;
  KRange range;
  TakenOver taken_over;
  Uint128 first_piece = 0;  ///< The pool's piece 0. It counts in 64 bits, and the largest jobs need more.
  int witness_bits = 0;     ///< 0: no audit.
  std::string kernel;
  Form form = Form::mersenne;

  [[nodiscard]] Bytes to_bytes() const {
    return pack(exponent, range, taken_over, first_piece, witness_bits, kernel, form);
  }
  void read(std::string_view bytes) {
    unpack(bytes, exponent, range, taken_over, first_piece, witness_bits, kernel, form);
  }
};

/// What a worker found in its pieces, as values of k.
struct Findings {
  std::vector<Uint128> divisors;  ///< Prime or not.
  std::vector<Uint128> witnesses;
  std::vector<Uint128> false_hits;  ///< A sound device has none.
  std::string kernel;
  std::string approach;

  [[nodiscard]] Bytes to_bytes() const { return pack(divisors, witnesses, false_hits, kernel, approach); }
  void read(std::string_view bytes) { unpack(bytes, divisors, witnesses, false_hits, kernel, approach); }
};

using SearcherFactory = std::function<std::vector<std::unique_ptr<Searcher>>(const Device& device, int threads)>;

/// The searchers of any device, `reference` included.
std::vector<std::unique_ptr<Searcher>> searchers_of(const Device& device, int threads);

WorkerFactory class_workers(SearcherFactory make = searchers_of);

/// How other MPI ranks join a search.
RemoteKind remote_class_workers();

}  // namespace tercet::mersenne
