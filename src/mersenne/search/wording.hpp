// Jobs, progress and results in words, for the terminal and the log.
#pragma once

#include <string>

#include "tercet/mersenne.hpp"

namespace tercet::mersenne {

/// 'M' or 'W'
inline char letter_of(Form form) { return form == Form::wagstaff ? 'W' : 'M'; }

/// "M67", "W67"
std::string number_name(const Job& job);

/// "M189503747 from 2^73 to 2^74"
std::string describe_job(const Job& job);

/// The job, its number of candidates and its credit.
std::string describe_size(const Job& job);

/// "M1000 to M2000 from 2^1 to 2^40"
std::string describe_sweep(const Sweep& sweep);

/// The progress line.
std::string describe_status(const Status& status);

std::string describe_factor(const Job& job, Uint128 factor);

/// "no factor for M67 from 2^1 to 2^20", "found 2 factors for M11 from 2^1 to 2^11"
std::string describe_result(const Result& result);

}  // namespace tercet::mersenne
