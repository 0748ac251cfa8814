// The public Modem: a user's bits to complex symbols, and received symbols to LLRs.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "ldpc/link/rate_matching.hpp"
#include "ldpc/link/standards/layout.hpp"
#include "runtime/rounding.hpp"
#include "runtime/simd.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ldpc/link/cpu/symbols_simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "ldpc/common/frames.hpp"
#include "ldpc/link/cpu/demap-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tercet::ldpc::HWY_NAMESPACE {

/// From a row for each of the constellation's dimensions to a row for each of its bits.
void demap_row(const Constellation& shape, Demapper demapper, float sigma, const LlrRow* received, LlrRow* llrs) {
  MetricRoom room;
  const std::span<Floats> metrics = std::span(room).first(1U << shape.bits);
  for (std::uint32_t lane = 0; lane < kGroupFrames; lane += kFloatLanes) {
    for (std::uint32_t d = 0; d < shape.dimensions; ++d) {
      add_metrics(shape, d, sigma, all(1), Load(kFloats, &received[d][lane]), metrics);
    }
    std::array<Floats, kMostSymbolBits> own;
    demap(metrics, demapper, std::span(own).first(shape.bits));
    for (std::uint32_t bit = 0; bit < shape.bits; ++bit) Store(own[bit], kFloats, &llrs[bit][lane]);
  }
}

}  // namespace tercet::ldpc::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tercet::ldpc {
namespace {

/// Within these no metric overflows.
constexpr double kLeastNoise = 1e-12;
constexpr float kFarthestSymbol = 1e12F;

/// Without the care for infinities that makes std::complex's product a call.
std::complex<float> complex_product(std::complex<float> a, std::complex<float> b) {
  return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
}

/// For the even and the odd symbols of a transmission.
std::array<std::complex<float>, 2> symbol_factors(const Mapping& mapping) {
  return {mapping.factor, mapping.turns ? mapping.factor * std::complex<float>(0, 1) : mapping.factor};
}

}  // namespace

Modem::Modem(const Link& link)
    : mapping_(std::make_shared<const Mapping>(layout_of(link).mapping)),
      frame_bits_(link.sent_bits()),
      transmission_bits_(layout_of(link).transmission_bits()) {}

Modem::Modem(Modulation modulation, std::uint32_t frame_bits, double rate)
    : mapping_(std::make_shared<const Mapping>(make_mapping(modulation, rate))),
      frame_bits_(frame_bits),
      transmission_bits_(frame_bits) {
  if (frame_bits == 0) throw UsageError("a frame needs a bit to send");
}

std::uint32_t Modem::frame_symbols() const {
  return frame_bits_ / transmission_bits_ * divide_up(transmission_bits_, mapping_->bits);
}

std::vector<std::complex<float>> Modem::modulate(std::span<const std::uint8_t> bits) const {
  const Mapping& mapping = *mapping_;
  const Constellation& shape = mapping.constellation;
  const auto factors = symbol_factors(mapping);
  const std::vector<std::uint32_t> order = mapping.slot_order();
  if (std::ranges::any_of(bits, [](std::uint8_t bit) { return bit > 1; })) throw UsageError("a bit is 0 or 1");
  std::vector<std::complex<float>> symbols;
  symbols.reserve(whole_frames(bits.size(), frame_bits_) * frame_symbols());
  for (std::size_t start = 0; start < bits.size(); start += transmission_bits_) {
    for (std::size_t symbol = 0, first = 0; first < transmission_bits_; ++symbol, first += mapping.bits) {
      std::size_t label = 0;
      for (const std::uint32_t bit : order) {
        label = 2 * label + (first + bit < transmission_bits_ ? bits[start + first + bit] : 0);
      }
      std::complex<float> point = shape.points[label >> (mapping.bits - shape.bits)];
      if (shape.dimensions == 2) point = {shape.points[2 * label], shape.points[2 * label + 1]};
      if (mapping.axes() == 2) point.imag(shape.points[label % shape.points.size()]);
      symbols.push_back(complex_product(factors[symbol % 2], point));
    }
  }
  return symbols;
}

std::vector<float> Modem::demap(std::span<const std::complex<float>> symbols, double n0, Demapper demapper) const {
  const Mapping& mapping = *mapping_;
  const Constellation& shape = mapping.constellation;
  if (!(n0 >= kLeastNoise && n0 <= 1 / kLeastNoise)) {
    throw UsageError(
        fmt::format("the noise variance must be from {:g} to {:g}, not {:g}", kLeastNoise, 1 / kLeastNoise, n0));
  }
  std::vector<float> llrs(whole_frames(symbols.size(), frame_symbols()) * frame_bits_);
  const auto bad =
      std::ranges::find_if(symbols, [](auto y) { return !std::isfinite(y.real()) || !std::isfinite(y.imag()); });
  if (bad != symbols.end()) {
    const std::size_t index = bad - symbols.begin();
    throw InputError(fmt::format("symbol {} of frame {} is not finite (counting from 0)", index % frame_symbols(),
                                 index / frame_symbols()));
  }

  auto inverses = symbol_factors(mapping);
  for (std::complex<float>& factor : inverses) factor = 1.0F / factor;
  const auto sigma = static_cast<float>(std::sqrt(n0 / 2 / std::norm(mapping.factor)));
  const std::vector<std::uint32_t> order = mapping.slot_order();
  const std::size_t length = divide_up(transmission_bits_, mapping.bits);
  const auto near = [](float x) { return std::clamp(x, -kFarthestSymbol, kFarthestSymbol); };
  std::array<LlrRow, 2> received{};
  std::vector<LlrRow> slots(mapping.bits);
  for (std::size_t transmission = 0; transmission * length < symbols.size(); ++transmission) {
    float* const out = &llrs[transmission * transmission_bits_];
    for (std::size_t first = 0; first < length; first += kGroupFrames) {
      const std::size_t count = std::min<std::size_t>(kGroupFrames, length - first);
      for (std::size_t i = 0; i < count; ++i) {
        const std::complex<float> given = symbols[transmission * length + first + i];
        const std::complex<float> y = complex_product(inverses[i % 2], {near(given.real()), near(given.imag())});
        received[0][i] = y.real();
        received[1][i] = y.imag();
      }
      for (std::size_t axis = 0; axis < mapping.axes(); ++axis) {
        TERCET_SIMD_DISPATCH(demap_row)(shape, demapper, sigma, &received[axis], &slots[axis * shape.bits]);
      }
      for (std::size_t slot = 0; slot < slots.size(); ++slot) {
        std::size_t bit = first * mapping.bits + order[slot];
        for (std::size_t i = 0; i < count && bit < transmission_bits_; ++i, bit += mapping.bits)
          out[bit] = slots[slot][i];
      }
    }
  }
  return llrs;
}

}  // namespace tercet::ldpc
#endif
