// The two kinds of JSON line that record a job: its GIMPS result, and its audit record.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "tercet/mersenne.hpp"

namespace tercet::mersenne {

inline constexpr std::string_view kProgramName = "Tercet";
inline constexpr std::string_view kAuditFileName = "audit.json.txt";
inline constexpr std::uint64_t kMaxRecordFileBytes = std::uint64_t{2} << 30;

/// A line of results.json.txt.
struct ResultRecord {
  Job job;
  std::vector<Uint128> factors;
  bool range_complete = true;
  std::string program;
  std::string version;
  std::string kernel;
  std::string details;
  std::string timestamp;
  std::string user;  ///< This and the next two may be empty.
  std::string computer;
  std::string aid;
  std::string system;
  std::string architecture;
  std::string checksum;                         ///< Empty in the lines of old programs.
  std::vector<std::string> known_factors = {};  ///< Those of the work line: decimal, ascending, and of any size.

  bool operator==(const ResultRecord&) const = default;
};

/// A line of audit.json.txt.
struct AuditRecord {
  Job job;
  std::vector<Uint128> factors;
  std::vector<Uint128> known_factors;  ///< Those of `factors` that the result leaves out.
  Audit audit;
  std::string kernel;
  std::string device;
  std::string timestamp;  ///< As in the result, which ties the two together.

  bool operator==(const AuditRecord&) const = default;
};

/// The result of a kind of work other than trial factoring.
struct OtherRecord {};

using Record = std::variant<OtherRecord, ResultRecord, AuditRecord>;

/// "YYYY-MM-DD HH:MM:SS", in UTC.
std::string format_timestamp(std::int64_t unix_seconds);
std::int64_t unix_seconds_now();

/// With our own name, this machine's system, and the checksum. Of the known factors it keeps those that are true.
ResultRecord result_record_of(const Result& result, const std::string& timestamp,
                              const std::vector<std::string>& known_factors = {});
AuditRecord audit_record_of(const Result& result, const std::string& timestamp);

/// What the record's checksum should be.
std::string result_checksum(const ResultRecord& record);

/// Both without a line end.
std::string format_record(const ResultRecord& record);
std::string format_record(const AuditRecord& record);

/// Checks the form and the limits of the fields, not their truth. Throws InputError, with the reason.
Record parse_record(std::string_view line);

}  // namespace tercet::mersenne
