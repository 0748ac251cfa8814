// The standard links. Arrays are flat here, and the Python side gives them their shapes.
#include <nanobind/ndarray.h>
#include <nanobind/stl/complex.h>
#include <nanobind/stl/variant.h>

#include <mutex>

#include "ldpc_options.hpp"
#include "tercet/ldpc/standard_link.hpp"

namespace tercet::python {
namespace {

using ldpc::Link;

template <class T>
using HostArray = nb::ndarray<const T, nb::c_contig, nb::device::cpu>;

template <class T>
std::span<const T> values_of(const HostArray<T>& array) {
  return {array.data(), array.size()};
}

template <class T>
nb::ndarray<nb::numpy, T> as_numpy(std::vector<T> values) {
  auto* const held = new std::vector<T>(std::move(values));
  const nb::capsule owner(held, [](void* vector) noexcept { delete static_cast<std::vector<T>*>(vector); });
  return {held->data(), {held->size()}, owner};
}

template <class Call>
auto without_gil(const Call& call) {
  const ReleasedGil released;
  return call();
}

Link make_link(const std::string& name, const KeywordValues& values) {
  Keywords keywords(values);
  const auto options = keywords.read_groups({ldpc::OptionGroup::rate_matching, ldpc::OptionGroup::standard});
  keywords.finish();
  return without_gil([&] { return Link(name, options.link); });
}

/// The keywords that make this link again.
std::vector<std::pair<std::string, ldpc::Field::Value>> keywords_of(const Link& link) {
  std::vector<std::pair<std::string, ldpc::Field::Value>> keywords;
  for (const ldpc::OptionRow& row : ldpc::option_table()) {
    const ldpc::Field::Value value = row.access.get({.link = link.options()});
    if (row.name != "link" && value != row.access.get({})) keywords.emplace_back(row.name, value);
  }
  return keywords;
}

struct SharedBuffer {
  SharedBuffer(const Link& link, std::size_t frames) : buffer(link, frames) {}

  template <class Call>
  auto locked(const Call& call) {
    const ReleasedGil released;
    const std::scoped_lock lock(mutex);
    return call(buffer);
  }

  std::mutex mutex;
  ldpc::SoftBuffer buffer;
};

// A LinkDecoder that threads can share, and that outlives an interruption.
class SharedLinkDecoder {
 public:
  SharedLinkDecoder(Link link, const KeywordValues& values, const std::string& device, int threads)
      : link_(std::move(link)), execution_(make_execution(device, threads)) {
    Keywords keywords(values);
    options_ = read_decoder_options(keywords);
    keywords.finish();
    const ReleasedGil released;
    rebuild();
  }

  /// The buffer, if there is one, and else the LLRs.
  nb::tuple decode(const HostArray<float>& llrs, SharedBuffer* buffer) {
    ldpc::DecodedFrames frames;
    const std::stop_source stop;
    run_interruptibly(stop, [&] {
      const std::scoped_lock lock(mutex_);
      if (stop_.stop_requested()) rebuild();
      const std::stop_callback pass_on(stop.get_token(), [&] { stop_.request_stop(); });
      const auto held = buffer != nullptr ? std::unique_lock(buffer->mutex) : std::unique_lock<std::mutex>();
      frames = buffer != nullptr ? decoder_->decode(buffer->buffer) : decoder_->decode(values_of(llrs));
    });
    return nb::make_tuple(as_numpy(std::move(frames.payloads)), as_numpy(std::move(frames.passed)),
                          as_numpy(std::move(frames.corrected)), as_numpy(std::move(frames.blocks_passed)),
                          as_numpy(std::move(frames.converged)), as_numpy(std::move(frames.iterations)));
  }

 private:
  void rebuild() {
    stop_ = std::stop_source();
    execution_.stop = stop_.get_token();
    decoder_.emplace(link_, options_, execution_);
  }

  Link link_;
  Execution execution_;
  ldpc::DecoderOptions options_;
  std::mutex mutex_;
  std::stop_source stop_;
  std::optional<ldpc::LinkDecoder> decoder_;
};

}  // namespace

void bind_ldpc_links(nb::module_& module) {
  using namespace nb::literals;
  using Count = std::optional<std::uint32_t>;
  nb::class_<Link>(module, "Link")
      .def_static("make", &make_link)
      .def("keywords", &keywords_of)
      .def("code", [](const Link& link) { return link.code(); })
      .def("summary",
           [](const Link& link) {
             std::vector<std::pair<std::string, ldpc::Field::Value>> pairs;
             for (const auto& [name, value] : link.summary()) pairs.emplace_back(name, value);
             return pairs;
           })
      .def(
          "retransmission",
          [](const Link& link, int version, const std::optional<std::string>& modulation, Count sent_bits,
             Count layers) {
            ldpc::Retransmission changes{.redundancy_version = version, .sent_bits = sent_bits, .layers = layers};
            if (modulation) changes.modulation = ldpc::parse_name<ldpc::Modulation>(*modulation);
            return without_gil([&] { return link.retransmission(changes); });
          },
          "version"_a, "modulation"_a.none(), "sent_bits"_a.none(), "layers"_a.none())
      .def("encode",
           [](const Link& link, const HostArray<std::uint8_t>& payloads) {
             return as_numpy(without_gil([&] { return link.encode(values_of(payloads)); }));
           })
      .def("modulate",
           [](const Link& link, const HostArray<std::uint8_t>& bits) {
             return as_numpy(without_gil([&] { return ldpc::Modem(link).modulate(values_of(bits)); }));
           })
      .def("demap",
           [](const Link& link, const HostArray<std::complex<float>>& symbols, double n0, const std::string& demapper) {
             const auto kind = ldpc::parse_name<ldpc::Demapper>(demapper);
             return as_numpy(without_gil([&] { return ldpc::Modem(link).demap(values_of(symbols), n0, kind); }));
           });

  nb::class_<SharedBuffer>(module, "SoftBuffer")
      .def(nb::init<const Link&, std::size_t>())
      .def("add",
           [](SharedBuffer& shared, const Link& transmission, const HostArray<float>& llrs) {
             shared.locked([&](ldpc::SoftBuffer& buffer) { buffer.add(transmission, values_of(llrs)); });
           })
      .def(
          "clear",
          [](SharedBuffer& shared, std::optional<std::size_t> frame) {
            shared.locked([&](ldpc::SoftBuffer& buffer) { frame ? buffer.clear(*frame) : buffer.clear(); });
          },
          "frame"_a.none())
      .def("values", [](SharedBuffer& shared) {
        return as_numpy(shared.locked([](const ldpc::SoftBuffer& buffer) { return buffer.values(); }));
      });

  nb::class_<SharedLinkDecoder>(module, "LinkDecoder")
      .def(nb::init<Link, const KeywordValues&, const std::string&, int>())
      .def("decode", &SharedLinkDecoder::decode, "llrs"_a, "buffer"_a.none());

  module.def("standard_links", [] {
    std::vector<std::string> names;
    for (const ldpc::StandardLink& link : ldpc::standard_links()) names.push_back(link.name);
    return names;
  });
}

}  // namespace tercet::python
