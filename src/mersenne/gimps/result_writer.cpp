#include "mersenne/gimps/result_writer.hpp"

#include <algorithm>
#include <iterator>
#include <utility>
#include <vector>

namespace tercet::mersenne {
namespace {

constexpr double kWriteSeconds = 1;
constexpr std::size_t kMostUnwritten = 1 << 14;
// Rewriting then takes some 3% of the time on a disk that syncs 150 MB a second.
constexpr double kEditedBytesPerSecond = 4 << 20;

}  // namespace

int ResultWriter::add(const Assignment& line, Result result, const std::set<std::string>& spent_checkpoints) {
  if (const std::int64_t now = unix_seconds_now(); std::exchange(now_, now) != now) timestamp_ = format_timestamp(now);
  AuditRecord audit = audit_record_of(result, timestamp_);
  const auto is_known = [&](Uint128 factor) { return line.knows(factor); };
  std::ranges::copy_if(result.factors, std::back_inserter(audit.known_factors), is_known);
  std::erase_if(result.factors, is_known);
  ResultRecord record = result_record_of(result, timestamp_, line.known_factors);
  record.user = settings_.user;
  record.computer = settings_.computer;

  const bool drops_rest = !result.factors.empty() && settings_.stop_after_factor != StopAfterFactor::never;
  const int done_bits = drops_rest ? line.job.bit_hi : result.job.bit_hi;
  journal_.audit.lines.append(format_record(audit)).push_back('\n');
  if (settings_.legacy_results) journal_.legacy_results.lines += legacy_results_.format(record, now_);
  if (options_.sweep) {
    journal_.sweep = {*options_.sweep, line.job.exponent};
  } else if (!options_.job) {
    journal_.edits.push_back({line, done_bits});
  }
  journal_.spent_checkpoints.insert(spent_checkpoints.begin(), spent_checkpoints.end());
  if (!spent_checkpoints.empty()) spent_exponents_.insert(line.job.exponent);
  const bool was_long = result.seconds >= kWriteSeconds;
  finished_.push_back({std::move(result), std::move(record)});
  if (was_long || finished_.size() == kMostUnwritten) write();
  write_if_due();
  return done_bits;
}

void ResultWriter::end_sweep() { journal_.sweep = {*options_.sweep, options_.sweep->last_exponent}; }

void ResultWriter::write() {
  write_results();
  const double edited_bytes =
      options_.job || options_.sweep ? 0 : static_cast<double>(size_of_file(folder_.work_file()));
  if (edited_bytes <= std::max(since_edit_.seconds(), kWriteSeconds) * kEditedBytesPerSecond) edit_work();
  log_.flush();
}

void ResultWriter::write_if_due() {
  if (since_results_.seconds() >= kWriteSeconds) write();
}

void ResultWriter::write_all() {
  write_results();
  edit_work();
  log_.flush();
}

void ResultWriter::write_results() {
  // Taken out before anything can throw: what fails here is the next start's to complete or to redo.
  Journal journal = std::exchange(journal_, {});
  std::deque<Finished> finished = std::exchange(finished_, {});
  spent_exponents_.clear();
  if (finished.empty() && !journal.sweep) return;

  folder_.update_ids(journal.edits);
  std::vector<std::string> lines;
  journal.results.lines.reserve(finished.size() * 400);
  for (std::size_t index = 0; index < finished.size(); ++index) {
    if (!journal.edits.empty()) finished[index].record.aid = journal.edits[index].assignment.aid();
    journal.results.lines.append(lines.emplace_back(format_record(finished[index].record))).push_back('\n');
  }
  folder_.report(std::move(journal));
  since_results_.restart();

  for (std::size_t index = 0; index < finished.size(); ++index) {
    ++result_count_;
    log_.add(finished[index].result);
    if (options_.on_result) options_.on_result(finished[index].result, lines[index]);
  }
}

void ResultWriter::edit_work() {
  if (!folder_.has_waiting_edits()) return;
  folder_.edit_work();
  ++edit_count_;
  since_edit_.restart();
}

}  // namespace tercet::mersenne
