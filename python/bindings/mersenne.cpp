// Values of k and factors cross as decimal text, since they have up to 120 bits.
#include "tercet/mersenne.hpp"

#include "bindings.hpp"

namespace tercet::python {
namespace {

using DecimalRange = std::pair<std::string, std::string>;

mersenne::Uint128 whole_number(const std::string& text, const std::string& what, int most_bits) {
  const std::optional<mersenne::Uint128> value = mersenne::parse_decimal(text);
  if (!value || *value >> most_bits != 0) {
    throw UsageError(what + " must be at least 0 and below 2^" + std::to_string(most_bits));
  }
  return *value;
}

std::vector<std::string> find_factors(const std::string& exponent, int bit_lo, int bit_hi,
                                      const std::optional<DecimalRange>& k_range, const std::string& kernel,
                                      const std::function<void(double)>& progress, const std::string& device,
                                      int threads) {
  mersenne::Job job{static_cast<std::uint64_t>(whole_number(exponent, "the exponent", 64)), bit_lo, bit_hi};
  if (k_range) job.k_range = {whole_number(k_range->first, "k", 127), whole_number(k_range->second, "k", 127)};
  mersenne::Options options{.kernel = kernel};
  if (progress) options.on_status = [&](const mersenne::Status& status) { progress(status.fraction_done); };
  const mersenne::Result result =
      run_job(device, threads, [&](const Execution& execution) { return mersenne::factor(job, options, execution); });
  std::vector<std::string> factors;
  factors.reserve(result.factors.size());
  for (const mersenne::Uint128 factor : result.factors) factors.push_back(mersenne::to_decimal(factor));
  return factors;
}

}  // namespace

void bind_mersenne(nb::module_& module) {
  using namespace nb::literals;
  module.def("factor", &find_factors, "exponent"_a, "bit_lo"_a, "bit_hi"_a, "k_range"_a, "kernel"_a,
             "progress"_a.none(), "device"_a, "threads"_a);
}

}  // namespace tercet::python
