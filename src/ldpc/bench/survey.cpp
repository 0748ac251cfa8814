#include "ldpc/bench/survey.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <random>

#include "ldpc/names.hpp"
#include "ldpc/options/decoder_options.hpp"
#include "ldpc/sim/trials.hpp"
#include "runtime/devices.hpp"
#include "runtime/rounding.hpp"
#include "tercet/ldpc/matrices.hpp"

namespace tercet::ldpc {
namespace {

constexpr int kSurveyIterations = 10;

struct NamedDecoder {
  std::string name;
  DecoderOptions options;
};

std::vector<NamedDecoder> all_survey_decoders() {
  DecoderOptions fast_bytes = DecoderOptions::fast();
  fast_bytes.precision = Precision::i8;
  return {{"default", {}},
          {"spa-layered", {.schedule = Schedule::layered}},
          {"nms-flooding", {.rule = Rule::nms}},
          {"nms-layered", {.rule = Rule::nms, .schedule = Schedule::layered}},
          {"scms", {.rule = Rule::scms}},
          {"fast", DecoderOptions::fast()},
          {"fast-i8", fast_bytes}};
}

/// Each decoder on each code, in turn.
void for_each_cell(const SurveyOptions& options, const std::vector<std::string>& usual_codes,
                   const std::vector<std::string>& usual_decoders,
                   const std::function<void(const std::string&, const Code&, const DecoderOptions&)>& measure) {
  if (!(options.seconds > 0 && options.seconds <= 3600)) throw UsageError("--seconds must be above 0 and at most 3600");
  const std::vector<std::string> names = survey_decoders();
  std::vector<NamedDecoder> decoders;
  for (const std::string& name : options.decoders.empty() ? usual_decoders : options.decoders) {
    NamedDecoder& decoder = decoders.emplace_back(all_survey_decoders()[find_word(name, {names.begin(), names.end()})]);
    decoder.options.iterations = kSurveyIterations;
    decoder.options.early_stop = false;
  }
  std::vector<std::pair<std::string, Code>> codes;
  for (const std::string& name : options.codes.empty() ? usual_codes : options.codes) {
    const std::optional<std::uint32_t> length = parse_number<std::uint32_t>(name);
    codes.emplace_back(printable(name), length ? make_regular(*length, 3, 6) : Code::load(name));
  }
  for (const auto& [name, code] : codes) {
    for (const NamedDecoder& decoder : decoders)
      measure(fmt::format("ldpc {} {}", name, decoder.name), code, decoder.options);
  }
}

/// One thread of a CPU; a GPU keeps the threads that feed it. The last remark, which names the decoder that ran, goes
/// to `remark`.
Execution timed_execution(Execution execution, const Device& device, std::string& remark) {
  if (!device.is_gpu) execution.threads = 1;
  execution.on_message = [&remark](Severity severity, std::string_view text) {
    if (severity == Severity::detail) remark = text;
  };
  return execution;
}

/// Leaves the specialised kernels in the cache, where a user's second run finds them.
void build_kernels(const Code& code, const SimulationOptions& simulation, const Device& device) {
  if (!runs_kernels(device)) return;
  const Experiment experiment(code, simulation, device.is_gpu);
  const auto trials = make_trials(experiment, device, 1, std::numeric_limits<double>::infinity());
  trials.front()->time_decoder(experiment.point(simulation.points.front()), {.first = 0, .count = 1});
  static_cast<void>(trials.front()->batch_sizes());  // Large batches may take another kernel than one frame does.
}

/// The all-zero word at an Es/N0 of 3 dB, for 61 frames and then over again. Without early stop any values take as
/// long.
std::vector<float> timing_llrs(std::size_t length, std::size_t frames) {
  std::minstd_rand random(1);
  std::normal_distribution<float> noisy(8, 4);
  std::vector<float> llrs(length * frames);
  const std::size_t period = 61 * length;
  for (std::size_t i = 0; i < llrs.size(); ++i) llrs[i] = i < period ? noisy(random) / 2 : llrs[i - period];
  return llrs;
}

/// The median, after a first call that sets things up.
double seconds_of_call(double seconds, const std::function<void()>& call) {
  call();
  std::vector<double> times;
  for (const Stopwatch total; times.size() < 3 || total.seconds() < seconds;) {
    const Stopwatch watch;
    call();
    times.push_back(watch.seconds());
  }
  std::ranges::sort(times);
  return times[times.size() / 2];
}

/// The calls of one decoder on one link.
class BatchTimer {
 public:
  BatchTimer(const Code& code, const SimulationOptions& simulation, const Device& device, std::size_t most_frames)
      : experiment_(code, simulation), simulation_(simulation), device_(device) {
    const std::size_t sent = experiment_.conditions().sent_bits;
    if (most_frames * sent > std::size_t{1} << 30U) throw UsageError("a batch may have 2^30 LLRs at most");
    build_kernels(code, simulation, device);
    floats_ = timing_llrs(sent, most_frames);
    bytes_.assign(floats_.begin(), floats_.end());
  }

  /// From float32 to a byte for each information bit, or from int8 to packed bits.
  [[nodiscard]] Measurement measure(const std::string& name, std::size_t frames, bool in_bytes, double seconds,
                                    const Execution& execution) const {
    std::string remark;
    Decoder decoder = Decoder::for_link(experiment_.code(), simulation_.link, simulation_.decoder, {.packed = in_bytes},
                                        timed_execution(execution, device_, remark));
    const std::size_t values = frames * decoder.input_length();
    const DecodeInput input = in_bytes ? DecodeInput{.int8_llrs = std::span(bytes_).first(values)}
                                       : DecodeInput{.llrs = std::span(floats_).first(values)};
    std::vector<std::uint8_t> bits(frames * divide_up(decoder.output_length(), in_bytes ? 8U : 1U));
    const double call = seconds_of_call(seconds, [&] { decoder.decode_frames(input, {.bits = bits}); });
    const double updates = static_cast<double>(frames) * experiment_.job()->graph.edges() * kSurveyIterations;
    return {fmt::format("{} x{} {}", name, frames, in_bytes ? "i8" : "f32"), device_.id, call * 1e6, "us",
            fmt::format("a call, {} LLRs a frame to {} bits; {:.4g} Mb/s of coded bits, {:.3g} Gedges/s; {}",
                        decoder.input_length(), in_bytes ? "packed" : "unpacked",
                        static_cast<double>(values) / call / 1e6, updates / call / 1e9, remark)};
  }

 private:
  Experiment experiment_;
  SimulationOptions simulation_;
  const Device& device_;
  std::vector<float> floats_;
  std::vector<std::int8_t> bytes_;
};

}  // namespace

std::vector<std::string> survey_decoders() {
  std::vector<std::string> names;
  for (const NamedDecoder& decoder : all_survey_decoders()) names.push_back(decoder.name);
  return names;
}

void measure_survey(const SurveyOptions& options, const Device& device, const Execution& execution,
                    const std::function<void(const Measurement&)>& report) {
  const std::vector<std::string> codes{"wifi-648-1/2",
                                       "wifi-1944-5/6",
                                       "wimax-2304-1/2",
                                       "nr-bg2-z104",
                                       "nr-bg1-z384",
                                       "dvbs2-16200-1/2",
                                       "dvbs2-64800-1/2",
                                       "dvbs2-64800-9/10",
                                       "ccsds-ar4ja-k4096-1/2",
                                       "ccsds-c2-8176-7/8",
                                       "10gbaset-2048-1723",
                                       "1008",
                                       "8000",
                                       "16200",
                                       "64800"};
  for_each_cell(
      options, codes, survey_decoders(), [&](const std::string& name, const Code& code, const DecoderOptions& decoder) {
        // The first point bears the start-up.
        const SimulationOptions simulation{.decoder = decoder,
                                           .link = {.sent_bits = options.sent_bits},
                                           .points = {5, 5.1},
                                           .stop = {.errors = 0, .seconds = options.seconds}};
        build_kernels(code, simulation, device);
        std::string remark;
        const Results results = simulate(code, simulation, timed_execution(execution, device, remark));
        const PointResult& point = results.points.back();
        const double updates =
            static_cast<double>(point.frames) * Experiment(code, simulation).job()->graph.edges() * kSurveyIterations;
        report({name, device.id, updates / point.seconds / 1e9, "Gedges/s",
                fmt::format("whole chain; {}; {}", describe(results.conditions.decoder), remark)});
      });
}

void measure_batches(const SurveyOptions& options, const Device& device, const Execution& execution,
                     const std::function<void(const Measurement&)>& report) {
  std::vector<std::uint32_t> batches = options.batches;
  if (std::ranges::count(batches, 0) != 0) throw UsageError("a batch has at least one frame");
  if (batches.empty()) {
    batches =
        device.is_gpu ? std::vector<std::uint32_t>{1, 16, 256, 4096} : std::vector<std::uint32_t>{1, 4, 16, 64, 256};
  }
  const std::vector<std::string> codes{"wifi-648-1/2", "wifi-1944-1/2", "nr-bg1-z384", "dvbs2-64800-1/2", "8000"};
  for_each_cell(
      options, codes, {"fast"}, [&](const std::string& name, const Code& code, const DecoderOptions& decoder) {
        const BatchTimer timer(code, {.decoder = decoder, .link = {.sent_bits = options.sent_bits}, .points = {5}},
                               device, std::ranges::max(batches));
        for (const std::uint32_t frames : batches) {
          for (const bool in_bytes : {false, true})
            report(timer.measure(name, frames, in_bytes, options.seconds, execution));
        }
      });
}

}  // namespace tercet::ldpc
