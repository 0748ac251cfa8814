#include "mersenne/search/selftest.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "mersenne/numbers.hpp"
#include "mersenne/search/search.hpp"

namespace tercet::mersenne {
namespace {

struct KnownFactor {
  std::uint64_t exponent;
  const char* factor;
};

constexpr std::array<KnownFactor, 10> kKnownFactors{{
    {11, "23"},
    {67, "193707721"},
    {4294967291, "8589934583"},
    {200323, "17661587824220070169"},
    {50804297, "180620316395899877719"},
    {27197, "9964678681920543408001"},
    {100393, "415750014043573486526033"},
    {72056473, "2630417089116892151506083967"},
    {11865241, "1055342220095616061072926313001"},
    {20759821, "3686319006669592149697507571118983"},
}};

SearchState searched(Search& search, const Job& job) {
  SearchState state = start_state(job, kMaxWitnesses);
  if (!search.run(state, {})) throw Cancelled();
  return state;
}

}  // namespace

std::string selftest(const Execution& execution) {
  constexpr Uint128 kMargin = 50'000;
  Search tested(execution);
  Search reference({.device = "reference", .threads = 1, .stop = execution.stop});
  std::size_t witness_count = 0;
  for (const KnownFactor& known : kKnownFactors) {
    const Uint128 factor = parse_decimal(known.factor).value_or(0);
    const Uint128 k = k_of(known.exponent, factor);
    const Job job{known.exponent, 1, kMaxFactorBits, KRange{k - std::min(k, kMargin), k + kMargin}};
    const SearchState state = searched(tested, job);
    if (!state.factors.contains(factor))
      throw DeviceError(fmt::format("missed the factor {} of M{}", factor, job.exponent));
    if (state.witnesses != searched(reference, job).witnesses) {
      throw DeviceError(fmt::format("the witnesses for M{} differ from the reference's", job.exponent));
    }
    witness_count += state.witnesses.size();
  }
  return fmt::format("{} known factors, {} witnesses", kKnownFactors.size(), witness_count);
}

}  // namespace tercet::mersenne
