#include "ldpc/code/gpu_encoder.hpp"

#include "ldpc/code/encoding_plan.hpp"
#include "ldpc/code/internals.hpp"
#include "ldpc/code/kernels/encoder.cl.hpp"

namespace tercet::ldpc {

GpuEncoder::GpuEncoder(Gpu& gpu, Code code)
    : gpu_(gpu),
      code_(std::move(code)),
      program_(gpu.load(kernels::encoder)),
      word_count_(encoding_plan(code_).word_count),
      levels_(static_cast<std::uint32_t>(encoding_plan(code_).level_starts.size() - 1)),
      level_starts_(gpu.upload(encoding_plan(code_).level_starts)),
      targets_(gpu.upload(encoding_plan(code_).targets)),
      source_starts_(gpu.upload(encoding_plan(code_).source_starts)),
      sources_(gpu.upload(encoding_plan(code_).sources)) {}

void GpuEncoder::run(Stream& stream, const Buffer& words, std::uint32_t units) const {
  const Kernel& kernel = program_.kernel("run_plan");
  stream.launch(kernel, {.groups = units, .group_size = std::min(256U, kernel.max_group_size())},
                {words, word_count_, level_starts_, levels_, targets_, source_starts_, sources_});
}

void GpuEncoder::encode(const Buffer& messages, const Buffer& codewords, std::uint64_t frames) const {
  constexpr std::uint64_t kMostWords = 1 << 24;
  constexpr std::uint64_t kMostGroupsInY = 65535;
  const std::uint64_t batch_units = std::min({(frames + 31) / 32, kMostWords / word_count_ + 1, kMostGroupsInY});
  const Buffer words = gpu_.allocate(batch_units * word_count_ * sizeof(std::uint32_t));
  const Buffer positions = upload_indices(gpu_, code_.information_positions());
  std::uint32_t not_bits = 0;
  const Buffer not_bits_seen = gpu_.upload_bytes(&not_bits, sizeof not_bits);
  const Kernel& slice = program_.kernel("slice_messages");
  const Kernel& unslice = program_.kernel("unslice_codewords");

  const auto stream = gpu_.make_stream();
  for (std::uint64_t first = 0; first < frames; first += 32 * batch_units) {
    const auto units = static_cast<std::uint32_t>(std::min(batch_units, (frames - first + 31) / 32));
    stream->launch(slice, grid_of_rows(slice, std::max(code_.k(), 1U), units),
                   {messages, first, frames, code_.k(), positions, words, word_count_, not_bits_seen});
    run(*stream, words, units);
    stream->launch(unslice, grid_of_rows(unslice, code_.n(), units),
                   {words, word_count_, first, frames, code_.n(), codewords});
  }
  stream->download(&not_bits, not_bits_seen, 0, sizeof not_bits);
  stream->wait();
  if (not_bits != 0) throw UsageError("a message holds a byte other than 0 or 1");
}

void Code::encode_cuda(std::span<const std::uint8_t> messages, std::span<std::uint8_t> codewords) const {
  const std::size_t frames = count_encoded_frames(*this, messages.size(), codewords.size());
  if (frames == 0) return;
  const Device device = cuda_device_holding(codewords.data());
  if (cuda_device_holding(messages.data()).id != device.id) {
    throw UsageError("the messages and the codewords are on different devices");
  }
  Gpu& gpu = open_gpu(device);
  GpuEncoder(gpu, *this)
      .encode(gpu.borrow(messages.data(), messages.size()), gpu.borrow(codewords.data(), codewords.size()), frames);
}

}  // namespace tercet::ldpc
