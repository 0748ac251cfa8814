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

}  // namespace

std::size_t FrameFileOptions::batch_frames(std::size_t length) const {
  constexpr std::size_t kValuesPerBatch = 1 << 24;
  if (batch == 0U) throw UsageError("--batch must be at least 1");
  return batch.value_or(kValuesPerBatch / length + 1);
}

void add_frame_file_options(Command& command, FrameFileOptions& options) {
  using ldpc::FrameFormat;
  const std::vector<std::pair<std::string, FrameFormat>> formats{{"text", FrameFormat::text},
                                                                 {"f32", FrameFormat::f32},
                                                                 {"npy", FrameFormat::npy},
                                                                 {"u8", FrameFormat::u8},
                                                                 {"packed", FrameFormat::packed}};
  command.option("FILE", "FILE", options.input, "Default: standard input");
  command.option("-o,--output", "FILE", options.output, "Default: standard output");
  command.choice("--input-format", options.input_format, formats, "Default: by extension, else npy or text by content");
  command.choice("--output-format", options.output_format, formats, "Default: by extension, else text");
  command.option("--batch", "FRAMES", options.batch, "Frames to read before answering; give 1 in a live pipe");
}

FrameInput::FrameInput(const FrameFileOptions& options, ldpc::FrameShape shape)
    : reader_(open_frames(file_, options.input), options.input == "-" ? "standard input" : options.input,
              options.input_format ? options.input_format : ldpc::format_of_path(options.input, shape.bits), shape) {}

OutputStream::OutputStream(const std::string& path) : path_(path == "-" ? "standard output" : path) {
  if (path == "-") return;
  std::error_code ignored;
  const fs::file_status status = fs::status(path_, ignored);
  if (fs::is_regular_file(status)) path_ = fs::canonical(path_);
  if (fs::is_regular_file(status) || !fs::exists(status)) temporary_ = path_.string() + ".tmp-tercet";
  file_.open(can_seek() ? temporary_ : path_, std::ios::binary);
  if (!file_) throw_file_error(path, errno);
  if (fs::is_regular_file(status)) fs::permissions(temporary_, status.permissions(), ignored);
}

OutputStream::~OutputStream() {
  std::error_code ignored;
  if (can_seek()) fs::remove(temporary_, ignored);
}

std::ostream& OutputStream::stream() { return file_.is_open() ? file_ : std::cout; }

void OutputStream::flush() {
  if (!stream().flush()) throw_file_error(path_, errno);
}

void OutputStream::commit() {
  flush();
  if (can_seek()) rename_file(temporary_, path_);
}

ldpc::FrameWriter make_frame_writer(OutputStream& output, const FrameFileOptions& options, ldpc::FrameShape shape) {
  const auto format = options.output_format ? options.output_format : ldpc::format_of_path(options.output, shape.bits);
  return {output.stream(), output.can_seek(), format.value_or(ldpc::FrameFormat::text), shape};
}

}  // namespace tercet::cli
