// Each sampler against the reference, and the reference against the mathematics.
#include "ldpc/floor/floor_piece.hpp"
#include "ldpc/helpers.hpp"

namespace tercet::ldpc {
namespace {

using namespace helpers;

std::unique_ptr<Sampler> sampler_on(const FloorModel& model, const Device& device, std::uint32_t slots) {
  return std::move((device.backend == Backend::cpu ? make_simd_samplers(model.jobs, device, 1, slots)
                                                   : make_device_samplers(model.jobs, device))[0]);
}

// With known, punctured and repeated columns.
FloorScene scene_of_two_means(const FloorModel& model) {
  FloorScene scene{.channel = model.channel(model.experiment.point(3)),
                   .components = {{0.3, {4, 5, 9, 30}, {2, 1, 2.5F, 1}}, {0.7, {6, 8, 14, 15, 20}, {3, 3, 2, 3, 3}}}};
  scene.mixture = MixtureTables(scene.components, model.z);
  return scene;
}

FloorModel small_nr_model() {
  return {Code::standard("nr-bg2-z3"), run_of(fixed_nms(3), 3, 1, {.info_bits = 22, .sent_bits = 42})};
}

class SmallSampler : public testing::BackendTest {};
TERCET_TEST_BACKENDS(SmallSampler, tuned_backends);

TEST_P(SmallSampler, MovesJudgesAndWeighsAsTheReference) {
  const FloorModel model = small_nr_model();
  const FloorScene scene = scene_of_two_means(model);
  constexpr std::uint32_t kFrames = 19;
  const auto run = [&](Sampler& sampler) {
    sampler.begin(scene.channel, scene.mixture, 2 * kFrames);
    FloorPiece piece(model, scene, sampler, {5, 6}, {});
    std::vector<Draw> first;
    std::vector<Draw> second;
    std::vector<std::uint32_t> slots;
    for (std::uint32_t frame = 0; frame < kFrames; ++frame) {
      first.push_back(
          {.to = 2 * frame, .word = frame, .mean = frame % 2, .shift = frame % 3, .gain = frame < 12 ? 1.0F : 0});
      second.push_back({.from = 2 * (frame / 2), .to = slots.emplace_back(2 * frame + 1), .word = 31 - frame});
    }
    piece.decode(first, 0);
    std::vector<std::tuple<unsigned, unsigned, unsigned, float, unsigned, unsigned>> verdicts;
    for (const auto& [iterations, converged, failed, least, wrong, odd] : piece.decode(second, 0.9F)) {
      verdicts.emplace_back(iterations, converged, failed, least, wrong, odd);
    }
    return std::tuple(verdicts, piece.noise(slots), sampler.log_ratios(slots, {}), piece.energies(slots));
  };
  const auto [verdicts, noise, ratios, energies] = run(*sampler_on(model, device(), 2 * kFrames));
  const auto [wanted_verdicts, wanted_noise, wanted_ratios, wanted_energies] = run(*make_reference_sampler(model.jobs));
  EXPECT_EQ(verdicts, wanted_verdicts);
  EXPECT_THAT(noise, ::testing::Pointwise(::testing::FloatNear(1e-3F), wanted_noise));
  EXPECT_THAT(ratios, ::testing::Pointwise(::testing::FloatNear(1e-2F), wanted_ratios));
  EXPECT_THAT(energies, ::testing::Pointwise(::testing::FloatNear(1e-2F), wanted_energies));
  const auto failures = std::ranges::count_if(verdicts, [](const auto& verdict) { return std::get<2>(verdict) != 0; });
  EXPECT_TRUE(failures > 2 && failures < kFrames - 2) << failures;
}

TEST(Sampler, TheProofRefusesOneThatDecodesOtherwise) {
  const FloorModel model = small_nr_model();
  const FloorScene scene = scene_of_two_means(model);
  DecoderOptions other = model.jobs[0]->options;
  other.schedule = Schedule::flooding;
  const auto prove = [&](const DecoderJobs& jobs) {
    const std::vector<std::uint32_t> zeros(scene.channel.pitch);
    prove_sampler(*make_reference_sampler(jobs), model.jobs, scene.channel, model.z, zeros);
  };
  EXPECT_NO_THROW(prove(model.jobs));
  EXPECT_THROW(prove({make_decoder_job(model.graph(), other, model.jobs[0]->ties_decide_one)}), DeviceError);
}

}  // namespace
}  // namespace tercet::ldpc
