// The general kernels with a float to a word.
#define LDPC_HALVES 0
#define LDPC_PACK 1
#include "ldpc/decoder/gpu/kernels/general.h"
