// The input and output of `ldpc encode` and `decode`: files, or the standard streams.
#pragma once

#include <fstream>
#include <optional>

#include "cli/command.hpp"
#include "ldpc/io/frame_files.hpp"
#include "runtime/output_file.hpp"
#include "tercet/device.hpp"
#include "tercet/ldpc/standard_link.hpp"

namespace tercet::cli {

struct FrameFileOptions {
  std::string input = "-";
  std::string output = "-";
  std::optional<ldpc::FrameFormat> input_format;
  std::optional<ldpc::FrameFormat> output_format;
  bool in_columns = false;
  bool allow_cut = false;
  std::optional<std::uint32_t> batch;

  // The frames to take at a time, where the longest form of one has `length` values.
  [[nodiscard]] std::size_t batch_frames(std::size_t length) const;
};

// FILE, --output, --input-format, --output-format, --frames-in-columns, --allow-cut and --batch.
void add_frame_file_options(Command& command, FrameFileOptions& options);

inline ldpc::FrameShape symbol_shape(const ldpc::Modem& modem) {
  return {.length = 2 * std::size_t{modem.frame_symbols()}, .complex = true};
}

class FrameInput {
 public:
  // Refers to `execution`, for its warnings.
  FrameInput(const FrameFileOptions& options, ldpc::FrameShape shape, const Execution& execution);

  // Empty after the last whole frame.
  std::span<float> read(std::size_t max_frames);
  // Throws InputError if the input ended within a frame, unless that is allowed.
  void require_whole() const;

 private:
  const Execution& execution_;
  bool allow_cut_;
  std::filebuf file_;
  ldpc::FrameReader reader_;
  std::string cut_;
};

// A regular file takes its new content only at finish(), so a failed run leaves it as it was.
class FrameOutput {
 public:
  // `code` is the argument CODE, which may name an input too.
  FrameOutput(const FrameFileOptions& options, ldpc::FrameShape shape, const std::string& code);

  [[nodiscard]] ldpc::FrameFormat format() const { return format_; }

  template <class Value>
  void write(std::span<const Value> frames) {
    writer_.write(frames);
    file_.stream().flush();
  }
  void finish(const FrameInput& input);

 private:
  ldpc::FrameFormat format_;
  OutputFile file_;
  ldpc::FrameWriter writer_;
};

}  // namespace tercet::cli
