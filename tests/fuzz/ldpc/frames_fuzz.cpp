// Any bytes, in any format, are refused with an InputError or are whole frames of sound values.
#include <cmath>
#include <cstdlib>
#include <sstream>

#include "ldpc/io/frame_files.hpp"
#include "tercet/error.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace tercet::ldpc;
  constexpr std::size_t kLength = 3;
  for (const FrameFormat format :
       {FrameFormat::text, FrameFormat::f32, FrameFormat::npy, FrameFormat::u8, FrameFormat::packed, FrameFormat::i8}) {
    for (const bool bits : {true, false}) {
      if (!bits && (format == FrameFormat::u8 || format == FrameFormat::packed)) continue;
      const bool in_columns = size % 2 != 0 && (format == FrameFormat::text || format == FrameFormat::npy);
      std::stringbuf in(std::string(reinterpret_cast<const char*>(data), size));
      try {
        FrameReader reader(in, "fuzz", {kLength, bits}, {format, in_columns});
        for (auto values = reader.read(2); !values.empty(); values = reader.read(2)) {
          for (const float value : values) {
            if (values.size() % kLength != 0 || std::isnan(value) || (bits && value != 0 && value != 1)) std::abort();
          }
        }
      } catch (const tercet::InputError&) {
        continue;
      }
    }
  }
  return 0;
}
