#include "tercet/md6.hpp"

#include <nanobind/ndarray.h>
#include <nanobind/stl/tuple.h>

#include <deque>
#include <tuple>

#include "bindings.hpp"
#include "runtime/clock.hpp"
#include "runtime/input_file.hpp"

namespace tercet::python {
namespace {

using ByteView = nb::ndarray<const std::uint8_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

using Md6Path = std::filesystem::path;

// Names and messages about them need not be UTF-8, so they cross as bytes.
std::string raw_text(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }
nb::bytes raw_bytes(std::string_view text) { return nb::bytes(text.data(), text.size()); }

std::vector<std::string> raw_texts(const std::vector<nb::bytes>& all) {
  std::vector<std::string> texts;
  for (const nb::bytes& bytes : all) texts.push_back(raw_text(bytes));
  return texts;
}

md6::Parameters md6_parameters(int digest_bits, int levels, std::optional<int> rounds, const nb::bytes& key) {
  md6::Parameters parameters{digest_bits, levels, rounds, raw_text(key)};
  md6::validate(parameters);
  return parameters;
}

// The bytes of any contiguous buffer, which cannot be freed or resized meanwhile.
class HeldBuffer {
 public:
  explicit HeldBuffer(nb::handle object) {
    if (PyObject_GetBuffer(object.ptr(), &view_, PyBUF_SIMPLE) != 0) throw nb::python_error();
  }
  ~HeldBuffer() { PyBuffer_Release(&view_); }
  HeldBuffer(const HeldBuffer&) = delete;
  HeldBuffer& operator=(const HeldBuffer&) = delete;

  [[nodiscard]] std::string_view bytes() const {
    return {static_cast<const char*>(view_.buf), static_cast<std::size_t>(view_.len)};
  }

 private:
  Py_buffer view_{};
};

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

md6::Digest md6_file(const Md6Path& path, const md6::Parameters& parameters, const std::string& device, int threads) {
  const auto job = [&](const Execution& execution) { return md6::hash_file(path, parameters, execution); };
  // Starting a thread, by which Ctrl-C is heard, takes longer than a small file does on the CPU.
  constexpr std::uint64_t kSmallBytes = 1 << 20;
  if ((device != "auto" && device != "cpu") || regular_file_size(path).value_or(kSmallBytes) >= kSmallBytes)
    return run_job(device, threads, job);
  const Execution execution = make_execution(device, threads);
  const ReleasedGil released;
  return job(execution);
}

std::vector<std::string> md6_batch(const nb::iterable& objects, const md6::Parameters& parameters,
                                   const std::string& device, int threads) {
  std::deque<HeldBuffer> buffers;
  std::vector<md6::Message> messages;
  for (const nb::handle object : objects) messages.emplace_back(buffers.emplace_back(object).bytes());
  return run_job(device, threads, [&](const Execution& execution) {
    std::vector<std::string> digests;
    for (const md6::Digest& digest : md6::hash_batch(messages, parameters, execution)) digests.push_back(digest.hex());
    return digests;
  });
}

// For each path its digest, or else errno and the error.
std::vector<std::tuple<std::string, int, nb::bytes>> md6_files(const std::vector<Md6Path>& paths,
                                                               const md6::Parameters& parameters,
                                                               const std::string& device, int threads) {
  const std::vector<md6::FileResult> results = run_job(device, threads, [&](const Execution& execution) {
    std::vector<md6::FileResult> all;
    md6::hash_files(
        paths, [&](std::size_t /*index*/, const md6::FileResult& result) { all.push_back(result); }, parameters,
        execution);
    return all;
  });
  std::vector<std::tuple<std::string, int, nb::bytes>> rows;
  for (const md6::FileResult& result : results)
    rows.emplace_back(result.digest ? result.digest->hex() : "", result.error_number, raw_bytes(result.error));
  return rows;
}

// A call on a list gives its summary, and the findings other than "ok".
template <class Call>
auto with_findings(const std::string& device, int threads, const Call& call) {
  return run_job(device, threads, [&](const Execution& execution) {
    std::vector<md6::Finding> findings;
    const auto keep = [&](const md6::Finding& finding) {
      if (finding.verdict != md6::Verdict::ok) findings.push_back(finding);
    };
    const md6::ListSummary summary = call(keep, execution);
    return std::pair(summary, std::move(findings));
  });
}

void bind_md6_lists(nb::module_& module) {
  using md6::Finding;
  using md6::ListOptions;
  using md6::ListSummary;
  const auto make_options = [](std::optional<int> digest_bits, std::optional<int> levels, std::optional<int> rounds,
                               const std::optional<nb::bytes>& key, const nb::bytes& directory,
                               const std::vector<nb::bytes>& exclude, bool follow_links, bool one_file_system, bool tag,
                               bool zero, bool strict, bool ignore_missing, bool replace_changed) {
    return ListOptions{{digest_bits, levels, rounds, key ? std::optional(raw_text(*key)) : std::nullopt},
                       raw_text(directory),
                       raw_texts(exclude),
                       follow_links,
                       one_file_system,
                       {.tagged = tag, .zero = zero},
                       strict,
                       ignore_missing,
                       replace_changed};
  };
  nb::class_<ListOptions>(module, "Md6ListOptions")
      .def(nb::new_(make_options), nb::arg("digest_bits").none(), nb::arg("levels").none(), nb::arg("rounds").none(),
           nb::arg("key").none(), nb::arg("directory"), nb::arg("exclude"), nb::arg("follow_links"),
           nb::arg("one_file_system"), nb::arg("tag"), nb::arg("zero"), nb::arg("strict"), nb::arg("ignore_missing"),
           nb::arg("replace_changed"));
  nb::class_<ListSummary>(module, "Md6ListSummary")
      .def_ro("passed", &ListSummary::passed)
      .def("counts", [](const ListSummary& found) {
        return std::tuple(found.ok, found.changed, found.missing, found.added, found.moved, found.unreadable,
                          found.rejected, found.malformed, found.unread);
      });
  nb::class_<Finding>(module, "Md6Finding").def("fields", [](const Finding& finding) {
    return std::tuple(raw_bytes(finding.name), md6::verdict_name(finding.verdict), raw_bytes(finding.moved_from),
                      raw_bytes(finding.reason), finding.line);
  });

  module.def("md6_check", [](const Md6Path& list, const ListOptions& options, const std::string& device, int threads) {
    return with_findings(device, threads, [&](const md6::OnFinding& keep, const Execution& execution) {
      return md6::check_list(list, options, keep, execution);
    });
  });
  for (const auto& [name, call] :
       {std::pair("md6_write_list", &md6::write_list), std::pair("md6_audit", &md6::audit_list),
        std::pair("md6_update", &md6::update_list)}) {
    module.def(name, [call = call](const Md6Path& list, const std::vector<nb::bytes>& names, const ListOptions& options,
                                   const std::string& device, int threads) {
      return with_findings(device, threads,
                           [&, texts = raw_texts(names)](const md6::OnFinding& keep, const Execution& execution) {
                             return call(list, texts, options, keep, execution);
                           });
    });
  }
}

void bind_md6_proofs(nb::module_& module) {
  using md6::Parameters;
  module.def("md6_parse_digest", &md6::parse_digest, nb::arg("hex"), nb::arg("digest_bits").none());
  module.def("md6_write_tree", [](const Md6Path& file, const Md6Path& tree, std::uint64_t group_bytes,
                                  const Parameters& parameters, const std::string& device, int threads) {
    return run_job(device, threads, [&](const Execution& execution) {
      return md6::write_tree(file, tree, parameters, execution, group_bytes);
    });
  });
  module.def("md6_locate", [](const Md6Path& file, const Md6Path& tree, const md6::Digest& digest,
                              const Parameters& parameters, const std::string& device, int threads) {
    return run_job(device, threads, [&](const Execution& execution) {
      std::vector<std::tuple<std::uint64_t, std::uint64_t, std::string_view>> stretches;
      for (const auto& [range, kind] : md6::locate_damage(file, tree, digest, parameters, execution))
        stretches.emplace_back(range.offset, range.length, md6::damage_name(kind));
      return stretches;
    });
  });
  module.def("md6_prove", [](const Md6Path& file, std::uint64_t offset, std::uint64_t length, const Md6Path& tree,
                             const Parameters& parameters, const std::string& device, int threads) {
    return raw_bytes(run_job(device, threads, [&](const Execution& execution) {
      return md6::prove_range(file, {offset, length}, tree, parameters, execution);
    }));
  });
  // Of a buffer that can be written to, other bytes could come back than were verified.
  module.def("md6_verify_proof",
             [](const nb::bytes& proof, const md6::Digest& digest, std::uint64_t offset, std::uint64_t length,
                const Parameters& parameters, const std::string& device, int threads) {
               const std::string_view bytes(proof.c_str(), proof.size());
               return raw_bytes(run_job(device, threads, [&](const Execution& execution) {
                 return md6::verify_proof(bytes, digest, {offset, length}, parameters, execution);
               }));
             });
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

  module.def("md6_file", &md6_file);
  module.def("md6_files", &md6_files);
  module.def("md6_batch", &md6_batch);
  bind_md6_lists(module);
  bind_md6_proofs(module);
}

}  // namespace tercet::python
