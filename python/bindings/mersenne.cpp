// Exponents, values of k and factors cross as decimal text, since they have up to 120 bits.
#include "tercet/mersenne.hpp"

#include <algorithm>

#include "bindings.hpp"
#include "mersenne/audit/audit.hpp"

namespace tercet::python {
namespace {

using DecimalRange = std::pair<std::string, std::string>;
using ExponentFactors = std::pair<std::uint64_t, std::vector<std::string>>;

// The keywords that factor() and sweep() share.
struct SearchKeywords {
  std::string form;
  std::optional<DecimalRange> k_range;
  std::string kernel;
  std::optional<int> witnesses;
  std::optional<std::filesystem::path> audit;
  double gpu_share = 1;
  std::string device;
  int threads = 0;
};

mersenne::Uint128 whole_number(const std::string& text, const std::string& what, int most_bits) {
  const std::optional<mersenne::Uint128> value = mersenne::parse_decimal(text);
  if (!value || *value >> most_bits != 0) {
    throw UsageError(what + " must be at least 0 and below 2^" + std::to_string(most_bits));
  }
  return *value;
}

std::uint64_t exponent_of(const std::string& text) {
  return static_cast<std::uint64_t>(whole_number(text, "the exponent", 64));
}

// The job of `first`, or with `last` a sweep.
std::vector<ExponentFactors> find_factors(const std::string& first, const std::optional<std::string>& last, int bit_lo,
                                          int bit_hi, const SearchKeywords& keywords,
                                          const std::function<void(double)>& progress) {
  if (keywords.form != "mersenne" && keywords.form != "wagstaff")
    throw UsageError("form must be 'mersenne' or 'wagstaff'");
  mersenne::Sweep jobs{exponent_of(first), exponent_of(last.value_or(first)), bit_lo, bit_hi};
  if (keywords.form == "wagstaff") jobs.form = mersenne::Form::wagstaff;
  if (const auto& ends = keywords.k_range)
    jobs.k_range = {whole_number(ends->first, "k", 127), whole_number(ends->second, "k", 127)};
  mersenne::Options options{
      .kernel = keywords.kernel, .witnesses = keywords.witnesses, .gpu_share = keywords.gpu_share};
  if (progress) {
    options.on_status = [&](const mersenne::Status& status) {
      progress(status.fraction_of_sweep.value_or(status.fraction_done));
    };
  }
  return run_job(keywords.device, keywords.threads, [&](const Execution& execution) {
    std::optional<mersenne::AuditFile> audit;
    if (keywords.audit) audit.emplace(*keywords.audit);
    std::vector<ExponentFactors> found;
    const auto take = [&](std::span<const mersenne::Result> results) {
      if (audit) audit->append(results);
      for (const mersenne::Result& result : results) {
        found.emplace_back(result.job.exponent, result.factors.size());
        std::ranges::transform(result.factors, found.back().second.begin(), mersenne::to_decimal);
      }
    };
    if (last) {
      mersenne::sweep(jobs, take, options, execution);
    } else {
      take(std::vector{mersenne::factor(jobs.job(jobs.first_exponent), options, execution)});
    }
    return found;
  });
}

// The fields of mersenne.py's Verification, for each line.
nb::list verify_records(const std::filesystem::path& file, const std::optional<std::string>& exponent,
                        const std::vector<std::uint32_t>& classes, std::uint32_t sample, const std::string& kernel,
                        const std::string& device, int threads) {
  mersenne::VerifyOptions options{.rerun_classes = classes, .rerun_sample = sample, .kernel = kernel};
  if (exponent) options.exponent = exponent_of(*exponent);
  nb::list lines;
  for (const mersenne::Verification& check : run_job(
           device, threads, [&](const Execution& execution) { return mersenne::verify(file, options, execution); })) {
    const mersenne::Job& job = check.job;
    lines.append(nb::make_tuple(check.line, job.form == mersenne::Form::wagstaff ? "wagstaff" : "mersenne",
                                job.exponent, job.bit_lo, job.bit_hi, mersenne::verdict_name(check.verdict),
                                check.problems, check.factor_count, check.witness_count, check.expected_witnesses,
                                check.classes_taken_over, check.classes_rerun));
  }
  return lines;
}

}  // namespace

void bind_mersenne(nb::module_& module) {
  using namespace nb::literals;
  nb::class_<SearchKeywords>(module, "SearchKeywords")
      .def(nb::init<std::string, std::optional<DecimalRange>, std::string, std::optional<int>,
                    std::optional<std::filesystem::path>, double, std::string, int>(),
           "form"_a, "k_range"_a.none(), "kernel"_a, "witnesses"_a.none(), "audit"_a.none(), "gpu_share"_a, "device"_a,
           "threads"_a);
  module.def("factor", &find_factors, "first"_a, "last"_a.none(), "bit_lo"_a, "bit_hi"_a, "keywords"_a,
             "progress"_a.none());
  module.def("verify_factoring", &verify_records, "file"_a, "exponent"_a.none(), "classes"_a, "sample"_a, "kernel"_a,
             "device"_a, "threads"_a);
}

}  // namespace tercet::python
