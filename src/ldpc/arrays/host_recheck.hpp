// A proof takes a few small frames, and a driver can pass it and still go wrong at full size. So the host decodes some
// of a device's real frames again.
#pragma once

#include "ldpc/arrays/array_decoder.hpp"

namespace tercet::ldpc {

/// Decodes as the job does, but gives a frame up after some tens of milliseconds.
class HostRecheck {
 public:
  /// With no map, a frame has the graph's own columns.
  explicit HostRecheck(const DecoderJob& job, std::shared_ptr<const FrameMap> map = {});

  /// Says for each frame whether it ended as it would have with no such limit. Needs: outputs for iterations and
  /// convergence.
  std::vector<bool> decode(const Arithmetic& arithmetic, const FrameArrays& arrays, const StopSignal& stop);

 private:
  std::shared_ptr<const DecoderJob> job_;
  std::unique_ptr<ArrayDecoder> decoder_;
};

/// The frames on which the host had a clear opinion.
struct RecheckedFrames {
  /// Throws DeviceError if a sound device would not be contradicted so often.
  void require_sound(const DecoderJob& job, std::string_view kernel) const;

  std::uint64_t confirmed = 0;
  std::uint64_t contradicted = 0;
};

/// Has the host decode the last frames of a batch again: each kernel's first batch, and any that is much larger than
/// those checked. So calls of a steady size are not delayed. `decoders` are those of one device.
void add_rechecks(ArrayDecoders& decoders, const std::shared_ptr<const DecoderJob>& job,
                  const std::shared_ptr<const FrameMap>& map, const Device& device);

}  // namespace tercet::ldpc
