#include "mersenne/gpu/programs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>

#include "mersenne/gpu/kernels/moduli.cl.hpp"
#include "mersenne/gpu/kernels/search.cl.hpp"
#include "mersenne/kernel_types.hpp"
#include "runtime/text.hpp"

namespace tercet::mersenne {
namespace {

constexpr std::array<SearchKernel, 10> kSearchKernels = {{{{"int32_57", 0, 57}, 2, 60},
                                                          {{"int32_78", 0, 78}, 3, 81},
                                                          {{"int32_92", 0, 92}, 3, 95},
                                                          {{"int32_117", 0, 117}, 4, 120},
                                                          {{"general", 0, 120}, 4, 125},
                                                          {{"fp32_80", 57, 80}, 3, 64},
                                                          {{"int24_71", 0, 71}, 3, 0},
                                                          {{"int24_95", 0, 95}, 3, 0},
                                                          {{"fp64_79", 40, 79}, 3, 32, true},
                                                          {{"fp64_81", 40, 81}, 3, 32, true}}};

u32 largest_group(u32 allowed) { return std::min<u32>(kGroupSize, std::bit_floor(allowed)); }

}  // namespace

std::span<const SearchKernel> search_kernels() { return kSearchKernels; }

LoadedKernel load_search_kernel(Gpu& gpu, const SearchKernel& kernel) {
  constexpr u32 kLeastGroupSize = 32;
  const std::string name = fmt::format("search_{}", kernel.range.name);
  u32 group_size = largest_group(gpu.traits().max_group_size);
  while (group_size >= kLeastGroupSize) {
    const bool is_embedded = gpu.device().backend == Backend::cuda && !kernels::search.cuda_code.empty();
    const std::string alone = fmt::format("#define GROUP_SIZE {}\n#define ONLY_SEARCH DEFINE_SEARCH({}, {})\n",
                                          group_size, kernel.range.name, kernel.words);
    const Kernel& built = gpu.load(kernels::search, is_embedded ? "" : alone).kernel(name);
    if (built.max_group_size() >= group_size) return {&built, group_size};
    group_size = largest_group(built.max_group_size());  // its registers allow fewer threads than the device does
  }
  throw DeviceError(fmt::format("{} runs at most {} threads to a group, and trial factoring needs {}", gpu.device().id,
                                group_size, kLeastGroupSize));
}

LoadedKernel load_table_kernel(Gpu& gpu, const std::string& name) {
  const Kernel& kernel = gpu.load(kernels::moduli).kernel(name);
  return {&kernel, largest_group(kernel.max_group_size())};
}

std::string search_source_digest() {
  static const std::string digest = sha256_hex(kernels::search.text);
  return digest;
}

}  // namespace tercet::mersenne
