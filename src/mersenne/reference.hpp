// The `reference` back end: every candidate of a class is powered by schoolbook arithmetic, with no sieve.
#pragma once

#include <cstdint>
#include <memory>

#include "mersenne/backend.hpp"

namespace tercet::mersenne {

/// 2^-p mod q.  Needs: q odd, 1 < q < 2^120.
u128 reference_residue(std::uint64_t exponent, u128 candidate);

std::unique_ptr<Searcher> make_reference_searcher();

}  // namespace tercet::mersenne
