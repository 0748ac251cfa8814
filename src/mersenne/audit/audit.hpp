// Judges an audit record: are its factors and witnesses true, and do their number and spread fit its range?
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "mersenne/audit/records.hpp"
#include "mersenne/search/search.hpp"

namespace tercet::mersenne {

/// Needs no device. A sound record fails with probability below 1e-6.
Verification check_record(const AuditRecord& record);

/// The classes that the record vouches for, ascending.
std::vector<std::uint32_t> audited_classes(const AuditRecord& record);

/// Searches these audited classes again, and adds any difference from the record to the verification.
void rerun_classes(const AuditRecord& record, const std::vector<std::uint32_t>& classes, Search& search,
                   const std::string& kernel, Verification& verification);

/// "passed", "partly audited", "not audited", "failed"
std::string_view verdict_name(Verdict verdict);

/// Makes the verdict `failed`. Only the first few problems are kept.
void add_problem(Verification& verification, std::string problem);

}  // namespace tercet::mersenne
