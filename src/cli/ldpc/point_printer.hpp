// Prints simulated points as a table, as CSV or as JSON lines.
#pragma once

#include "cli/json_line.hpp"
#include "cli/ldpc/commands.hpp"
#include "tercet/ldpc/simulation.hpp"

namespace tercet::cli {

struct PrintOptions {
  bool json = false;
  bool csv = false;
  bool list_failures = false;
};

void add_print_options(Command& command, PrintOptions& options);

/// "Eb/N0 2.5 dB", "probability 0.05"
std::string point_label(ldpc::Axis axis, double value);

class PointPrinter {
 public:
  PointPrinter(const PrintOptions& options, std::vector<std::uint64_t> seeds)
      : options_(options), seeds_(std::move(seeds)) {}

  /// The heading of the table or the CSV, if it has not been printed yet.
  void begin(const ldpc::Conditions& conditions);
  void print(const ldpc::Conditions& conditions, const ldpc::PointResult& point);

  /// The point's line of the table.
  static std::string table_row(const ldpc::Conditions& conditions, const ldpc::PointResult& point);

 private:
  [[nodiscard]] std::vector<ldpc::Field> fields(const ldpc::Conditions& conditions,
                                                const ldpc::PointResult& point) const;

  PrintOptions options_;
  std::vector<std::uint64_t> seeds_;
  bool begun_ = false;
};

void add_fields(JsonLine& line, const std::vector<ldpc::Field>& fields);
void print_csv_heading(const std::vector<ldpc::Field>& fields);
void print_csv_row(const std::vector<ldpc::Field>& fields);
/// The comment lines above a table.
void print_conditions(const ldpc::Conditions& conditions, std::span<const std::uint64_t> seeds);
/// A frame in full, after the fields that the line has.
JsonLine replay_json(JsonLine line, const ldpc::Replay& frame);

}  // namespace tercet::cli
