// Trial factoring of Mersenne and Wagstaff numbers, the files of GIMPS, and the audit of "no factor" results.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tercet/device.hpp"

namespace tercet {
class OutputFile;
}

namespace tercet::mersenne {

using Uint128 = __uint128_t;

std::string to_decimal(Uint128 value);
/// Nothing unless the text is all digits, and fits.
std::optional<Uint128> parse_decimal(std::string_view text);

inline constexpr int kMaxFactorBits = 120;
/// A candidate q = 2kp + 1 belongs to class k mod kClassCount. Classes are searched in rising order.
inline constexpr std::uint32_t kClassCount = 4620;
inline constexpr int kMaxWitnesses = 10000;

/// Both ends count.
struct KRange {
  Uint128 first = 1;
  Uint128 last = 0;

  bool operator==(const KRange&) const = default;
};

/// The number that an exponent p stands for.
enum class Form : std::uint8_t {
  mersenne,  ///< 2^p - 1
  wagstaff,  ///< (2^p + 1) / 3, for an odd p
};

/// The search for the number's prime factors q = 2kp + 1 with 2^bit_lo <= q < 2^bit_hi.
struct Job {
  std::uint64_t exponent = 0;  ///< p, a prime.
  int bit_lo = 0;
  int bit_hi = 0;                                ///< Above bit_lo, and at most kMaxFactorBits.
  std::optional<KRange> k_range = std::nullopt;  ///< Narrows the bit range.
  Form form = Form::mersenne;

  bool operator==(const Job&) const = default;
};

/// Throws UsageError, with the reason, for a job that cannot be run.
void check_job(const Job& job);

/// The values of k that a job covers; first > last if there are none. It stops short of the number itself.
KRange k_range_of(const Job& job);

/// The size of a job in GIMPS's unit of credit; with a k_range, the share of it that the range covers.
double ghz_days(const Job& job);

/// How far a running job has come.
struct Status {
  Job job;
  std::uint32_t current_class = 0;  ///< The classes below it are done.
  double fraction_done = 0;         ///< Earlier runs included.
  double seconds = 0;               ///< Over which the rate was measured; the devices' start-up is left out.
  double ghz_days_per_day = 0;
  double seconds_left = 0;
  double seconds_of_later_stages = 0;  ///< In work(): for the rest of the line that this job is a stage of.
  /// An estimate for the rest of the queue of work(), or for the later exponents of a sweep.
  std::optional<double> seconds_of_later_jobs = std::nullopt;
  std::optional<double> fraction_of_sweep = std::nullopt;
};

/// The callbacks run on the calling thread.
struct Options {
  std::string kernel;  ///< Empty: the fastest on each device.
  /// About how many witnesses to collect, up to kMaxWitnesses; 0 turns the audit off. By default the number grows with
  /// the job, to about 1,500.
  std::optional<int> witnesses;
  std::function<void(const Status&)> on_status;
  std::function<void(const Job&, Uint128 factor)> on_factor;  ///< As soon as one is found.
  double gpu_share = 1;  ///< The share of the time that each GPU may be busy, from 0.01 to 1.
  /// The threads that search on the CPU, the calling one perhaps among them, get at least this nice value, up to 19.
  /// They keep it afterwards, since only root may take it back.
  int niceness = 0;
};

/// The classes that another program had searched before Tercet took its job over: those below `end`, modulo `modulus`.
struct TakenOver {
  std::uint32_t modulus = kClassCount;  ///< The other program's number of classes: 4620 or 420.
  std::uint32_t end = 0;

  [[nodiscard]] bool contains(std::uint32_t class_number) const { return class_number % modulus < end; }
  bool operator==(const TakenOver&) const = default;
};

/// Evidence of the work done. A witness is a k for which q = 2kp + 1 is prime and 2^-p mod q, though not 1, is 1 modulo
/// 2^witness_bits; for a Wagstaff number, -2^-p mod q. Only a search finds them, and each takes one powering to check.
struct Audit {
  int witness_bits = 0;                   ///< 0: the job was not audited.
  TakenOver taken_over;                   ///< These classes are not audited.
  std::uint32_t end_class = kClassCount;  ///< Less if the job stopped after a factor.
  std::vector<Uint128> witnesses;         ///< Ascending. The same on every device.

  bool operator==(const Audit&) const = default;
};

struct Result {
  Job job;
  std::vector<Uint128> factors;  ///< The prime factors in the range, ascending; never the number itself.
  bool range_complete = false;   ///< Whether the whole bit range was searched.
  Audit audit;
  std::string kernel;
  std::string device;
  double seconds = 0;
};

/// Runs a job, and writes no file. Throws DeviceError if the audit shows that a device is faulty.
Result factor(const Job& job, const Options& options = {}, const Execution& execution = {});

/// A job for every prime exponent of a range.
struct Sweep {
  std::uint64_t first_exponent = 0;  ///< Both ends count, and neither need be prime.
  std::uint64_t last_exponent = 0;
  int bit_lo = 0;
  int bit_hi = 0;
  std::optional<KRange> k_range = std::nullopt;
  Form form = Form::mersenne;

  [[nodiscard]] Job job(std::uint64_t exponent) const { return {exponent, bit_lo, bit_hi, k_range, form}; }
  bool operator==(const Sweep&) const = default;
};

/// Throws UsageError, with the reason, for a sweep that cannot be run.
void check_sweep(const Sweep& sweep);

/// Runs a sweep, and hands its results over by rising exponent. Small jobs are searched many at a time, unless a kernel
/// is named: they call no Options::on_factor, and by default have just enough witnesses to watch the devices.
void sweep(const Sweep& sweep, const std::function<void(std::span<const Result>)>& on_results,
           const Options& options = {}, const Execution& execution = {});

/// An audit file, which verify() reads. Make it before the work: it throws FileError if it cannot be written.
class AuditFile {
 public:
  /// A regular file is appended to. "-" is standard output.
  explicit AuditFile(std::filesystem::path file);
  ~AuditFile();
  AuditFile(const AuditFile&) = delete;
  AuditFile& operator=(const AuditFile&) = delete;

  /// Adds a record for each result.
  void append(std::span<const Result> results);

 private:
  std::filesystem::path file_;
  std::unique_ptr<OutputFile> stream_;  // unless it is a regular file
};

/// Adds the result's record to an audit file.
void append_audit_record(const std::filesystem::path& file, const Result& result);

// ---- A GIMPS work folder ----

struct WorkOptions {
  Options search;
  /// Runs this job, which has no k_range, in place of worktodo.txt.
  std::optional<Job> job;
  /// Called once a result is on the disk, with its line of results.json.txt. Known factors are not among its factors.
  std::function<void(const Result&, std::string_view line)> on_result;
  /// Runs this sweep, which has no k_range, in place of worktodo.txt. A later call carries on where this one stops.
  std::optional<Sweep> sweep = std::nullopt;
  /// Of the lines of worktodo.txt. A folder is for one form only, and is refused for the other.
  Form form = Form::mersenne;
  /// When there is no work, or no work file, sleep until there is. Only Execution::stop then ends the call.
  bool wait = false;
  /// Called when such a sleep begins. The call then holds no device.
  std::function<void()> on_idle = nullptr;
  std::filesystem::path ini_file = {};  ///< In place of the folder's mfaktc.ini.
};

struct WorkSummary {
  std::uint64_t result_count = 0;
  bool interrupted = false;  ///< By Execution::stop. The next call carries on from there.
};

/// Runs the Factor lines of the folder's worktodo.txt, as its mfaktc.ini directs, until none is left. Results go to
/// results.json.txt, and their witnesses to audit.json.txt. Safe against a crash or a full disk at any moment.
WorkSummary work(const std::filesystem::path& folder, const WorkOptions& options = {}, const Execution& execution = {});

enum class Selection : std::uint8_t {
  all,
  unsent,                 ///< Not in results_sent.txt, and not a stage of an assignment that is still in the work file.
  unsent_to_primenet,     ///< Those of them with an exponent below 10^9.
  unsent_to_mersenne_ca,  ///< The others.
};

/// The lines that Tercet wrote to the folder's results.json.txt.
std::vector<std::string> result_lines(const std::filesystem::path& folder, Selection selection,
                                      const Execution& execution = {}, const std::filesystem::path& ini_file = {});

/// Adds these lines to the folder's results_sent.txt.
void mark_sent(const std::filesystem::path& folder, const std::vector<std::string>& lines);

// ---- Checking results ----

struct VerifyOptions {
  std::optional<std::uint64_t> exponent;  ///< Check only the records of this exponent.
  /// Classes to search again, and compare exactly. Those that a record does not cover are left out.
  std::vector<std::uint32_t> rerun_classes;
  std::uint32_t rerun_sample = 0;  ///< So many more, drawn at random for each record.
  std::string kernel;
};

enum class Verdict : std::uint8_t {
  passed,
  partly_audited,  ///< Nothing is wrong, but some classes were taken over from another program.
  not_audited,     ///< Nothing is wrong, but there are too few witnesses to expect, or none were collected.
  failed,
};

struct Verification {
  std::uint64_t line = 0;  ///< From 1.
  Job job;                 ///< Empty if the line cannot be read.
  Verdict verdict = Verdict::failed;
  std::vector<std::string> problems;  ///< Why it failed.
  std::uint64_t factor_count = 0;
  std::uint64_t witness_count = 0;
  double expected_witnesses = 0;
  std::uint32_t classes_taken_over = 0;  ///< Of the 960 that can hold a factor.
  std::uint32_t classes_rerun = 0;
};

/// Checks each line of an audit file, or of a results.json.txt against the audit.json.txt beside it. Uses a device only
/// to search classes again. Throws InputError if there is no line to check.
std::vector<Verification> verify(const std::filesystem::path& file, const VerifyOptions& options = {},
                                 const Execution& execution = {});

}  // namespace tercet::mersenne
