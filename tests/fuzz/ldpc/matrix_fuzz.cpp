// Any text is refused with an InputError, or is a matrix that survives being written and read again.
#include <algorithm>
#include <cstdlib>

#include "tercet/error.hpp"
#include "tercet/ldpc/matrices.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace tercet::ldpc;
  std::optional<Code> code;
  try {
    code = Code::from_text({reinterpret_cast<const char*>(data), size}, "fuzz");
  } catch (const tercet::InputError&) {
    return 0;
  }
  if (std::max({code->n(), code->m(), code->edges()}) > 2000) return 0;
  if (code->k() != 0 && !code->is_codeword(code->encode(std::vector<std::uint8_t>(code->k(), 1)))) std::abort();
  summarize_graph(*code);
  for (const MatrixFormat format : {MatrixFormat::alist, MatrixFormat::qc, MatrixFormat::matrix_market}) {
    try {
      const Code copy = Code::from_text(matrix_text(*code, format), "copy");
      if (copy.sha256() != code->sha256() || copy.n() != code->n() || copy.m() != code->m()) std::abort();
    } catch (const tercet::UsageError&) {  // the format cannot hold it
      if (format == MatrixFormat::matrix_market) std::abort();
    }
  }
  return 0;
}
