// verify(): reads a file of results or audit records, and has each line judged.
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <random>
#include <tuple>

#include "mersenne/audit/audit.hpp"
#include "mersenne/numbers.hpp"
#include "runtime/files.hpp"
#include "runtime/text.hpp"

namespace tercet::mersenne {
namespace {

class FileCheck {
 public:
  FileCheck(std::filesystem::path file, const VerifyOptions& options, const Execution& execution)
      : file_(std::move(file)), options_(options), execution_(execution) {}

  std::vector<Verification> run() {
    const std::string text = read_file(file_, kMaxRecordFileBytes);
    std::vector<Verification> verifications;
    std::uint64_t number = 0;
    for (const std::string_view line : split_lines(without_bom(text, file_.string()))) {
      if (execution_.stop.stop_requested()) throw Cancelled();
      ++number;
      if (trim(line).empty()) continue;
      if (auto verification = check_line(line)) {
        verification->line = number;
        verifications.push_back(std::move(*verification));
      }
    }
    if (verifications.empty()) {
      throw InputError(fmt::format("{} has no trial-factoring result or audit record{}", file_.string(),
                                   options_.exponent ? fmt::format(" for the exponent {}", *options_.exponent) : ""));
    }
    return verifications;
  }

 private:
  using Key = std::tuple<Form, std::uint64_t, int, int, std::string>;

  static Key key_of(const Job& job, const std::string& timestamp) {
    return {job.form, job.exponent, job.bit_lo, job.bit_hi, timestamp};
  }

  [[nodiscard]] bool is_wanted(const Job& job) const {
    return options_.exponent.value_or(job.exponent) == job.exponent;
  }

  std::optional<Verification> check_line(std::string_view line) {
    Record record;
    try {
      record = parse_record(line);
    } catch (const InputError& error) {
      Verification unreadable;
      add_problem(unreadable, error.what());
      return unreadable;
    }
    if (const auto* audit = std::get_if<AuditRecord>(&record); audit != nullptr && is_wanted(audit->job)) {
      return check_audit(*audit);
    }
    if (const auto* result = std::get_if<ResultRecord>(&record); result != nullptr && is_wanted(result->job)) {
      return check_result(*result);
    }
    return std::nullopt;
  }

  Verification check_audit(const AuditRecord& record) {
    Verification verification = check_record(record);
    const std::vector<std::uint32_t> classes = classes_to_rerun(record);
    if (classes.empty()) return verification;
    if (!search_) search_ = std::make_unique<Search>(execution_);
    rerun_classes(record, classes, *search_, options_.kernel, verification);
    return verification;
  }

  [[nodiscard]] std::vector<std::uint32_t> classes_to_rerun(const AuditRecord& record) const {
    if (options_.rerun_classes.empty() && options_.rerun_sample == 0) return {};
    const std::set<std::uint32_t> named(options_.rerun_classes.begin(), options_.rerun_classes.end());
    std::vector<std::uint32_t> chosen;
    std::vector<std::uint32_t> others;
    for (const std::uint32_t number : audited_classes(record))
      (named.contains(number) ? chosen : others).push_back(number);
    // Not seeded: whoever made the record must not be able to foresee the sample.
    std::ranges::sample(others, std::back_inserter(chosen), options_.rerun_sample, std::random_device());
    std::ranges::sort(chosen);
    return chosen;
  }

  Verification check_result(const ResultRecord& result) {
    const bool is_ours = result.program == kProgramName;
    const std::optional<AuditRecord> audit = is_ours ? audit_record_for(result) : std::nullopt;
    Verification verification;
    verification.job = result.job;
    verification.verdict = Verdict::not_audited;
    if (audit) {
      verification = check_audit(*audit);
    } else if (is_ours) {
      add_problem(verification,
                  fmt::format("{} has no record with this job, these factors and this time", kAuditFileName));
    }
    verification.factor_count = result.factors.size();
    if ((is_ours || !result.checksum.empty()) && !equal_ignoring_case(result.checksum, result_checksum(result))) {
      add_problem(verification, "the checksum is wrong");
    }
    for (const Uint128 factor : result.factors) {
      if (!is_divisor(result.job, factor)) add_problem(verification, fmt::format("{} is not a factor", factor));
    }
    for (const std::string& known : result.known_factors) {
      if (!is_divisor(result.job, known)) add_problem(verification, "the known factor " + excerpt(known) + " is false");
    }
    return verification;
  }

  std::optional<AuditRecord> audit_record_for(const ResultRecord& result) {
    if (!audit_text_) index_audit_file();
    const auto [first, end] = audit_lines_.equal_range(key_of(result.job, result.timestamp));
    for (auto entry = first; entry != end; ++entry) {
      AuditRecord audit = std::get<AuditRecord>(parse_record(entry->second));
      std::vector<Uint128> reported = audit.factors;
      for (const Uint128 known : audit.known_factors) std::erase(reported, known);
      const bool is_complete = audit.audit.end_class == kClassCount && covers_bit_range(audit.job);
      if (reported == result.factors && is_complete == result.range_complete) return audit;
    }
    return std::nullopt;
  }

  void index_audit_file() {
    audit_text_ = read_file_if_present(file_.parent_path() / kAuditFileName, kMaxRecordFileBytes).value_or("");
    for (const std::string_view line : split_lines(without_bom(*audit_text_, kAuditFileName))) {
      try {
        const Record record = parse_record(line);
        if (const auto* audit = std::get_if<AuditRecord>(&record))
          audit_lines_.emplace(key_of(audit->job, audit->timestamp), line);
      } catch (const InputError&) {
        continue;  // its result fails for want of a record
      }
    }
  }

  std::filesystem::path file_;
  const VerifyOptions& options_;
  const Execution& execution_;
  std::unique_ptr<Search> search_;
  std::optional<std::string> audit_text_;
  std::multimap<Key, std::string_view> audit_lines_;
};

}  // namespace

std::vector<Verification> verify(const std::filesystem::path& file, const VerifyOptions& options,
                                 const Execution& execution) {
  check_device_text(execution.device);
  return FileCheck(file, options, execution).run();
}

}  // namespace tercet::mersenne
