// The audit file that a user names.
#include <cerrno>
#include <utility>

#include "mersenne/audit/records.hpp"
#include "mersenne/line_files.hpp"
#include "runtime/output_file.hpp"

namespace tercet::mersenne {

// A regular file is checked as any output is, but then appended to, which several runs may do at once.
AuditFile::AuditFile(std::filesystem::path file) : file_(std::move(file)) {
  check_extension(file_, {".json"});
  try {
    stream_ = std::make_unique<OutputFile>(file_);
    if (stream_->is_replaced()) stream_.reset();
  } catch (const FileError& error) {
    if (error.error_number() != EBUSY) throw;
  }
}

AuditFile::~AuditFile() = default;

void AuditFile::append(std::span<const Result> results) {
  const std::string timestamp = format_timestamp(unix_seconds_now());
  std::string lines;
  for (const Result& result : results) lines.append(format_record(audit_record_of(result, timestamp))).push_back('\n');
  if (stream_) {
    stream_->commit(lines);
  } else {
    append_lines(file_, lines);
  }
}

void append_audit_record(const std::filesystem::path& file, const Result& result) {
  AuditFile(file).append({&result, 1});
}

}  // namespace tercet::mersenne
