#include "ldpc/sim/result_output.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "ldpc/code/internals.hpp"
#include "ldpc/sim/results.hpp"
#include "runtime/files.hpp"

namespace tercet::ldpc {
namespace {

bool holds_all_frames_of(const Results& sum, const Results& part) {
  const std::set seeds(sum.seeds.begin(), sum.seeds.end());
  const auto has_point = [&](const PointResult& point) {
    return std::ranges::any_of(sum.points, [&](const PointResult& summed) {
      return same_point(summed.value, point.value) && summed.frames >= point.frames;
    });
  };
  return first_difference(part.conditions, sum.conditions).empty() && std::ranges::all_of(part.points, has_point) &&
         std::ranges::all_of(part.seeds, [&](std::uint64_t seed) { return seeds.contains(seed); });
}

}  // namespace

std::optional<std::string> ResultOutput::saved_text() const {
  if (!is_replaced()) return std::nullopt;
  std::optional<std::string> text = read_file_if_present(path_, kMaxResultBytes);
  if (text && text->empty()) text.reset();
  return text;
}

void ResultOutput::save_text(std::string_view text, std::string_view kind) {
  if (text.size() > kMaxResultBytes) {
    throw InputError(fmt::format("{}: a {} may take {} MiB at most", name(), kind, kMaxResultBytes >> 20));
  }
  file_.commit(text);
}

std::optional<Results> ResultOutput::saved() const {
  const std::optional<std::string> text = saved_text();
  if (!text) return std::nullopt;
  return parse_results(*text, name());
}

void ResultOutput::save(const Results& results) { save_text(format_results(results), "result file"); }

RunFile::RunFile(const std::filesystem::path& path, const Execution& execution) {
  if (path.empty()) return;
  saved = output.emplace(path).saved();
  if (!promises_other_format(path, {".json"})) return;
  execution.say(Severity::notice,
                fmt::format("{} is written as a result file, which is JSON, whatever its name; "
                            "`tercet ldpc merge FILE --csv` and `plot` make a table and a picture of it",
                            output->name()));
}

Code RunFile::code_to_run(const Code& asked, const Execution& execution) const {
  const std::string& former = CodeInternals::former_choice(asked);
  if (!saved || former.empty() || former == asked.name() || former != saved->conditions.code) return asked;
  execution.say(Severity::notice,
                fmt::format("the stored run keeps its code, {}, which an earlier Tercet chose for these sizes; the "
                            "standard's is {}, which a new result file gets",
                            former, asked.name()));
  return Code::standard(former);
}

Results Results::load(const std::filesystem::path& path) {
  return parse_results(read_file(path, kMaxResultBytes), path.string());
}

void Results::save(const std::filesystem::path& path) const { ResultOutput(path).save(*this); }

Results merge(std::span<const Results> runs, const std::filesystem::path& output) {
  check_extension(output, {".json"});
  ResultOutput file(output);
  Results sum = merge(runs);
  if (const std::optional<Results> old = file.saved(); old && !holds_all_frames_of(sum, *old)) {
    throw InputError(fmt::format("{} holds a run that is not part of this sum, and is left as it is", file.name()));
  }
  file.save(sum);
  return sum;
}

}  // namespace tercet::ldpc
