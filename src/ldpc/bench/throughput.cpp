#include "ldpc/bench/throughput.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <limits>

#include "ldpc/sim/simulator.hpp"
#include "ldpc/sim/trials.hpp"
#include "runtime/clock.hpp"
#include "runtime/devices.hpp"
#include "tercet/ldpc/matrices.hpp"

namespace tercet::ldpc {
namespace {

constexpr std::string_view kRegularCode = "random (3,6) code";

/// What a case's speed counts: whatever the decoders that it is compared with count.
enum class Counted : std::uint8_t { coded_bits, information_bits, frames };

struct ThroughputCase {
  std::string_view name;
  std::string_view code;
  double ebn0_db;  ///< In the waterfall, so that even a short run sees errors; the floor case apart.
  Counted counted = Counted::coded_bits;
  std::optional<std::uint32_t> sent_bits;
  bool sum_product = false;
  bool early_stop = false;
  bool on_all_cores = false;
};

constexpr std::array kThroughputCases{
    ThroughputCase{"nr-25344", "nr-bg1-z384", 1.3, Counted::information_bits, 25344},
    ThroughputCase{"nr-16896", "nr-bg1-z384", 1.8, Counted::information_bits, 16896},
    ThroughputCase{"nr-9600", "nr-bg1-z384", 3.9, Counted::information_bits, 9600},
    ThroughputCase{.name = "spa-1008", .code = kRegularCode, .ebn0_db = 2.5, .sum_product = true, .on_all_cores = true},
    ThroughputCase{.name = "nms-1008", .code = kRegularCode, .ebn0_db = 2.25, .on_all_cores = true},
    ThroughputCase{"wimax-2304", "wimax-2304-1/2", 2.0},
    ThroughputCase{"dvbs2-64800", "dvbs2-64800-1/2", 2.1},
    ThroughputCase{
        .name = "wifi-floor", .code = "wifi-648-1/2", .ebn0_db = 4.0, .counted = Counted::frames, .early_stop = true},
};

/// One case on one device.
class CaseRun {
 public:
  CaseRun(const ThroughputCase& bench_case, const ThroughputOptions& options, const Device& device)
      : case_(bench_case),
        device_(device),
        seconds_(options.seconds),
        code_(case_.code == kRegularCode ? make_regular(1008, 3, 6) : Code::standard(case_.code)),
        simulation_(simulation_options(case_, options)),
        experiment_(code_, simulation_, runs_kernels(device)),
        point_(experiment_.point(simulation_.points[0])) {}

  /// The decoder alone, and the whole chain.
  std::array<Measurement, 2> on_one_stream() const {
    const auto streams = make_trials(experiment_, device_, 1, std::numeric_limits<double>::infinity());
    Trials& trials = *streams.front();
    const std::uint32_t batch = batch_for(trials);

    // The two take turns, so that a change in the machine's load leaves their ratio alone.
    PointResult counts = experiment_.blank_result(simulation_.points[0]);
    Tally tally;
    std::vector<double> decoder_times;
    std::vector<double> chain_times;
    for (double spent = 0; chain_times.size() < 3 || spent < seconds_; spent += chain_times.back()) {
      const FrameRange frames{counts.frames, batch};
      decoder_times.push_back(trials.time_decoder(point_, frames));
      const Stopwatch watch;
      tally = trials.run(point_, frames, {});
      chain_times.push_back(watch.seconds());
      counts.frames += batch;
      counts.frame_errors += tally.failures.size();
    }
    const double decoder_rate = batch / median(decoder_times);
    const double chain_rate = batch / median(chain_times);
    const std::string where = fmt::format("{}{}, batches of {}, {}", runs_kernels(device_) ? "" : "one thread, ",
                                          tally.decoder, batch, error_rate(counts));
    return {row("decoder", decoder_rate, "decoder alone, " + where),
            row("chain", chain_rate,
                fmt::format("whole chain, {:.2f} of the decoder alone, {}", chain_rate / decoder_rate, where))};
  }

  /// A simulation as users run it, against the same on one thread.
  [[nodiscard]] Measurement on_all_cores(Execution execution) const {
    const int threads = thread_count(execution);
    SimulationOptions timed = simulation_;
    timed.stop = {.errors = 0, .seconds = seconds_};
    execution.threads = 1;
    const auto [one, one_rate] = steady_run(timed, execution);

    // A number of frames, not a time, so that no thread's last frames are thrown away.
    timed.stop = {.errors = 0, .frames = one.frames * threads * 3};
    execution.threads = threads;
    const auto [all, rate] = steady_run(timed, execution);
    return row("all cores", rate,
               fmt::format("whole chain, {} threads, {:.2f} of linear, {}", threads, rate / one_rate / threads,
                           error_rate(all)));
  }

 private:
  static SimulationOptions simulation_options(const ThroughputCase& bench_case, const ThroughputOptions& options) {
    SimulationOptions simulation;
    if (!bench_case.sum_product) {
      simulation.decoder = DecoderOptions::fast();
      // The decoders that the fixed-iteration cases are compared with use this rule.
      if (!bench_case.early_stop) simulation.decoder.rule = Rule::nms;
      simulation.decoder.precision = options.precision.value_or(Precision::fastest);
    }
    simulation.decoder.early_stop = bench_case.early_stop;
    simulation.decoder.iterations = bench_case.early_stop ? 20 : 10;
    simulation.link.sent_bits = bench_case.sent_bits;
    simulation.points = {options.ebn0_db.value_or(bench_case.ebn0_db)};
    return simulation;
  }

  /// With its frames a second. A point of one frame comes first, and bears the start-up.
  [[nodiscard]] std::pair<PointResult, double> steady_run(const SimulationOptions& options,
                                                          const Execution& execution) const {
    Simulator simulator(code_, options, execution, {}, 0);
    simulator.run(options.points[0] + 1, {.frames = 1});
    const PointResult point = simulator.run(options.points[0], options.stop);
    return {point, static_cast<double>(point.frames) / point.seconds};
  }

  static double median(std::vector<double> times) {
    std::ranges::sort(times);
    return times[times.size() / 2];
  }

  static std::string error_rate(const PointResult& counts) {
    const Estimate fer = counts.fer();
    if (counts.frame_errors == 0) return fmt::format("FER < {:.1e} (0 of {})", fer.high, counts.frames);
    return fmt::format("FER {:.1e} ({} of {})", fer.value, counts.frame_errors, counts.frames);
  }

  /// Warms the trials up, and finds a batch that takes about a fifth of the time allowed.
  std::uint32_t batch_for(Trials& trials) const {
    trials.time_decoder(point_, {0, 1});  // From here on it waits for its kernels.
    const BatchSizes sizes = trials.batch_sizes();
    trials.time_decoder(point_, {0, sizes.least});
    trials.run(point_, {0, sizes.least}, {});
    std::uint32_t batch = sizes.least;
    while (batch <= sizes.most / 2 && trials.time_decoder(point_, {0, batch}) < seconds_ / 10) batch *= 2;
    return batch;
  }

  [[nodiscard]] Measurement row(std::string_view part, double frames_a_second, const std::string& details) const {
    const Conditions& conditions = experiment_.conditions();
    Measurement row{fmt::format("ldpc {} {}", case_.name, part), device_.id, frames_a_second / 1e6, "Mframes/s", ""};
    std::string counted;
    if (case_.counted != Counted::frames) {
      const bool coded = case_.counted == Counted::coded_bits;
      row.value *= coded ? conditions.sent_bits : conditions.info_bits;
      row.unit = "Mb/s";
      counted = coded ? "coded bits, " : "information bits, ";
    }
    row.conditions =
        fmt::format("{}{}; {}, K {}, E {}; {}; random data, BPSK, AWGN, Eb/N0 {} dB", counted, details, case_.code,
                    conditions.info_bits, conditions.sent_bits, describe(conditions.decoder), simulation_.points[0]);
    return row;
  }

  const ThroughputCase& case_;
  const Device& device_;
  double seconds_;
  Code code_;
  SimulationOptions simulation_;
  Experiment experiment_;
  Point point_;
};

}  // namespace

std::vector<std::string> throughput_cases() {
  std::vector<std::string> names;
  names.reserve(kThroughputCases.size());
  for (const ThroughputCase& bench_case : kThroughputCases) names.emplace_back(bench_case.name);
  return names;
}

void measure_throughput(const ThroughputOptions& options, const Device& device, const Execution& execution,
                        const std::function<void(const Measurement&)>& report) {
  if (!(options.seconds > 0 && options.seconds <= 3600)) throw UsageError("--seconds must be above 0 and at most 3600");
  std::vector<const ThroughputCase*> chosen;
  for (const std::string& name : options.cases.empty() ? throughput_cases() : options.cases) {
    const auto* const found = std::ranges::find(kThroughputCases, name, &ThroughputCase::name);
    if (found == kThroughputCases.end()) {
      throw UsageError(
          fmt::format("there is no case '{}'; the cases are {}", name, fmt::join(throughput_cases(), ", ")));
    }
    chosen.push_back(found);
  }
  for (const ThroughputCase* bench_case : chosen) {
    const CaseRun run(*bench_case, options, device);
    for (const Measurement& row : run.on_one_stream()) report(row);
    if (bench_case->on_all_cores && device.backend == Backend::cpu && thread_count(execution) > 1) {
      report(run.on_all_cores(execution));
    }
  }
}

}  // namespace tercet::ldpc
