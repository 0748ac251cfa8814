#include "ldpc/code/matrix_output.hpp"

#include <fmt/core.h>

#include "ldpc/names.hpp"
#include "runtime/text.hpp"

namespace tercet::ldpc {
namespace {

MatrixFormat format_to_write(const std::filesystem::path& path, std::optional<MatrixFormat> format) {
  check_extension(path, {".alist", ".qc", ".mtx"});
  for (const auto& [word, named] : named_values<MatrixFormat>()) {
    if (!equal_ignoring_case(path.extension().string(), "." + word)) continue;
    if (format.value_or(named) == named) return named;
    throw UsageError(fmt::format("{}: the name says {}, but the format is {}", path.string(), word, name_of(*format)));
  }
  return format.value_or(MatrixFormat::alist);
}

}  // namespace

std::vector<std::string_view> words_of(MatrixFormat) { return {"alist", "qc", "mtx"}; }

MatrixOutput::MatrixOutput(const std::filesystem::path& path, std::optional<MatrixFormat> format,
                           const std::vector<std::filesystem::path>& inputs)
    : format_(format_to_write(path, format)), file_(path, inputs) {}

void MatrixOutput::commit(const Code& code, const NoticeCallback& warn) {
  file_.commit(matrix_text(code, format_));
  if (code.punctured().empty() || format_ == MatrixFormat::qc || !warn) return;
  warn(fmt::format("this format does not record the {} punctured columns; give --puncture {} when you use the file",
                   code.punctured().size(), format_ranges({code.punctured().begin(), code.punctured().end()})));
}

void save_matrix(const Code& code, const std::filesystem::path& path, std::optional<MatrixFormat> format,
                 const NoticeCallback& warn) {
  MatrixOutput(path, format).commit(code, warn);
}

}  // namespace tercet::ldpc
