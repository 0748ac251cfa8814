// The general kernels with the fp16 values of two frames to a word.
#define LDPC_HALVES 1
#define LDPC_PACK 2
#include "ldpc/decoder/gpu/kernels/general.h"
