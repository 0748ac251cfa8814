// MD6: digests, checksum lists of whole folders, and tree files and range proofs within one file.
#pragma once

#include "tercet/md6/hash.hpp"    // IWYU pragma: export
#include "tercet/md6/lists.hpp"   // IWYU pragma: export
#include "tercet/md6/proofs.hpp"  // IWYU pragma: export
