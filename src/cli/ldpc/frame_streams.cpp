#include "cli/ldpc/frame_streams.hpp"

#include <algorithm>
#include <cerrno>
#include <iostream>

#include "runtime/files.hpp"

namespace tercet::cli {
namespace {

namespace fs = std::filesystem;

std::streambuf& open_frames(std::filebuf& file, const std::string& path) {
  if (path == "-") return *std::cin.rdbuf();
  std::error_code ignored;
  if (fs::is_directory(path, ignored)) throw_file_error(path, EISDIR);
  if (file.open(path, std::ios::in | std::ios::binary) == nullptr) throw_file_error(path, errno);
  return file;
}

std::string extension_of(const std::string& path) { return to_lower(fs::path(path).extension().string()); }

ldpc::FrameFormat frame_format_to_write(const FrameFileOptions& options, ldpc::FrameShape shape) {
  using ldpc::FrameFormat;
  check_extension(options.output, {".txt", ".csv", ".tsv", ".npy", ".f32", ".i8", ".u8"});
  const FrameFormat format = options.output_format
                                 ? *options.output_format
                                 : ldpc::format_of_path(options.output, shape.bits)
                                       .value_or(shape.complex ? FrameFormat::f32 : FrameFormat::text);
  const bool is_kept =
      extension_of(options.output) == ".npy" ? format == FrameFormat::npy : format == FrameFormat::text;
  if (!is_kept && promises_other_format(options.output, {})) {
    throw UsageError(options.output + ": the name promises another format than " +
                     (shape.complex ? "symbols have" : "--output-format gives"));
  }
  return format;
}

char separator_for(const std::string& path) {
  if (extension_of(path) == ".csv") return ',';
  return extension_of(path) == ".tsv" ? '\t' : ' ';
}

}  // namespace

std::size_t FrameFileOptions::batch_frames(std::size_t length) const {
  constexpr std::size_t kValuesPerBatch = 1 << 24;
  if (batch == 0U) throw UsageError("--batch must be at least 1");
  return batch.value_or(kValuesPerBatch / length + 1);
}

void add_frame_file_options(Command& command, FrameFileOptions& options) {
  using ldpc::FrameFormat;
  const std::vector<std::pair<std::string, FrameFormat>> formats{
      {"text", FrameFormat::text}, {"f32", FrameFormat::f32}, {"i8", FrameFormat::i8},
      {"npy", FrameFormat::npy},   {"u8", FrameFormat::u8},   {"packed", FrameFormat::packed}};
  command.option("FILE", "FILE", options.input, "Default: standard input");
  command.option("-o,--output", "FILE", options.output, "Default: standard output");
  command.choice("--input-format", options.input_format, formats, "Default: by extension, else npy or text by content");
  command.choice("--output-format", options.output_format, formats, "Default: by extension, else text");
  command.flag("--frames-in-columns", options.in_columns, "A text or npy input has a frame to a column, as in MATLAB");
  command.flag("--allow-cut", options.allow_cut, "If the input ends within a frame, keep the whole ones and only warn");
  command.option("--batch", "FRAMES", options.batch, "Frames to read before answering; give 1 in a live pipe");
}

FrameInput::FrameInput(const FrameFileOptions& options, ldpc::FrameShape shape, const Execution& execution)
    : execution_(execution),
      allow_cut_(options.allow_cut),
      reader_(open_frames(file_, options.input), options.input == "-" ? "standard input" : printable(options.input),
              shape,
              {.format = options.input_format,
               .in_columns = options.in_columns,
               .warn = [&execution](std::string_view text) { execution.say(Severity::warning, text); }}) {}

std::span<float> FrameInput::read(std::size_t max_frames) {
  try {
    return reader_.read(max_frames);
  } catch (const ldpc::CutInput& cut) {
    cut_ = cut.what();
    return {};
  }
}

void FrameInput::require_whole() const {
  if (cut_.empty()) return;
  if (!allow_cut_) throw InputError(cut_ + "; to keep the whole frames before the cut in a file, give --allow-cut");
  execution_.say(Severity::warning, cut_ + "; that last frame is left out");
}

FrameOutput::FrameOutput(const FrameFileOptions& options, ldpc::FrameShape shape, const std::string& code)
    : format_(frame_format_to_write(options, shape)),
      file_(options.output, {options.input, code}),
      writer_(file_.stream(), file_.is_replaced(), format_, shape, separator_for(options.output)) {}

void FrameOutput::finish(const FrameInput& input) {
  writer_.finish();
  file_.stream().flush();
  input.require_whole();
  file_.commit();
}

}  // namespace tercet::cli
