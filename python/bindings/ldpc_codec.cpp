// Codes, encoding and decoding. Arrays are flat here, and the Python side gives them their shapes.
#include <nanobind/ndarray.h>

#include <mutex>
#include <span>

#include "ldpc/link/rate_matching.hpp"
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
  std::size_t bytes = type == "uint8" || type == "int8" || type == "bool" ? 1 : 4;
  for (const std::size_t extent : shape) bytes *= extent;
  const Buffer buffer = open_gpu(device).allocate(bytes);
  if (type == "uint8") return exported<std::uint8_t>(buffer, shape, device);
  if (type == "int8") return exported<std::int8_t>(buffer, shape, device);
  if (type == "bool") return exported<bool>(buffer, shape, device);
  if (type == "int32") return exported<std::int32_t>(buffer, shape, device);
  return exported<float>(buffer, shape, device);
}

// For a Code or an Encoder.
template <class Source>
void encode_frames(const Source& encoder, const Array<const std::uint8_t>& messages, const Array<std::uint8_t>& sent) {
  const ReleasedGil released;
  is_on_cuda(messages) ? encoder.encode_cuda(elements(messages), elements(sent))
                       : encoder.encode(elements(messages), elements(sent));
}

template <class T>
std::span<T> elements_if_any(const std::optional<Array<T>>& array) {
  return array ? elements(*array) : std::span<T>();
}

ldpc::LinkOptions read_link(const KeywordValues& values) {
  Keywords keywords(values);
  const ldpc::SimulationOptions options = keywords.read_groups({ldpc::OptionGroup::rate_matching});
  keywords.finish();
  return options.link;
}

ldpc::FrameLayout read_layout(const KeywordValues& values) {
  Keywords keywords(values);
  ldpc::FrameLayout layout;
  int positive_means = 0;
  keywords.read("packed", layout.packed);
  keywords.read("codeword_output", layout.codeword_output);
  keywords.read("codeword_input", layout.codeword_input);
  keywords.read("input_scale", layout.input_scale);
  keywords.read("positive_means", positive_means);
  keywords.finish();
  if (positive_means != 0 && positive_means != 1) throw UsageError("positive_means is 0 or 1");
  layout.positive_is_one = positive_means == 1;
  return layout;
}

ldpc::Encoder make_link_encoder(const Code& code, const KeywordValues& link_values,
                                const KeywordValues& layout_values) {
  const ldpc::LinkOptions link = read_link(link_values);
  const ldpc::FrameLayout layout = read_layout(layout_values);
  const ReleasedGil released;
  return ldpc::Encoder(code, link, layout);
}

Code nr_code_with_notice(const KeywordValues& values) {
  const ldpc::LinkOptions link = read_link(values);
  const Execution execution = make_execution("cpu", 0);
  const ReleasedGil released;
  return ldpc::nr_code_for(link, [&](std::string_view text) { execution.say(Severity::notice, text); });
}

// A Decoder that threads can share, and that outlives an interruption.
class SharedDecoder {
 public:
  SharedDecoder(Code code, const KeywordValues& values, const std::optional<KeywordValues>& link,
                const KeywordValues& layout, const std::string& device, int threads)
      : code_(std::move(code)), execution_(make_execution(device, threads)), layout_(read_layout(layout)) {
    if (link) link_ = read_link(*link);
    Keywords keywords(values);
    options_ = read_decoder_options(keywords);
    keywords.finish();
    const ReleasedGil released;
    rebuild();
    lengths_ = {decoder_->input_length(), decoder_->output_length()};
  }

  [[nodiscard]] std::pair<std::uint32_t, std::uint32_t> lengths() const { return lengths_; }

  void decode(const nb::ndarray<nb::ro, nb::c_contig>& llrs, const std::optional<Array<const std::uint8_t>>& syndromes,
              const Array<std::uint8_t>& bits, const std::optional<Array<float>>& posteriors,
              const std::optional<Array<std::int8_t>>& fixed_posteriors, const Array<std::int32_t>& iterations,
              const Array<bool>& converged) {
    ldpc::DecodeInput input{.syndromes = elements_if_any(syndromes),
                            .in_cuda_memory = llrs.device_type() == nb::device::cuda::value};
    if (llrs.dtype() == nb::dtype<std::int8_t>()) {
      input.int8_llrs = {static_cast<const std::int8_t*>(llrs.data()), llrs.size()};
    } else if (llrs.dtype() == nb::dtype<float>()) {
      input.llrs = {static_cast<const float*>(llrs.data()), llrs.size()};
    } else {
      throw UsageError("LLRs must be float32 or int8");
    }
    const ldpc::DecodeOutput output{
        .bits = elements(bits),
        .posteriors = elements_if_any(posteriors),
        .iterations = {reinterpret_cast<std::uint32_t*>(iterations.data()), iterations.size()},
        .converged = {reinterpret_cast<std::uint8_t*>(converged.data()), converged.size()},
        .fixed_posteriors = elements_if_any(fixed_posteriors)};
    const std::stop_source stop;
    run_interruptibly(stop, [&] {
      const std::scoped_lock lock(mutex_);
      if (stop_.stop_requested()) rebuild();
      const std::stop_callback pass_on(stop.get_token(), [&] { stop_.request_stop(); });
      decoder_->decode_frames(input, output);
    });
  }

 private:
  void rebuild() {
    stop_ = std::stop_source();
    execution_.stop = stop_.get_token();
    decoder_ = link_ ? ldpc::Decoder::for_link(code_, *link_, options_, layout_, execution_)
                     : ldpc::Decoder(code_, options_, execution_);
  }

  Code code_;
  Execution execution_;
  ldpc::FrameLayout layout_;
  std::optional<ldpc::LinkOptions> link_;
  ldpc::DecoderOptions options_;
  std::pair<std::uint32_t, std::uint32_t> lengths_;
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
      .def_static("nr", &nr_code_with_notice)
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
      .def("encode", &encode_frames<Code>, "messages"_a.noconvert(), "codewords"_a.noconvert());

  nb::class_<ldpc::Encoder>(module, "Encoder")
      .def_static("make", &make_link_encoder)
      .def("input_length", &ldpc::Encoder::input_length)
      .def("output_length", &ldpc::Encoder::output_length)
      .def("encode", &encode_frames<ldpc::Encoder>, "messages"_a.noconvert(), "sent"_a.noconvert());

  nb::class_<SharedDecoder>(module, "Decoder")
      .def(nb::init<Code, const KeywordValues&, const std::optional<KeywordValues>&, const KeywordValues&,
                    const std::string&, int>(),
           "code"_a, "options"_a, "link"_a.none(), "layout"_a, "device"_a, "threads"_a)
      .def("lengths", &SharedDecoder::lengths)
      .def("decode", &SharedDecoder::decode, "llrs"_a.noconvert(), "syndromes"_a.noconvert().none(),
           "bits"_a.noconvert(), "posteriors"_a.noconvert().none(), "fixed_posteriors"_a.noconvert().none(),
           "iterations"_a.noconvert(), "converged"_a.noconvert());

  module.def("empty_on_cuda", &empty_on_cuda);
}

}  // namespace tercet::python
