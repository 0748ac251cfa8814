#include "mersenne/gimps/checkpoints.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "mersenne/gimps/sealed_text.hpp"
#include "mersenne/search/wording.hpp"
#include "runtime/files.hpp"

namespace tercet::mersenne {
namespace {

constexpr std::string_view kStateSuffix = ".tercet";
constexpr std::string_view kSweepSuffix = ".sweep";
constexpr std::string_view kSweepHeading = "tercet-mersenne-sweep 1";
constexpr std::uint64_t kMaxCheckpointBytes = 4 << 20;

std::string state_name(const Job& stage) {
  return fmt::format("{}_{}-{}{}", number_name(stage), stage.bit_lo, stage.bit_hi, kStateSuffix);
}

std::string sweep_name(const Sweep& sweep) {
  return fmt::format("{}{}-{}_{}-{}{}", letter_of(sweep.form), sweep.first_exponent, sweep.last_exponent, sweep.bit_lo,
                     sweep.bit_hi, kSweepSuffix);
}

// Zero if its classes must be searched again, to find the factors that it counts but does not store.
double usable_share(const ClassCheckpoint& checkpoint) {
  return checkpoint.factor_count > checkpoint.factors.size() ? 0
                                                             : (checkpoint.last_class + 1.0) / checkpoint.class_count;
}

}  // namespace

bool is_checkpoint_name(std::string_view name) {
  const bool names_number = name.find_first_of("MW") == 0 && name.find_first_of("0123456789") == 1;
  return names_number && name.find('/') == std::string_view::npos &&
         (name.ends_with(".ckp") || name.ends_with(".ckp.bu") || name.ends_with(kStateSuffix) ||
          name.ends_with(kSweepSuffix));
}

std::set<std::string> list_checkpoints(const std::filesystem::path& folder) {
  std::set<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    if (std::string name = entry.path().filename(); is_checkpoint_name(name)) names.insert(std::move(name));
  }
  return names;
}

std::uint64_t load_sweep_position(const std::filesystem::path& folder, const Sweep& sweep, const Execution& execution) {
  const std::filesystem::path file = folder / sweep_name(sweep);
  const std::optional<std::string> text = read_file_if_present(file, kMaxCheckpointBytes);
  if (!text) return 0;
  try {
    const std::vector<std::string_view> lines = unseal_text(kSweepHeading, *text);
    const SweepPosition position = parse_sweep_position(lines.size() == 1 ? lines.front() : "");
    if (position.sweep != sweep) throw InputError("it is for another sweep");
    execution.say(Severity::notice,
                  position.done < sweep.last_exponent
                      ? fmt::format("carrying on after the exponent {}", position.done)
                      : fmt::format("this sweep is finished; to run it again, delete {}", file.string()));
    return position.done;
  } catch (const InputError& damage) {
    set_aside(file, damage.what(), execution);
    return 0;
  }
}

void save_sweep_position(const std::filesystem::path& folder, const SweepPosition& position) {
  replace_file(folder / sweep_name(position.sweep), seal_text(kSweepHeading, format_sweep_position(position) + "\n"));
}

StageCheckpoint::StageCheckpoint(std::filesystem::path folder, const Job& line, const Execution& execution)
    : folder_(std::move(folder)), line_(line), execution_(execution) {}

std::vector<std::string> StageCheckpoint::names_to_try(const std::set<std::string>& listed) const {
  std::vector<std::string> names;
  for (const std::string& prefix :
       {fmt::format("{}_{}-", number_name(line_), line_.bit_lo), number_name(line_) + ".ckp"}) {
    for (auto name = listed.lower_bound(prefix); name != listed.end() && name->starts_with(prefix); ++name) {
      if (std::filesystem::exists(folder_ / *name)) names.push_back(*name);
    }
  }
  return names;
}

std::optional<SearchState> StageCheckpoint::load(const std::set<std::string>& listed, int least_bit_hi,
                                                 std::optional<int> witnesses) {
  const auto fits = [&](const Job& stage) {
    return stage.form == line_.form && stage.exponent == line_.exponent && stage.bit_lo == line_.bit_lo &&
           stage.bit_hi >= least_bit_hi && stage.bit_hi <= line_.bit_hi;
  };
  std::optional<SearchState> state;
  std::vector<std::pair<std::string, ClassCheckpoint>> others;
  for (const std::string& name : names_to_try(listed)) {
    try {
      const std::string text = read_file(folder_ / name, kMaxCheckpointBytes);
      if (!name.ends_with(kStateSuffix)) {
        if (ClassCheckpoint other = parse_class_checkpoint(text); fits(other.job)) others.emplace_back(name, other);
      } else if (SearchState stored = parse_state(text); fits(stored.job) && !state) {
        state = std::move(stored);
        files_.insert(name);
      }
    } catch (const FileError&) {
      throw;  // unreadable is not damaged
    } catch (const InputError& damage) {
      set_aside(folder_ / name, damage.what(), execution_);
    }
  }

  if (state) {
    execution_.say(Severity::notice, fmt::format("{}: carrying on at class {} from the checkpoint", number_name(line_),
                                                 state->next.class_number));
  } else if (!others.empty()) {
    const auto furthest =
        std::ranges::max_element(others, {}, [](const auto& one) { return usable_share(one.second); });
    state = take_over(furthest->second, witnesses);
  }
  for (const auto& [name, other] : others) {
    if (other.job != state->job) continue;
    files_.insert(name);
    for (const Uint128 divisor : other.factors) {
      for (const Uint128 outside : add_divisor(*state, divisor, execution_.stop)) {
        execution_.say(Severity::warning,
                       fmt::format("{} holds the factor {}, which is outside its range and so is not "
                                   "part of this result",
                                   name, outside));
      }
    }
  }
  return state;
}

SearchState StageCheckpoint::take_over(const ClassCheckpoint& checkpoint, std::optional<int> witnesses) const {
  SearchState state = start_state(checkpoint.job, witnesses);
  if (usable_share(checkpoint) == 0) {
    execution_.say(Severity::notice, fmt::format("{}: the checkpoint counts a factor that it does not store, so its "
                                                 "classes are searched again",
                                                 number_name(line_)));
    return state;
  }
  state.taken_over = {checkpoint.class_count, checkpoint.last_class + 1};
  state.seconds = static_cast<double>(checkpoint.milliseconds) / 1000;
  execution_.say(Severity::notice,
                 fmt::format("{}: taking over the classes up to {} of {} from a checkpoint; they are not audited",
                             number_name(line_), checkpoint.last_class, checkpoint.class_count));
  return state;
}

void StageCheckpoint::save(const SearchState& state) {
  std::set<std::string> written{state_name(state.job)};
  replace_file(folder_ / state_name(state.job), format_state(state));
  if (const auto checkpoint = class_checkpoint_of(state)) {
    // AutoPrimeNet looks for the bit levels of the work line in the name, and for those of the stage in the content.
    const std::string name =
        fmt::format("{}_{}-{}_{}.ckp", number_name(line_), line_.bit_lo, line_.bit_hi, kClassCount);
    replace_file(folder_ / name, format_class_checkpoint(*checkpoint));
    written.insert(name);
  }
  for (const std::string& name : files_) {
    if (!written.contains(name)) remove_file(folder_ / name);
  }
  files_ = std::move(written);
}

void StageCheckpoint::rewind(SearchState& state) {
  state.next = {};
  state.witnesses.clear();
  state.seconds = 0;
  save(state);
}

}  // namespace tercet::mersenne
