// The input and output of `ldpc encode` and `decode`: files, or the standard streams.
#pragma once

#include <fstream>
#include <optional>

#include "cli/command.hpp"
#include "ldpc/io/frame_files.hpp"

namespace tercet::cli {

struct FrameFileOptions {
  std::string input = "-";
  std::string output = "-";
  std::optional<ldpc::FrameFormat> input_format;
  std::optional<ldpc::FrameFormat> output_format;
  std::optional<std::uint32_t> batch;

  // The frames to take at a time, where the longest form of one has `length` values.
  [[nodiscard]] std::size_t batch_frames(std::size_t length) const;
};

// FILE, --output, --input-format, --output-format and --batch.
void add_frame_file_options(Command& command, FrameFileOptions& options);

class FrameInput {
 public:
  FrameInput(const FrameFileOptions& options, ldpc::FrameShape shape);

  std::span<float> read(std::size_t max_frames) { return reader_.read(max_frames); }

 private:
  std::filebuf file_;
  ldpc::FrameReader reader_;
};

// "-" is standard output. A regular file takes its new content only at commit(), so a failed run leaves it as it was.
class OutputStream {
 public:
  explicit OutputStream(const std::string& path);
  ~OutputStream();
  OutputStream(const OutputStream&) = delete;
  OutputStream& operator=(const OutputStream&) = delete;

  std::ostream& stream();
  [[nodiscard]] bool can_seek() const { return !temporary_.empty(); }
  // Both throw FileError if a write has failed.
  void flush();
  void commit();

 private:
  std::filesystem::path path_;
  std::filesystem::path temporary_;
  std::ofstream file_;
};

ldpc::FrameWriter make_frame_writer(OutputStream& output, const FrameFileOptions& options, ldpc::FrameShape shape);

}  // namespace tercet::cli
