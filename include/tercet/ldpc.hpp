// LDPC codes: matrices and encoders, decoders, links, and error-rate simulation.
#pragma once

#include "tercet/ldpc/code.hpp"     // IWYU pragma: export
#include "tercet/ldpc/decoder.hpp"  // IWYU pragma: export
#include "tercet/ldpc/floor.hpp"
#include "tercet/ldpc/link.hpp"           // IWYU pragma: export
#include "tercet/ldpc/matrices.hpp"       // IWYU pragma: export
#include "tercet/ldpc/plot.hpp"           // IWYU pragma: export
#include "tercet/ldpc/sets.hpp"           // IWYU pragma: export
#include "tercet/ldpc/simulation.hpp"     // IWYU pragma: export
#include "tercet/ldpc/standard_link.hpp"  // IWYU pragma: export
