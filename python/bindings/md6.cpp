#include "tercet/md6.hpp"

#include <nanobind/ndarray.h>

#include "bindings.hpp"
#include "runtime/clock.hpp"

namespace tercet::python {
namespace {

using ByteView = nb::ndarray<const std::uint8_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

md6::Parameters md6_parameters(int digest_bits, int levels, std::optional<int> rounds, const nb::bytes& key) {
  md6::Parameters parameters{digest_bits, levels, rounds, std::string(key.c_str(), key.size())};
  md6::validate(parameters);
  return parameters;
}

// Takes a long part in slices of about a quarter of a second, with a look for Ctrl-C between them. Unlike a stop, that
// leaves the hasher whole.
void update_hasher(md6::Hasher& hasher, const ByteView& part) {
  constexpr double kSliceSeconds = 0.25;
  constexpr std::size_t kLeastBytes = 2 << 20;
  for (std::size_t done = 0, slice = kLeastBytes; done < part.size();) {
    if (done > 0 && PyErr_CheckSignals() != 0) throw nb::python_error();
    const ReleasedGil released;
    const Stopwatch watch;
    const std::size_t size = part.size() - done < 2 * slice ? part.size() - done : slice;
    hasher.update({part.data() + done, size});
    done += size;
    const double growth = kSliceSeconds / std::max(watch.seconds(), kSliceSeconds / 64);
    slice = (static_cast<std::size_t>(growth * static_cast<double>(size)) / kLeastBytes + 1) * kLeastBytes;
  }
}

}  // namespace

void bind_md6(nb::module_& module) {
  using md6::Hasher;
  using md6::Parameters;
  nb::class_<Parameters>(module, "Md6Parameters")
      .def(nb::new_(&md6_parameters), nb::arg("digest_bits"), nb::arg("levels"), nb::arg("rounds"), nb::arg("key"))
      .def_prop_ro("name", &md6::name);

  nb::class_<md6::Digest>(module, "Md6Digest").def("hex", &md6::Digest::hex).def("raw", [](const md6::Digest& digest) {
    return nb::bytes(digest.bytes().data(), digest.bytes().size());
  });

  nb::class_<Hasher>(module, "Md6Hasher")
      .def(nb::new_([](const Parameters& parameters, const std::string& device, int threads) {
        return Hasher(parameters, make_execution(device, threads));
      }))
      .def("update", &update_hasher, nb::sig("def update(self, part: memoryview, /) -> None"))
      .def("digest", &Hasher::digest, nb::call_guard<ReleasedGil>())
      .def("copy", [](const Hasher& hasher) { return hasher; });

  module.def("md6_file", [](const std::filesystem::path& path, const Parameters& parameters, const std::string& device,
                            int threads) {
    return run_job(device, threads,
                   [&](const Execution& execution) { return md6::hash_file(path, parameters, execution); });
  });
}

}  // namespace tercet::python
