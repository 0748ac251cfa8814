#include "runtime/gpu.hpp"

#include <cmath>
#include <numeric>
#include <thread>

#include "runtime/gpu/backends.hpp"
#include "runtime/gpu/nvrtc.hpp"
#include "support/backends.hpp"
#include "tests/runtime/kernels/samples.cl.hpp"

namespace tercet {
namespace {

using testing::kernels::samples;

class GpuSmall : public testing::BackendTest {
 protected:
  template <class T>
  std::vector<T> fetch(Stream& stream, const Buffer& buffer) {
    std::vector<T> values(buffer.bytes / sizeof(T));
    stream.download(values.data(), buffer, 0, buffer.bytes);
    stream.wait();
    return values;
  }

  std::vector<std::uint64_t> scaled(std::string_view specialisation) {
    struct Scaling {
      std::uint64_t multiplier;
      std::uint64_t count;
    };
    Gpu& gpu = open_gpu(device());
    const auto stream = gpu.make_stream();
    const Buffer in = gpu.upload(std::vector<std::uint64_t>{10, 20, 30});
    const Buffer out = gpu.allocate(in.bytes);
    stream->launch(gpu.load(samples, specialisation).kernel("scale"), {1, 32}, {in, out, Scaling{1ULL << 63, 3}});
    return fetch<std::uint64_t>(*stream, out);
  }
};
TERCET_TEST_BACKENDS(GpuSmall, gpu_backends);

TEST_P(GpuSmall, RunsAKernel) { EXPECT_EQ(scaled(""), (std::vector<std::uint64_t>{105, 210, 115})); }

TEST_P(GpuSmall, BuildsASpecialisation) {
  if (device().backend == Backend::cuda && !open_gpu(device()).traits().can_specialise) GTEST_SKIP() << "no NVRTC";
  EXPECT_FALSE(open_gpu(device()).is_built(samples, "#define FACTOR 4"));
  EXPECT_EQ(scaled("#define FACTOR 3"), (std::vector<std::uint64_t>{115, 230, 145}));
  EXPECT_TRUE(open_gpu(device()).is_built(samples, "#define FACTOR 3"));
  EXPECT_THROW(open_gpu(device()).load(samples, "#error no good"), DeviceError);
}

TEST_P(GpuSmall, ADeviceClosesOnlyWhenNothingOfItIsLeft) {
  Buffer buffer = open_gpu(device()).allocate(4);
  const std::weak_ptr<Gpu> gpu = dynamic_cast<GpuWithPrograms&>(open_gpu(device())).weak_from_this();
  release_gpus();
  EXPECT_FALSE(gpu.expired());
  buffer = {};
  while (has_background_work()) std::this_thread::yield();
  release_gpus();
  EXPECT_TRUE(gpu.expired());
  EXPECT_NO_THROW(check_gpu(device()));
}

TEST_P(GpuSmall, SharesMemoryInAGroup) {
  Gpu& gpu = open_gpu(device());
  const auto stream = gpu.make_stream();
  std::vector<std::uint32_t> values(128);
  std::iota(values.begin(), values.end(), 0);
  const Buffer words = gpu.upload(values);
  const Buffer total = gpu.allocate(4);
  stream->zero(total, 0, 4);
  stream->start_timer();
  stream->launch(gpu.load(samples).kernel("reverse_and_sum"), {2, 64, gpu.traits().max_shared_bytes / 2},
                 {words, total});
  EXPECT_GT(stream->stop_timer(), 0);
  values = fetch<std::uint32_t>(*stream, words);
  for (std::uint32_t i = 0; i < 128; ++i) EXPECT_EQ(values[i], i ^ 63);
  EXPECT_EQ(fetch<std::uint32_t>(*stream, total)[0], 127 * 64);
}

TEST_P(GpuSmall, LaunchesInTwoDimensions) {
  Gpu& gpu = open_gpu(device());
  const auto stream = gpu.make_stream();
  const Buffer out = gpu.allocate(sizeof(std::uint32_t) * 6 * 8);
  stream->launch(gpu.load(samples).kernel("number_rows"),
                 {.groups = 2, .group_size = 3, .groups_y = 2, .group_size_y = 4}, {out});
  const auto rows = fetch<std::uint32_t>(*stream, out);
  for (std::uint32_t i = 0; i < rows.size(); ++i) EXPECT_EQ(rows[i], i / 6);
}

TEST_P(GpuSmall, FusesOnlyWhereAsked) {
  Gpu& gpu = open_gpu(device());
  const auto stream = gpu.make_stream();
  const Buffer out = gpu.allocate(8 * sizeof(float));
  const float x = 1.5F;
  stream->launch(gpu.load(samples).kernel("arithmetic"), {}, {out, x, 1 + 0x1p-13F});
  const auto values = fetch<float>(*stream, out);
  const std::array expected = {std::exp2(x), std::log2(x), 1 / x, std::sqrt(x), std::sin(x), std::cos(x)};
  for (std::size_t i = 0; i < expected.size(); ++i) EXPECT_NEAR(values[i], expected[i], 1e-5) << i;
  EXPECT_EQ(values[6], 0x1p-12F);
  EXPECT_EQ(values[7], 0x1p-12F + 0x1p-26F);
}

TEST_P(GpuSmall, CopiesThroughPinnedMemory) {
  Gpu& gpu = open_gpu(device());
  const auto stream = gpu.make_stream();
  const PinnedBuffer pinned = gpu.allocate_pinned(4);
  std::memcpy(pinned.data(), "abcd", 4);
  const Buffer first = gpu.allocate(4);
  const Buffer second = gpu.allocate(5);
  stream->upload(first, 0, pinned.data(), 4);
  stream->zero(second, 0, 5);
  stream->copy(second, 1, first, 2, 2);
  EXPECT_EQ(fetch<char>(*stream, second), (std::vector<char>{0, 'c', 'd', 0, 0}));
  EXPECT_THROW(stream->zero(second, 2, 4), DeviceError);
}

TEST(Background, AStopEndsTheWaitAndNotTheWork) {
  std::promise<int> gate;
  const Background<int> slow([open = gate.get_future().share()] { return open.get(); });
  std::stop_source source;
  source.request_stop();
  {
    const StopScope scope(source.get_token());
    EXPECT_THROW(slow.wait(), Cancelled);
  }
  gate.set_value(7);
  EXPECT_EQ(slow.wait(), 7);
}

// Builds programs that only count themselves.
class CountingGpu final : public GpuWithPrograms {
 public:
  CountingGpu() : GpuWithPrograms({.backend = Backend::opencl, .name = "counting"}, {}) {}

  Buffer allocate(std::size_t /*bytes*/) override { return {}; }
  PinnedBuffer allocate_pinned(std::size_t /*bytes*/) override { return {}; }
  Buffer borrow(const void* /*cuda_address*/, std::size_t /*bytes*/) override { return {}; }
  std::unique_ptr<Stream> make_stream() override { return nullptr; }

  std::shared_ptr<int> programs = std::make_shared<int>();

 private:
  struct Counted final : Program {
    explicit Counted(std::shared_ptr<int> all) : share(std::move(all)) {}
    [[nodiscard]] const Kernel& kernel(const std::string& name) const override { throw DeviceError(name); }
    std::shared_ptr<int> share;
  };

  std::unique_ptr<Program> load_binary(std::string_view /*binary*/) override { return nullptr; }
  Compiled compile(std::string_view /*name*/, const std::string& /*text*/) override {
    return {.program = std::make_unique<Counted>(programs)};
  }
};

TEST(Programs, ThoseThatNoOneHoldsAreUnloaded) {
  const auto gpu = std::make_shared<CountingGpu>();
  const std::shared_ptr<Build> held = gpu->build(samples, "// held");
  const Program& kept = gpu->load(samples, "// kept");
  for (int i = 0; i < 40; ++i) gpu->build(samples, "// " + std::to_string(i))->wait();
  EXPECT_LT(gpu->programs.use_count(), 25);
  EXPECT_EQ(&gpu->build(samples, "// held")->wait(), &held->wait());
  EXPECT_EQ(&gpu->load(samples, "// kept"), &kept);
}

TEST(Nvrtc, CompilesTheDialectWithoutAGpu) {
  if (!has_nvrtc()) GTEST_SKIP() << "no NVRTC";
  EXPECT_TRUE(compile_with_nvrtc(samples.name, std::string(samples.text), 86).starts_with("\177ELF"));
  EXPECT_NE(compile_with_nvrtc(samples.name, std::string(samples.text), 999).find(".entry scale"), std::string::npos);
}

}  // namespace
}  // namespace tercet
