#include "mersenne/audit/records.hpp"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <algorithm>
#include <ctime>
#include <iterator>
#include <nlohmann/json.hpp>
#include <utility>

#include "mersenne/backend.hpp"
#include "mersenne/numbers.hpp"
#include "runtime/text.hpp"

namespace tercet::mersenne {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kAuditVersion = 1;

// A reader that knows nothing of forms must not take a Wagstaff record for a Mersenne one, so these differ too.
const char* work_type(Form form) { return form == Form::wagstaff ? "TF-Wagstaff" : "TF"; }
const char* residue_name(Form form) { return form == Form::wagstaff ? "-2^-p mod q" : "2^-p mod q"; }

// GIMPS's words for them.
constexpr const char* kSystemName = "Linux";
#if defined(__aarch64__)
constexpr const char* kArchitectureName = "ARM64";
#elif defined(__x86_64__)
constexpr const char* kArchitectureName = "x86_64";
#else
constexpr const char* kArchitectureName = "";
#endif

// Writes an object as it goes. A sweep has two lines for each of its exponents, and building each as a tree would take
// longer than the search.
class ObjectWriter {
 public:
  ObjectWriter() { line_.reserve(400); }

  ObjectWriter& value(std::string_view key, const auto& number_or_truth) {
    fmt::format_to(start(key), "{}", number_or_truth);
    return *this;
  }

  ObjectWriter& text(std::string_view key, std::string_view content) {
    const auto is_plain = [](char byte) { return byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\'; };
    start(key);
    if (std::ranges::all_of(content, is_plain)) {
      line_.append(1, '"').append(content).push_back('"');
    } else {
      line_ += Json(content).dump(-1, ' ', false, Json::error_handler_t::replace);
    }
    return *this;
  }

  ObjectWriter& text_if_known(std::string_view key, std::string_view content) {
    return content.empty() ? *this : text(key, content);
  }

  ObjectWriter& decimals(std::string_view key, const auto& numbers) {
    if (numbers.empty()) return value(key, "[]");
    fmt::format_to(start(key), "[\"{}\"]", fmt::join(numbers, "\",\""));
    return *this;
  }

  ObjectWriter& open(std::string_view key) {
    *start(key) = '{';
    return *this;
  }

  ObjectWriter& close() {
    line_ += '}';
    return *this;
  }

  std::string finish() { return std::move(close().line_); }

 private:
  std::back_insert_iterator<std::string> start(std::string_view key) {
    if (line_.back() != '{') line_ += ',';
    line_.append(1, '"').append(key).append("\":");
    return std::back_inserter(line_);
  }

  std::string line_ = "{";
};

// Ascending, each once, and without leading zeros.
std::vector<std::string> in_order(std::vector<std::string> decimals) {
  for (std::string& decimal : decimals) decimal.erase(0, std::min(decimal.find_first_not_of('0'), decimal.size() - 1));
  std::ranges::sort(decimals, {}, [](const std::string& one) { return std::pair(one.size(), std::string_view(one)); });
  decimals.erase(std::unique(decimals.begin(), decimals.end()), decimals.end());
  return decimals;
}

[[noreturn]] void refuse_field(const char* key, std::string_view kind) {
  throw InputError(fmt::format("the field \"{}\" is missing, or is not {}", key, kind));
}

// Null if there is no such field.
const Json& field(const Json& object, const char* key) {
  static const Json null;
  const auto found = object.find(key);
  return found == object.end() ? null : *found;
}

std::uint64_t number_field(const Json& object, const char* key, std::uint64_t most) {
  const Json& value = field(object, key);
  if (!value.is_number_unsigned() || value.get<std::uint64_t>() > most) {
    refuse_field(key, fmt::format("a number from 0 to {}", most));
  }
  return value.get<std::uint64_t>();
}

std::uint32_t class_field(const Json& object, const char* key) {
  return static_cast<std::uint32_t>(number_field(object, key, kClassCount));
}

// Empty if there is no such field.
std::string text_field(const Json& object, const char* key) {
  const Json& value = field(object, key);
  if (!value.is_null() && !value.is_string()) refuse_field(key, "a string");
  return value.is_null() ? "" : value.get<std::string>();
}

// Empty if there is no such field.
std::vector<Uint128> decimals_field(const Json& object, const char* key) {
  const Json& array = field(object, key);
  if (!array.is_null() && !array.is_array()) refuse_field(key, "a list");
  std::vector<Uint128> values;
  for (const Json& element : array) {
    const auto value = element.is_string() ? parse_decimal(element.get<std::string>()) : std::nullopt;
    if (!value) refuse_field(key, "a list of decimal strings below 2^128");
    values.push_back(*value);
  }
  return values;
}

std::vector<std::string> known_factors_field(const Json& object) {
  constexpr const char* kKey = "known-factors";
  const Json& array = field(object, kKey);
  if (!array.is_null() && !array.is_array()) refuse_field(kKey, "a list");
  std::vector<std::string> factors;
  for (const Json& element : array) {
    factors.push_back(element.is_string() ? element.get<std::string>() : "");
    if (!is_long_decimal(factors.back())) refuse_field(kKey, "a list of decimal strings");
  }
  return in_order(std::move(factors));
}

Job job_fields(const Json& object) {
  Job job{number_field(object, "exponent", ~std::uint64_t{0}),
          static_cast<int>(number_field(object, "bitlo", kMaxFactorBits)),
          static_cast<int>(number_field(object, "bithi", kMaxFactorBits))};
  if (const std::string form = text_field(object, "form"); !form.empty()) {
    if (form != "wagstaff") refuse_field("form", "wagstaff");
    job.form = Form::wagstaff;
  }
  if (const std::vector<Uint128> ends = decimals_field(object, "krange"); !ends.empty()) {
    if (ends.size() != 2) refuse_field("krange", "a pair");
    job.k_range = KRange{ends[0], ends[1]};
  }
  try {
    check_job(job);
  } catch (const UsageError& error) {
    throw InputError(error.what());
  }
  return job;
}

ResultRecord read_result_record(const Json& object) {
  ResultRecord record;
  record.job = job_fields(object);
  record.factors = decimals_field(object, "factors");
  record.known_factors = known_factors_field(object);
  if (text_field(object, "worktype") != work_type(record.job.form))
    throw InputError("the work type does not fit the form");
  if (text_field(object, "status") != (record.factors.empty() ? "NF" : "F")) {
    throw InputError("the status does not fit the list of factors");
  }
  if (!field(object, "rangecomplete").is_boolean()) refuse_field("rangecomplete", "true or false");
  record.range_complete = field(object, "rangecomplete").get<bool>();
  const Json& program = field(object, "program");
  record.program = text_field(program, "name");
  record.version = text_field(program, "version");
  record.kernel = text_field(program, "kernel");
  record.details = text_field(program, "details");
  record.timestamp = text_field(object, "timestamp");
  record.user = text_field(object, "user");
  record.computer = text_field(object, "computer");
  record.aid = text_field(object, "aid");
  record.system = text_field(field(object, "os"), "os");
  record.architecture = text_field(field(object, "os"), "architecture");
  record.checksum = text_field(field(object, "checksum"), "checksum");
  return record;
}

AuditRecord read_audit_record(const Json& object) {
  if (const auto version = number_field(object, "audit", ~std::uint32_t{0}); version != kAuditVersion) {
    throw InputError(
        fmt::format("this is an audit record of version {}, and only {} is known", version, kAuditVersion));
  }
  AuditRecord record;
  record.job = job_fields(object);
  if (text_field(object, "residue") != residue_name(record.job.form)) {
    throw InputError(fmt::format("the witness test is not on {}", residue_name(record.job.form)));
  }
  record.factors = decimals_field(object, "factors");
  record.known_factors = decimals_field(object, "knownfactors");
  record.audit.witness_bits = static_cast<int>(number_field(object, "witnessbits", kMaxWitnessBits));
  record.audit.end_class = class_field(object, "endclass");
  if (const Json& taken_over = field(object, "takenover"); !taken_over.is_null()) {
    record.audit.taken_over = {class_field(taken_over, "modulus"), class_field(taken_over, "endclass")};
    const std::uint32_t modulus = record.audit.taken_over.modulus;
    if (modulus == 0 || kClassCount % modulus != 0) refuse_field("modulus", "a divisor of 4620");
  }
  record.audit.witnesses = decimals_field(object, "witnesses");
  record.kernel = text_field(object, "kernel");
  record.device = text_field(object, "device");
  record.timestamp = text_field(object, "timestamp");
  return record;
}

}  // namespace

std::string format_timestamp(std::int64_t unix_seconds) {
  return fmt::format("{:%Y-%m-%d %H:%M:%S}", fmt::gmtime(unix_seconds));
}

std::int64_t unix_seconds_now() { return std::time(nullptr); }

ResultRecord result_record_of(const Result& result, const std::string& timestamp,
                              const std::vector<std::string>& known_factors) {
  ResultRecord record;
  record.job = result.job;
  record.factors = result.factors;
  record.range_complete = result.range_complete;
  record.program = kProgramName;
  record.version = version();
  record.kernel = result.kernel;
  record.details = result.device;
  record.timestamp = timestamp;
  record.system = kSystemName;
  record.architecture = kArchitectureName;
  record.known_factors = in_order(known_factors);
  std::erase_if(record.known_factors, [&](const std::string& known) { return !is_divisor(result.job, known); });
  record.checksum = result_checksum(record);
  return record;
}

AuditRecord audit_record_of(const Result& result, const std::string& timestamp) {
  return {result.job, result.factors, {}, result.audit, result.kernel, result.device, timestamp};
}

std::string result_checksum(const ResultRecord& record) {
  const std::string text =
      fmt::format("{};{};{};{};{};{};{:d};;;{};{};{};{};{};{};{}", record.job.exponent, work_type(record.job.form),
                  fmt::join(record.factors, ","), fmt::join(record.known_factors, ","), record.job.bit_lo,
                  record.job.bit_hi, record.range_complete, record.program, record.version, record.kernel,
                  record.details, record.system, record.architecture, record.timestamp);
  return fmt::format("{:08X}", crc32_of(text));
}

std::string format_record(const ResultRecord& record) {
  const Job& job = record.job;
  ObjectWriter object;
  object.value("exponent", job.exponent).text("worktype", work_type(job.form));
  if (job.form == Form::wagstaff) object.text("form", "wagstaff");
  object.text("status", record.factors.empty() ? "NF" : "F");
  object.value("bitlo", job.bit_lo).value("bithi", job.bit_hi).value("rangecomplete", record.range_complete);
  if (!record.factors.empty()) object.decimals("factors", record.factors);
  if (!record.known_factors.empty()) object.decimals("known-factors", record.known_factors);
  object.open("program").text("name", record.program).text("version", record.version).text("kernel", record.kernel);
  object.text_if_known("details", record.details).close().text("timestamp", record.timestamp);
  object.text_if_known("user", record.user).text_if_known("computer", record.computer).text_if_known("aid", record.aid);
  object.open("os").text("os", record.system).text("architecture", record.architecture).close();
  return object.open("checksum").value("version", 1).text("checksum", record.checksum).close().finish();
}

std::string format_record(const AuditRecord& record) {
  const Job& job = record.job;
  const Audit& audit = record.audit;
  ObjectWriter object;
  object.value("audit", kAuditVersion);
  if (job.form == Form::wagstaff) object.text("form", "wagstaff");
  object.value("exponent", job.exponent).value("bitlo", job.bit_lo).value("bithi", job.bit_hi);
  if (job.k_range) object.decimals("krange", std::vector{job.k_range->first, job.k_range->last});
  object.value("endclass", audit.end_class);
  if (audit.taken_over != TakenOver{}) {
    object.open("takenover").value("modulus", audit.taken_over.modulus).value("endclass", audit.taken_over.end).close();
  }
  object.decimals("factors", record.factors);
  if (!record.known_factors.empty()) object.decimals("knownfactors", record.known_factors);
  object.text("kernel", record.kernel).text("device", record.device).text("timestamp", record.timestamp);
  object.text("residue", residue_name(job.form)).value("witnessbits", audit.witness_bits);
  return object.decimals("witnesses", audit.witnesses).finish();
}

Record parse_record(std::string_view line) {
  // The longest audit record has some 15,000 witnesses of 33 digits.
  constexpr std::size_t kLongestLine = 1 << 20;
  constexpr std::ptrdiff_t kMostFieldsAndLists = 1000;  // bounds the nesting, and the linear look-up of keys
  const auto opens = [](char character) { return character == ':' || character == '['; };
  if (line.size() > kLongestLine || std::ranges::count_if(line, opens) > kMostFieldsAndLists) {
    throw InputError("the line is too long for a result or an audit record");
  }
  const Json object = Json::parse(line, nullptr, false);
  if (!object.is_object()) throw InputError("the line is not a whole JSON object");
  if (object.contains("audit")) return read_audit_record(object);
  if (!object.contains("worktype")) throw InputError("the line is neither a result nor an audit record");
  const std::string type = text_field(object, "worktype");
  if (type != work_type(Form::mersenne) && type != work_type(Form::wagstaff)) return OtherRecord{};
  return read_result_record(object);
}

}  // namespace tercet::mersenne
