// The public encoder: the code's own, between two selections.
#include <fmt/core.h>

#include <map>
#include <mutex>

#include "ldpc/arrays/device_frames.hpp"
#include "ldpc/code/encoding_plan.hpp"
#include "ldpc/code/gpu_encoder.hpp"

namespace tercet::ldpc {
namespace {

/// Bits of the frames that are encoded at once.
constexpr std::size_t kHostEncoderBits = 1 << 22;
constexpr std::size_t kDeviceEncoderBits = 1 << 28;

struct EncoderOnDevice {
  GpuEncoder encoder;
  Buffer information;
  Buffer sent;
  gpu::GrowingBuffer messages;
  gpu::GrowingBuffer codewords;
};

}  // namespace

struct Encoder::State {
  Code code;
  bool packed;
  std::uint32_t info_bits;
  Selection information;  ///< The code's k message bits, from the link's K.
  Selection sent;
  std::mutex mutex;
  std::map<std::string, EncoderOnDevice> on_devices;

  [[nodiscard]] std::size_t bytes_of(std::size_t bits) const { return packed ? divide_up(bits, 8U) : bits; }

  [[nodiscard]] std::size_t count_frames(std::size_t message_bytes, std::size_t sent_bytes) const {
    const std::size_t frames = message_bytes / bytes_of(info_bits);
    if (message_bytes % bytes_of(info_bits) != 0) {
      throw UsageError(
          fmt::format("{} bytes are not a whole number of messages of {}", message_bytes, bytes_of(info_bits)));
    }
    if (sent_bytes != frames * bytes_of(sent.size())) {
      throw UsageError(
          fmt::format("the output has room for {} bytes, not {}", sent_bytes, frames * bytes_of(sent.size())));
    }
    return frames;
  }

  /// A multiple of 64, which the encoders take together.
  [[nodiscard]] std::size_t batch_frames(std::size_t bits) const {
    return std::max<std::size_t>(bits / std::max(code.n(), sent.size()) / 64, 1) * 64;
  }
};

Encoder::Encoder(const Code& code, const LinkOptions& link, const FrameLayout& layout) {
  const RateMatcher matcher(code, link);
  encoding_plan(code);
  const auto info_bits = static_cast<std::uint32_t>(matcher.data_columns().size());
  std::vector<std::uint32_t> information = Selection::first(info_bits).sources();
  information.resize(code.k(), Selection::kNone);
  const std::span<const std::uint32_t> columns = matcher.sent_columns();
  state_ = std::make_shared<State>(
      code, layout.packed, info_bits, Selection(std::move(information)),
      layout.codeword_output ? Selection::first(code.n()) : Selection({columns.begin(), columns.end()}));
}

std::uint32_t Encoder::input_length() const { return state_->info_bits; }
std::uint32_t Encoder::output_length() const { return state_->sent.size(); }

void Encoder::encode(std::span<const std::uint8_t> messages, std::span<std::uint8_t> sent) const {
  const State& state = *state_;
  const std::size_t frames = state.count_frames(messages.size(), sent.size());
  const std::size_t k = state.code.k();
  std::vector<std::uint8_t> whole;  // The known bits stay 0.
  std::vector<std::uint8_t> picked(state.sent.size());
  for (std::size_t first = 0; first < frames; first += whole.size() / k) {
    const std::size_t count = std::min(state.batch_frames(kHostEncoderBits), frames - first);
    whole.resize(count * k);
    for (std::size_t frame = 0; frame < count; ++frame) {
      const std::uint8_t* const from = &messages[(first + frame) * state.bytes_of(state.info_bits)];
      const std::span<std::uint8_t> to = std::span(whole).subspan(frame * k, state.info_bits);
      state.packed ? unpack_bits(from, to) : state.information.pick(from, to.data());
    }
    const std::vector<std::uint8_t> codewords = state.code.encode(whole);
    for (std::size_t frame = 0; frame < count; ++frame) {
      std::uint8_t* const to = &sent[(first + frame) * state.bytes_of(picked.size())];
      state.sent.pick(&codewords[frame * state.code.n()], state.packed ? picked.data() : to);
      if (state.packed) pack_bits(picked, to);
    }
  }
}

std::vector<std::uint8_t> Encoder::encode(std::span<const std::uint8_t> messages) const {
  std::vector<std::uint8_t> sent(messages.size() / state_->bytes_of(input_length()) *
                                 state_->bytes_of(output_length()));
  encode(messages, sent);
  return sent;
}

void Encoder::encode_cuda(std::span<const std::uint8_t> messages, std::span<std::uint8_t> sent) const {
  State& state = *state_;
  const std::size_t frames = state.count_frames(messages.size(), sent.size());
  if (frames == 0) return;
  const Device device = cuda_device_holding(sent.data());
  if (cuda_device_holding(messages.data()).id != device.id) {
    throw UsageError("the messages and the output are on different devices");
  }
  Gpu& gpu = open_gpu(device);
  const std::scoped_lock lock(state.mutex);
  if (!state.on_devices.contains(device.id)) {
    state.on_devices.emplace(device.id,
                             EncoderOnDevice{GpuEncoder(gpu, state.code), gpu.upload(state.information.sources()),
                                             gpu.upload(state.sent.sources())});
  }
  EncoderOnDevice& tables = state.on_devices.at(device.id);
  const auto stream = gpu.make_stream();
  const std::uint32_t packed = state.packed ? 1 : 0;
  const auto from_bytes = static_cast<std::uint32_t>(state.bytes_of(state.info_bits));
  const std::size_t to_bytes = state.bytes_of(state.sent.size());
  for (std::size_t first = 0; first < frames; first += state.batch_frames(kDeviceEncoderBits)) {
    const auto count = static_cast<std::uint32_t>(std::min(state.batch_frames(kDeviceEncoderBits), frames - first));
    const Buffer& whole = tables.messages.reserve(gpu, std::size_t{count} * state.code.k());
    const Buffer& codewords = tables.codewords.reserve(gpu, std::size_t{count} * state.code.n());
    gpu::pick_bits(gpu, *stream, {count, from_bytes, packed, state.code.k(), 0}, tables.information,
                   gpu.borrow(&messages[first * from_bytes], std::size_t{count} * from_bytes), whole);
    stream->wait();
    tables.encoder.encode(whole, codewords, count);
    gpu::pick_bits(gpu, *stream, {count, state.code.n(), 0, state.sent.size(), packed}, tables.sent, codewords,
                   gpu.borrow(&sent[first * to_bytes], count * to_bytes));
    stream->wait();
  }
}

}  // namespace tercet::ldpc
