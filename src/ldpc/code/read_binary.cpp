// Binary matrix files: NumPy's .npy and .npz, SciPy's sparse .npz, and the .pchk of Radford Neal's programs.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <sstream>

#include "ldpc/code/internals.hpp"
#include "ldpc/code/readers.hpp"
#include "ldpc/code/zip.hpp"
#include "ldpc/npy.hpp"
#include "runtime/text.hpp"
#include "tercet/error.hpp"

namespace tercet::ldpc {
namespace {

constexpr std::uint32_t kMaxUnpackedArrayBytes = 1 << 30;

[[noreturn]] void refuse_matrix(std::string_view name, std::string_view cause) {
  throw InputError(fmt::format("{}: {}", name, cause));
}

NpyHeader header_of_npy(std::string_view bytes, std::string_view name) {
  std::stringbuf start{std::string(bytes.substr(0, 1 << 17))};
  return read_npy_header(start, name);
}

// The numbers of a .npy in memory, to which it refers.
class NumberArray {
 public:
  NumberArray(std::string_view bytes, std::string name)
      : name_(std::move(name)),
        header_(header_of_npy(bytes, name_)),
        type_(header_.type, name_),
        data_(bytes.substr(header_.bytes)) {
    if (data_.size() % type_.size() != 0 || data_.size() / type_.size() != size()) {
      fail(fmt::format("it does not hold just the {} values that its header gives", size()));
    }
  }

  [[nodiscard]] std::uint64_t size() const { return header_.elements; }

  // The sizes of its axes, which must be this many.
  [[nodiscard]] const std::vector<std::uint64_t>& shape(std::size_t axes) const {
    if (header_.shape.size() != axes) {
      fail(fmt::format("the array's shape is ({}), but it needs {} axes", fmt::join(header_.shape, ", "), axes));
    }
    return header_.shape;
  }

  // Where the element stands that would be `index` in C order.
  [[nodiscard]] std::uint64_t place_of(std::uint64_t index) const {
    if (!header_.fortran_order) return index;
    std::uint64_t place = 0;
    for (auto extent = header_.shape.rbegin(); extent != header_.shape.rend(); index /= *extent++) {
      place = place * *extent + index % *extent;
    }
    return place;
  }

  [[nodiscard]] std::int64_t integer(std::uint64_t index, std::int64_t least, std::int64_t most) const {
    const double value = at(index);
    if (!(value >= static_cast<double>(least) && value <= static_cast<double>(most)) || value != std::trunc(value)) {
      fail(fmt::format("entry {} must be a whole number from {} to {}, not {}", index, least, most, value));
    }
    return static_cast<std::int64_t>(value);
  }

  [[nodiscard]] double at(std::uint64_t index) const {
    if (index >= size()) fail("the array is too short");
    return type_.at(data_, place_of(index));
  }

 private:
  [[noreturn]] void fail(std::string_view cause) const { refuse_matrix(name_, cause); }

  std::string name_;
  NpyHeader header_;
  ElementType type_;
  std::string_view data_;
};

// Gathers the entries of a matrix of a given size.
class MatrixOnes {
 public:
  MatrixOnes(std::uint64_t m, std::uint64_t n, std::string name) : m_(m), n_(n), name_(std::move(name)) {
    check_matrix_size(m, n, 0);
  }

  [[nodiscard]] std::int64_t m() const { return m_; }
  [[nodiscard]] std::int64_t n() const { return n_; }

  void add(std::int64_t row, std::int64_t column, double value) {
    if (value == 0) return;
    if (row >= m_ || column >= n_) {
      refuse_matrix(name_,
                    fmt::format("row {}, column {} (from 0) lies outside its {} x {} matrix", row, column, m_, n_));
    }
    if (value != 1) {
      refuse_matrix(
          name_, fmt::format("row {}, column {} (from 0) holds {}, but H has only zeros and ones", row, column, value));
    }
    check_matrix_size(m_, n_, ones_.size() + 1);
    ones_.push_back({static_cast<std::uint32_t>(row), static_cast<std::uint32_t>(column)});
  }

  [[nodiscard]] Code finish() const { return Code::from_entries(m_, n_, ones_, name_); }

 private:
  std::int64_t m_;
  std::int64_t n_;
  std::string name_;
  std::vector<Entry> ones_;
};

// What scipy.sparse.save_npz writes.
class SparseArchive {
 public:
  SparseArchive(const ZipArchive& archive, const std::string& name) : archive_(archive), name_(name) {}

  Code read() {
    const std::string format_file = archive_.unpack("format.npy", 1 << 20);
    std::string format = format_file.substr(header_of_npy(format_file, name_).bytes);
    std::erase(format, '\0');  // It is ASCII, or from some versions UTF-32.
    const NumberArray shape = array("shape");
    if (shape.size() != 2) refuse_matrix(name_, fmt::format("the array has {} axes, and a matrix two", shape.size()));
    MatrixOnes ones(shape.integer(0, 1, kMaxCodeLength), shape.integer(1, 1, kMaxCodeLength), name_);
    const NumberArray data = array("data");
    if (format == "csr" || format == "csc" || format == "bsr") {
      read_compressed(format, data, ones);
    } else if (format == "coo") {
      read_coordinates(data, ones);
    } else if (format == "dia") {
      read_diagonals(data, ones);
    } else {
      refuse_matrix(name_, fmt::format("the sparse format {} is not csr, csc, coo, bsr or dia", excerpt(format)));
    }
    return ones.finish();
  }

 private:
  NumberArray array(const std::string& key) {
    return {unpacked_[key] = archive_.unpack(key + ".npy", kMaxUnpackedArrayBytes), fmt::format("{}: {}", name_, key)};
  }

  void read_compressed(std::string_view format, const NumberArray& data, MatrixOnes& ones) {
    const NumberArray starts = array("indptr");
    const NumberArray indices = array("indices");
    const auto height = static_cast<std::int64_t>(format == "bsr" ? data.shape(3)[1] : 1);
    const auto width = static_cast<std::int64_t>(format == "bsr" ? data.shape(3)[2] : 1);
    check_matrix_size(height, width, 0);
    const std::int64_t lines = format == "csc" ? ones.n() : ones.m() / height;
    if (starts.size() != static_cast<std::uint64_t>(lines) + 1) refuse_matrix(name_, "indptr does not fit the shape");
    for (std::int64_t line = 0, block = starts.integer(0, 0, 0); line < lines; ++line) {
      for (const auto end = starts.integer(line + 1, block, static_cast<std::int64_t>(indices.size())); block < end;
           ++block) {
        const std::int64_t index = indices.integer(block, 0, kMaxCodeLength);
        const auto [row, column] = format == "csc" ? std::pair(index, line) : std::pair(line, index);
        for (std::int64_t i = 0; i < height * width; ++i) {
          ones.add(row * height + i / width, column * width + i % width, data.at(block * height * width + i));
        }
      }
    }
  }

  void read_coordinates(const NumberArray& data, MatrixOnes& ones) {
    const NumberArray rows = array("row");
    const NumberArray columns = array("col");
    if (rows.size() != data.size() || columns.size() != data.size())
      refuse_matrix(name_, "row, col and data differ in length");
    for (std::uint64_t i = 0; i < data.size(); ++i) {
      ones.add(rows.integer(i, 0, kMaxCodeLength), columns.integer(i, 0, kMaxCodeLength), data.at(i));
    }
  }

  void read_diagonals(const NumberArray& data, MatrixOnes& ones) {
    const NumberArray offsets = array("offsets");
    const std::uint64_t width = data.shape(2)[1];
    for (std::uint64_t i = 0; i < data.size(); ++i) {
      const auto column = static_cast<std::int64_t>(i % width);
      const std::int64_t row = column - offsets.integer(i / width, INT32_MIN, INT32_MAX);
      if (row >= 0 && row < ones.m() && column < ones.n()) ones.add(row, column, data.at(i));
    }
  }

  const ZipArchive& archive_;
  const std::string& name_;
  std::map<std::string, std::string> unpacked_;
};

Code read_npy(std::string_view bytes, const std::string& name) {
  const NumberArray array(bytes, name);
  MatrixOnes ones(array.shape(2)[0], array.shape(2)[1], name);
  for (std::int64_t row = 0; row < ones.m(); ++row) {
    for (std::int64_t column = 0; column < ones.n(); ++column) ones.add(row, column, array.at(row * ones.n() + column));
  }
  return ones.finish();
}

Code read_npz(std::string_view bytes, const std::string& name) {
  const ZipArchive archive(bytes, name);
  const auto& members = archive.members();
  if (members.contains("format.npy")) return SparseArchive(archive, name).read();
  for (const auto& [key, member] : members) {
    if (key.ends_with(".npy") && (members.size() == 1 || equal_ignoring_case(key, "h.npy"))) {
      return read_npy(archive.unpack(key, kMaxUnpackedArrayBytes), name);
    }
  }
  refuse_matrix(name, "the archive holds no SciPy sparse matrix, no lone NumPy array and no array named H");
}

// 32-bit words: the mark, m, n, then -(row + 1) before the (column + 1) of each of its ones, and 0.
Code read_pchk(std::string_view bytes, const std::string& name) {
  const auto next = [&] {
    std::int32_t word = 0;
    if (bytes.size() < sizeof word) refuse_matrix(name, "the pchk file is cut short");
    std::memcpy(&word, bytes.data(), sizeof word);
    bytes.remove_prefix(sizeof word);
    return std::int64_t{word};
  };
  next();
  const auto m = static_cast<std::uint32_t>(next());
  MatrixOnes ones(m, static_cast<std::uint32_t>(next()), name);
  std::int64_t row = -1;
  for (std::int64_t word = next(); word != 0; word = next()) {
    if (word < 0) {
      row = -word - 1;
    } else if (row < 0) {
      refuse_matrix(name, "the pchk file gives a column before any row");
    } else {
      ones.add(row, word - 1, 1);
    }
  }
  if (!bytes.empty()) refuse_matrix(name, "the pchk file goes on after its end");
  return ones.finish();
}

}  // namespace

std::optional<Code> read_binary_matrix(std::string_view bytes, const std::string& name) {
  using namespace std::string_view_literals;
  try {
    if (bytes.starts_with(kNpyMagic)) return read_npy(bytes, name);
    if (bytes.starts_with("PK\3\4")) return read_npz(bytes, name);
    if (bytes.starts_with("\x80P\0\0"sv)) return read_pchk(bytes, name);
  } catch (const UsageError& error) {  // a size, or an entry given twice: here the fault is the file's
    refuse_matrix(name, error.what());
  }
  if (bytes.starts_with("\x80G\0\0"sv))
    refuse_matrix(name, "this is a generator file; give the .pchk that it was made from");
  if (bytes.starts_with("MATLAB "))
    refuse_matrix(name, "this is a MAT file; save H as text, with writematrix(full(H))");
  if (bytes.starts_with("\x1F\x8B")) refuse_matrix(name, "the file is compressed with gzip; unpack it first");
  return std::nullopt;
}

}  // namespace tercet::ldpc
