// The least that a card must run to be of use. It is built as the engines' kernels are, and so fails where they would.
#include "runtime/kernels/prelude.h"

KERNEL(1) probe(GLOBAL u32* out, u32 value) { *out = ~value; }
