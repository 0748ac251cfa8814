// The two steps of save_matrix(), for a caller that has work to do between them.
#pragma once

#include "runtime/output_file.hpp"
#include "tercet/ldpc/matrices.hpp"

namespace tercet::ldpc {

/// The words for MatrixFormat, in its order. They are its extensions too.
std::vector<std::string_view> words_of(MatrixFormat);

class MatrixOutput {
 public:
  MatrixOutput(const std::filesystem::path& path, std::optional<MatrixFormat> format,
               const std::vector<std::filesystem::path>& inputs = {});

  void commit(const Code& code, const NoticeCallback& warn);

 private:
  MatrixFormat format_;
  OutputFile file_;
};

}  // namespace tercet::ldpc
