// A device proves itself against the reference, on the job's own code and kernel, before its results count.
#pragma once

#include "ldpc/decoder/setup.hpp"
#include "runtime/proofs.hpp"

namespace tercet::ldpc {

/// Compare the whole chain, or decode(), with the reference on a few easy frames. Both throw DeviceError.
void check_chain(FrameEngine& engine, const Experiment& experiment);
void check_decoder(FrameEngine& engine, const Setup& setup, const Arithmetic& arithmetic);

/// The kernels of one device that have passed. Its engines share it.
class ProvenKernels {
 public:
  explicit ProvenKernels(const Device& device) : is_reference_(device.backend == Backend::reference) {}

  /// Runs `check` unless the engine's present kernel has passed it.
  template <class Check>
  void prove(const FrameEngine& engine, const Check& check) {
    if (!is_reference_) proofs_.require(engine.kernel_name(), check);
  }

 private:
  bool is_reference_;
  Proofs proofs_;
};

}  // namespace tercet::ldpc
