// Codes, encoding and decoding. Arrays are flat here, and the Python side gives them their shapes.
#include <nanobind/ndarray.h>

#include <mutex>
#include <span>

#include "ldpc_options.hpp"
#include "runtime/devices.hpp"
#include "runtime/gpu.hpp"

namespace tercet::python {
namespace {

using ldpc::Code;
using Shape = std::vector<std::size_t>;

template <class T>
using Array = nb::ndarray<T, nb::c_contig>;

template <class T>
std::span<T> elements(const Array<T>& array) {
  return {array.data(), array.size()};
}

template <class T>
bool is_on_cuda(const Array<T>& array) {
  return array.device_type() == nb::device::cuda::value;
}

template <class Tensor>
nb::object exported(const Buffer& buffer, const Shape& shape, const Device& device) {
  const nb::capsule owner(new Buffer(buffer), [](void* held) noexcept { delete static_cast<Buffer*>(held); });
  return nb::cast(nb::ndarray<nb::array_api, Tensor>(buffer.handle.get(), shape.size(), shape.data(), owner, nullptr,
                                                     nb::dtype<Tensor>(), nb::device::cuda::value, device.index),
                  nb::rv_policy::reference);
}

// An array that any framework takes through DLPack.
nb::object empty_on_cuda(int device_index, const Shape& shape, const std::string& type) {
  const Device device = select_devices({.device = "cuda:" + std::to_string(device_index)}).front();
  std::size_t bytes = type == "uint8" || type == "bool" ? 1 : 4;
  for (const std::size_t extent : shape) bytes *= extent;
  const Buffer buffer = open_gpu(device).allocate(bytes);
  if (type == "uint8") return exported<std::uint8_t>(buffer, shape, device);
  if (type == "bool") return exported<bool>(buffer, shape, device);
  if (type == "int32") return exported<std::int32_t>(buffer, shape, device);
  return exported<float>(buffer, shape, device);
}

void encode_frames(const Code& code, const Array<const std::uint8_t>& messages, const Array<std::uint8_t>& codewords) {
  const ReleasedGil released;
  if (is_on_cuda(messages)) {
    code.encode_cuda(elements(messages), elements(codewords));
  } else {
    code.encode(elements(messages), elements(codewords));
  }
}

// A Decoder that threads can share, and that outlives an interruption.
class SharedDecoder {
 public:
  SharedDecoder(Code code, const KeywordValues& values, const std::string& device, int threads)
      : code_(std::move(code)), execution_(make_execution(device, threads)) {
    Keywords keywords(values);
    options_ = read_decoder_options(keywords);
    keywords.finish();
    const ReleasedGil released;
    rebuild();
  }

  void decode(const Array<const float>& llrs, const Array<std::uint8_t>& bits,
              const std::optional<Array<float>>& posteriors, const Array<std::int32_t>& iterations,
              const Array<bool>& converged) {
    const ldpc::DecodeOutput output{
        .bits = elements(bits),
        .posteriors = posteriors ? elements(*posteriors) : std::span<float>(),
        .iterations = {reinterpret_cast<std::uint32_t*>(iterations.data()), iterations.size()},
        .converged = {reinterpret_cast<std::uint8_t*>(converged.data()), converged.size()}};
    const std::stop_source stop;
    run_interruptibly(stop, [&] {
      const std::scoped_lock lock(mutex_);
      if (stop_.stop_requested()) rebuild();
      const std::stop_callback pass_on(stop.get_token(), [&] { stop_.request_stop(); });
      if (is_on_cuda(llrs)) {
        decoder_->decode_cuda(elements(llrs), output);
      } else {
        decoder_->decode(elements(llrs), output);
      }
    });
  }

 private:
  void rebuild() {
    stop_ = std::stop_source();
    execution_.stop = stop_.get_token();
    decoder_.emplace(code_, options_, execution_);
  }

  Code code_;
  Execution execution_;
  ldpc::DecoderOptions options_;
  std::mutex mutex_;
  std::stop_source stop_;
  std::optional<ldpc::Decoder> decoder_;
};

auto numbers_of(std::span<const std::uint32_t> (Code::*member)() const) {
  return [member](const Code& code) {
    std::span<const std::uint32_t> numbers;
    {
      const ReleasedGil released;  // the first use may solve H
      numbers = (code.*member)();
    }
    return nb::ndarray<nb::numpy, const std::uint32_t>(numbers.data(), {numbers.size()});
  };
}

}  // namespace

void bind_ldpc_codec(nb::module_& module) {
  using namespace nb::literals;
  using Released = nb::call_guard<ReleasedGil>;
  constexpr auto kView = nb::rv_policy::reference_internal;
  nb::class_<Code>(module, "Code")
      .def_static("nr", &ldpc::nr_code)
      .def("with_punctured", &Code::with_punctured)
      .def("name", &Code::name)
      .def("n", &Code::n)
      .def("m", &Code::m)
      .def("k", &Code::k, Released())
      .def("edges", &Code::edges)
      .def("sha256", &Code::sha256, Released())
      .def("punctured", numbers_of(&Code::punctured), kView)
      .def("row_starts", numbers_of(&Code::row_starts), kView)
      .def("row_columns", numbers_of(&Code::row_columns), kView)
      .def("information_positions", numbers_of(&Code::information_positions), kView)
      .def("encode", &encode_frames, "messages"_a.noconvert(), "codewords"_a.noconvert());

  nb::class_<SharedDecoder>(module, "Decoder")
      .def(nb::init<Code, const KeywordValues&, const std::string&, int>())
      .def("decode", &SharedDecoder::decode, "llrs"_a.noconvert(), "bits"_a.noconvert(),
           "posteriors"_a.noconvert().none(), "iterations"_a.noconvert(), "converged"_a.noconvert());

  module.def("empty_on_cuda", &empty_on_cuda);
}

}  // namespace tercet::python
