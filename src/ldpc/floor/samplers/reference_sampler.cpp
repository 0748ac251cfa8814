// sampler.hpp in plain code, and the proof that compares another sampler with it.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "ldpc/decoder/proof.hpp"
#include "ldpc/decoder/reference.hpp"
#include "ldpc/floor/samplers/sampler.hpp"
#include "ldpc/link/reference_link.hpp"

namespace tercet::ldpc {
namespace {

DrawVerdict reference_verdict(const DecoderJob& job, const NoiseChannel& channel, std::span<const float> noise,
                              std::span<const std::uint32_t> words, std::uint32_t word,
                              std::span<float> posteriors = {}) {
  const DecodedFrame frame =
      reference_decode(job, channel.arithmetic, reference_frame_llrs(channel, noise.first(job.graph.n()), words, word));
  DrawVerdict verdict{.iterations = frame.iterations, .converged = frame.converged ? 1U : 0U};
  judge_posteriors(job, channel, frame.posteriors, words, word, verdict);
  if (!posteriors.empty()) std::ranges::copy(frame.posteriors, posteriors.begin());
  return verdict;
}

class ReferenceSampler final : public Sampler {
 public:
  explicit ReferenceSampler(DecoderJobs jobs) : jobs_(std::move(jobs)) {}

  void begin(const NoiseChannel& channel, const MixtureTables& mixture, std::uint32_t slots) override {
    channel_ = &channel;
    mixture_ = &mixture;
    slots_.assign(slots, {});
  }

  void decode(const SampleBatch& batch) override {
    const DecoderJob& job = *jobs_[batch.job];
    const std::size_t wanted = batch.posteriors.empty() ? 0 : job.graph.n();
    for (std::uint32_t frame = 0; frame < batch.draws.size() && !batch.stop.is_set(); ++frame) {
      const Draw& draw = batch.draws[frame];
      slots_[draw.to] = make_noise(draw, batch.move, batch.move.first + frame);
      batch.verdicts[frame] = reference_verdict(job, *channel_, slots_[draw.to], batch.words, draw.word,
                                                batch.posteriors.subspan(frame * wanted, wanted));
    }
  }

  std::vector<float> log_ratios(std::span<const std::uint32_t> slots, const StopSignal& stop) override {
    const MixtureTables& mixture = *mixture_;
    std::vector<float> ratios(slots.size());
    for (std::size_t frame = 0; frame < slots.size() && !stop.is_set(); ++frame) {
      std::vector<double> exponents;
      for (std::size_t mean = 0; mean < mixture.biases.size(); ++mean) {
        for (std::uint32_t shift = 0; shift < mixture.z; ++shift) {
          double& exponent = exponents.emplace_back(mixture.biases[mean]);
          for (std::uint32_t entry = mixture.starts[mean]; entry < mixture.starts[mean + 1]; ++entry) {
            exponent += double{mixture.means[entry]} * slots_[slots[frame]][mixture.column(entry, shift)];
          }
        }
      }
      const double largest = std::ranges::max(exponents);
      double sum = 0;
      for (const double exponent : exponents) sum += std::exp(exponent - largest);
      ratios[frame] = static_cast<float>(largest + std::log(sum));
    }
    return ratios;
  }

  std::vector<float> energies(std::span<const std::uint32_t> slots) override {
    std::vector<float> sums;
    for (const std::uint32_t slot : slots) {
      double sum = 0;
      for (const double value : slots_[slot]) sum += value * value;
      sums.push_back(static_cast<float>(sum));
    }
    return sums;
  }

  std::vector<float> noise(std::span<const std::uint32_t> slots) override {
    std::vector<float> all;
    for (const std::uint32_t slot : slots) all.insert(all.end(), slots_[slot].begin(), slots_[slot].end());
    return all;
  }

 private:
  [[nodiscard]] std::vector<float> make_noise(const Draw& draw, const Move& move, std::uint64_t number) const {
    std::vector<float> values(channel_->pitch);
    for (std::size_t lane = 0; lane < kNoiseLanes; ++lane) {
      const std::vector<double> samples =
          normal_samples({.key = {move.key0, move.key1}}, kNoiseLanes * number + lane, values.size() / kNoiseLanes);
      for (std::size_t row = 0; row < samples.size(); ++row) {
        const std::size_t column = kNoiseLanes * row + lane;
        const double kept = move.keep == 0 ? 0 : double{move.keep} * slots_[draw.from][column];
        values[column] = static_cast<float>(kept + move.fresh * samples[row]);
      }
    }
    if (draw.gain == 0) return values;
    for (std::uint32_t entry = mixture_->starts[draw.mean]; entry < mixture_->starts[draw.mean + 1]; ++entry) {
      values[mixture_->column(entry, draw.shift)] += draw.gain * mixture_->means[entry];
    }
    return values;
  }

  DecoderJobs jobs_;
  const NoiseChannel* channel_ = nullptr;
  const MixtureTables* mixture_ = nullptr;
  std::vector<std::vector<float>> slots_;
};

bool are_close(std::span<const float> found, std::span<const float> wanted, float tolerance) {
  return std::ranges::equal(found, wanted, [&](float a, float b) { return std::abs(a - b) <= tolerance; });
}

bool is_like(const DrawVerdict& found, const DrawVerdict& wanted, bool exactly) {
  const auto near = [&](double a, double b, double slack) {
    return a == b || (!exactly && std::abs(a - b) <= slack + 0.05 * std::abs(b));
  };
  return found.iterations == wanted.iterations && found.converged == wanted.converged &&
         found.failed == wanted.failed && near(found.least, wanted.least, 0.1) && near(found.wrong, wanted.wrong, 1) &&
         near(found.odd, wanted.odd, 4);
}

}  // namespace

MixtureTables::MixtureTables(std::span<const FloorComponent> components, std::uint32_t circulant_size)
    : z(circulant_size) {
  for (const FloorComponent& component : components) {
    double bias = std::log(component.share / z);
    for (std::size_t entry = 0; entry < component.columns.size(); ++entry) {
      offsets.push_back(component.columns[entry] % z);
      blocks.push_back(component.columns[entry] - offsets.back());
      means.push_back(component.means[entry]);
      bias -= 0.5 * means.back() * means.back();
    }
    starts.push_back(static_cast<std::uint32_t>(means.size()));
    biases.push_back(static_cast<float>(bias));
  }
}

std::vector<float> reference_frame_llrs(const NoiseChannel& channel, std::span<const float> noise,
                                        std::span<const std::uint32_t> words, std::uint32_t word) {
  std::vector<float> llrs;
  for (std::size_t column = 0; column < noise.size(); ++column) {
    const float llr = std::fma(-channel.slopes[column], noise[column], channel.signals[column]);
    llrs.push_back((words[column] >> word & 1) != 0 ? -llr : llr);
  }
  return llrs;
}

void judge_posteriors(const DecoderJob& job, const NoiseChannel& channel, std::span<const float> posteriors,
                      std::span<const std::uint32_t> words, std::uint32_t word, DrawVerdict& verdict) {
  const unsigned ranked = verdict.converged != 0 ? kJudgedColumn : kDataColumn;
  std::vector<std::uint32_t> wrong;
  verdict.least = INFINITY;
  verdict.failed = 0;
  for (std::uint32_t column = 0; column < posteriors.size(); ++column) {
    const bool sent = (words[column] >> word & 1) != 0;
    const float posterior = posteriors[column];
    if ((channel.roles[column] & ranked) != 0) verdict.least = std::min(verdict.least, sent ? -posterior : posterior);
    if (channel.roles[column] == 0 || (job.ties_decide_one ? posterior <= 0 : posterior < 0) == sent) continue;
    wrong.push_back(column);
    if ((channel.roles[column] & kDataColumn) != 0) verdict.failed = 1;
  }
  if (verdict.failed == 0) wrong.clear();
  std::vector<std::uint8_t> parities(job.graph.m());
  for (const std::uint32_t column : wrong) {
    for (const std::uint32_t row : job.graph.column(column)) parities[row] ^= 1;
  }
  verdict.wrong = static_cast<std::uint32_t>(wrong.size());
  verdict.odd = static_cast<std::uint32_t>(std::ranges::count(parities, 1));
}

std::unique_ptr<Sampler> make_reference_sampler(const DecoderJobs& jobs) {
  return std::make_unique<ReferenceSampler>(jobs);
}

// The first frame has weak noise, and the second takes that and a push that no decoder survives.
void prove_sampler(Sampler& sampler, const DecoderJobs& jobs, NoiseChannel channel, std::uint32_t circulant_size,
                   std::span<const std::uint32_t> words) {
  const DecoderJob& job = *jobs.back();
  channel.arithmetic.iterations = std::min(channel.arithmetic.iterations, 2U);
  std::vector<FloorComponent> components{{.share = 0.25, .columns = {job.graph.n() - 1}, .means = {1.5F}},
                                         {.share = 0.75}};
  for (std::uint32_t column = 0; column < std::min(job.graph.n(), 200U); column += 1 + column / 16) {
    components[1].columns.push_back(column);
    components[1].means.push_back(0.25F + 0.25F * channel.slopes[column]);
  }
  const MixtureTables mixture(components, circulant_size);
  const std::array<std::uint32_t, 2> slots{1, 0};
  const std::array draws{Draw{.to = 1, .word = 3},
                         Draw{.from = 1, .to = 0, .word = 31, .mean = 1, .shift = circulant_size / 2, .gain = 4}};
  ReferenceSampler reference(jobs);
  reference.begin(channel, mixture, 2);
  sampler.begin(channel, mixture, 2);

  require_no_fault(job, "floor sampler", [&](int attempt) -> std::string_view {
    for (std::uint32_t frame = 0; frame < 2; ++frame) {
      DrawVerdict verdict{};
      const SampleBatch batch{.draws = {&draws.at(frame), 1},
                              .move = {.key0 = 1U + attempt,
                                       .key1 = 7,
                                       .first = 5 + frame,
                                       .keep = 0.8F * static_cast<float>(frame),
                                       .fresh = 0.6F},
                              .words = words,
                              .job = jobs.size() - 1,
                              .verdicts = {&verdict, 1}};
      reference.decode(batch);
      verdict = {};
      sampler.decode(batch);
      const auto slot = std::span(slots).subspan(frame, 1);
      const std::vector<float> noise = sampler.noise(slot);
      if (!are_close(noise, reference.noise(slot), 2e-3F)) return "it makes other noise than the reference";
      const std::vector<float> ratio = reference.log_ratios(slot, {});
      const std::vector<float> energy = reference.energies(slot);
      if (!are_close(sampler.log_ratios(slot, {}), ratio, 0.01F + 1e-3F * std::abs(ratio[0])) ||
          !are_close(sampler.energies(slot), energy, 1e-3F * energy[0])) {
        return "it weighs frames wrongly";
      }
      if (!is_like(verdict, reference_verdict(job, channel, noise, words, draws.at(frame).word), job.is_bit_exact())) {
        return "it judges frames wrongly";
      }
    }
    return {};
  });
}

}  // namespace tercet::ldpc
