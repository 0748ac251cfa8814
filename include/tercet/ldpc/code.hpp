// Binary LDPC codes: the standards' codes by name, matrices from files or memory, and their systematic encoders.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace tercet::ldpc {

/// The most columns, and the most rows, of a parity-check matrix.
inline constexpr std::uint32_t kMaxCodeLength = 1U << 24;
/// The most ones in a parity-check matrix.
inline constexpr std::uint32_t kMaxCodeEdges = 1U << 26;

/// The position of a one in H, from 0.
struct Entry {
  std::uint32_t row = 0;
  std::uint32_t column = 0;
};

/// A z x z block with ones at H[block_row * z + i][block_column * z + (i + shift) mod z].
struct Circulant {
  std::uint32_t block_row = 0;
  std::uint32_t block_column = 0;
  std::uint32_t shift = 0;

  bool operator==(const Circulant&) const = default;
};

/// H as a sum of circulants.
struct QuasiCyclic {
  std::uint32_t z = 0;
  std::uint32_t block_rows = 0;
  std::uint32_t block_columns = 0;
  /// Sorted by block row, block column and shift. A block may hold several (the CCSDS codes).
  std::vector<Circulant> circulants;
};

/// Receives remarks on a file that was read all the same, such as an alist that holds the transpose.
using NoticeCallback = std::function<void(std::string_view)>;

/// What a matrix file does not say about itself.
struct MatrixReadOptions {
  /// Whether the file holds the transpose of H. By default only an alist whose first size is the smaller does.
  std::optional<bool> transposed;
  /// The file has no header, and a line for each row, with the columns of its ones counted from this number, 0 or 1.
  /// The number before it is padding.
  std::optional<int> row_lists_from;
};

/// The standard that a built-in code belongs to.
enum class Family : std::uint8_t { none, wifi, wimax, nr_bg1, nr_bg2, dvb_s2, dvb_s2x, dvb_t2, ccsds, ethernet };

/// A code, given by its parity-check matrix H of m rows (checks) and n columns (bits).
///
/// A Code is immutable. Copies share their data, and any thread may use one. Rank, encoder, column lists and
/// structure are worked out on first use. Spans stay valid as long as any copy lives.
class Code {
 public:
  /// One of standard_codes(), in any letter case. Throws UsageError, with similar names, if there is none.
  static Code standard(std::string_view name);
  /// Reads a matrix file, whose format is told from its content. Throws InputError with file, line and cause.
  static Code from_file(const std::filesystem::path& path, const NoticeCallback& notice = {},
                        const MatrixReadOptions& options = {});
  /// As from_file, for a file's content in memory. `name` names the code and stands for the file in messages.
  static Code from_text(std::string_view text, std::string name, const NoticeCallback& notice = {},
                        const MatrixReadOptions& options = {});
  /// The standard code of this name or else the file of this path.
  static Code load(std::string_view name_or_path, const NoticeCallback& notice = {},
                   const MatrixReadOptions& options = {});
  /// From the ones of H in any order. Throws UsageError if one is out of range or given twice.
  static Code from_entries(std::uint32_t m, std::uint32_t n, std::span<const Entry> ones, std::string name = "matrix");
  /// From compressed sparse rows (SciPy's `indptr` and `indices`); a row's columns may come in any order.
  static Code from_rows(std::uint32_t n, std::vector<std::uint32_t> row_starts, std::vector<std::uint32_t> row_columns,
                        std::string name = "matrix");
  /// From circulants in any order.
  static Code from_circulants(const QuasiCyclic& blocks, std::string name = "matrix");

  /// The same matrix, with these columns (and no others) never sent.
  [[nodiscard]] Code with_punctured(std::vector<std::uint32_t> columns) const;

  [[nodiscard]] const std::string& name() const;
  /// Family::none unless the code is built in, whatever its name.
  [[nodiscard]] Family family() const;
  /// Columns of H, punctured ones included.
  [[nodiscard]] std::uint32_t n() const;
  /// Rows of H, dependent ones included.
  [[nodiscard]] std::uint32_t m() const;
  /// Ones in H.
  [[nodiscard]] std::uint32_t edges() const;
  /// The columns that are never sent, rising.
  [[nodiscard]] std::span<const std::uint32_t> punctured() const;

  /// Row r has its ones in row_columns()[row_starts()[r] .. row_starts()[r + 1]), rising. An index into
  /// row_columns() numbers an edge.
  [[nodiscard]] std::span<const std::uint32_t> row_starts() const;
  [[nodiscard]] std::span<const std::uint32_t> row_columns() const;
  [[nodiscard]] std::span<const std::uint32_t> row(std::uint32_t index) const;

  /// Column c has its ones in column_rows()[column_starts()[c] .. column_starts()[c + 1]), rising.
  /// column_edges() gives their edge numbers in the same layout.
  [[nodiscard]] std::span<const std::uint32_t> column_starts() const;
  [[nodiscard]] std::span<const std::uint32_t> column_rows() const;
  [[nodiscard]] std::span<const std::uint32_t> column_edges() const;
  [[nodiscard]] std::span<const std::uint32_t> column(std::uint32_t index) const;

  /// H as circulants of the largest size z >= 2 that fits, or null if none does.
  [[nodiscard]] const QuasiCyclic* quasi_cyclic() const;
  /// SHA-256, in hexadecimal, of a line "ROW COLUMN\n" for each one of H, in row order.
  [[nodiscard]] const std::string& sha256() const;

  /// False only for an unstructured H too large to solve (over about 400,000 bits for a (3,6) code). Such a code
  /// decodes, and simulates with the all-zero word. Its rank is taken to be full and its first k bits count as
  /// information.
  [[nodiscard]] bool has_encoder() const;
  /// Information bits: n less the rank of H over GF(2).
  [[nodiscard]] std::uint32_t k() const;
  /// Where the k message bits stand in a codeword, rising. They are the first k columns whenever H allows that.
  [[nodiscard]] std::span<const std::uint32_t> information_positions() const;

  /// Encodes any number of frames, one bit (0 or 1) to a byte: k bytes a frame in, n out, punctured bits included.
  /// Throws UsageError if the sizes disagree, a byte is no bit, or there is no encoder.
  void encode(std::span<const std::uint8_t> messages, std::span<std::uint8_t> codewords) const;
  [[nodiscard]] std::vector<std::uint8_t> encode(std::span<const std::uint8_t> messages) const;
  /// As encode(), where both spans are memory of one CUDA device, which does the work. No frame is copied to the host,
  /// and the codewords are in place on return.
  void encode_cuda(std::span<const std::uint8_t> messages, std::span<std::uint8_t> codewords) const;
  /// Whether these n bits, one to a byte, satisfy every check.
  [[nodiscard]] bool is_codeword(std::span<const std::uint8_t> bits) const;

 private:
  struct Data;
  friend struct CodeInternals;
  explicit Code(std::shared_ptr<Data> data);

  std::shared_ptr<Data> data_;
};

/// A line of the catalogue of built-in codes.
struct StandardCode {
  std::string name;
  std::uint32_t n = 0;
  std::uint32_t m = 0;
  std::uint32_t k = 0;
  std::uint32_t punctured = 0;
  std::uint32_t edges = 0;
  std::string sha256;
  Family family = Family::none;
};

/// The built-in codes: Wi-Fi, WiMAX, 5G NR, DVB-S2, DVB-T2, DVB-S2X, CCSDS and 10GBASE-T.
const std::vector<StandardCode>& standard_codes();

}  // namespace tercet::ldpc
