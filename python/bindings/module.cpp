// The module itself: exceptions and devices.
#include "bindings.hpp"
#include "runtime/devices.hpp"

namespace tercet::python {
namespace {

void bind_errors(nb::module_& module) {
  const nb::exception<Error> error(module, "Error");
  const nb::object bad_value = nb::make_tuple(error, nb::handle(PyExc_ValueError));
  const nb::exception<UsageError> usage(module, "UsageError", bad_value);
  const nb::exception<InputError> input(module, "InputError", bad_value);
  const nb::exception<DeviceError> device(module, "DeviceError", error);
  // OSError picks its subclass, such as FileNotFoundError, from the number.
  nb::register_exception_translator([](const std::exception_ptr& thrown, void* /*payload*/) {
    try {
      std::rethrow_exception(thrown);
    } catch (const FileError& fault) {
      const nb::object message = nb::steal(PyUnicode_DecodeFSDefault(fault.what()));
      PyErr_SetObject(PyExc_OSError, nb::make_tuple(fault.error_number(), message).ptr());
    }
  });
}

}  // namespace

Execution make_execution(const std::string& device, int threads) {
  Execution execution{.device = device, .threads = threads};
  check_device_text(device);
  thread_count(execution);
  execution.on_message = [](Severity severity, std::string_view text) {
    if (severity == Severity::detail) return;
    const nb::gil_scoped_acquire held;
    if (PyErr_WarnEx(PyExc_RuntimeWarning, std::string(text).c_str(), 1) != 0) throw nb::python_error();
  };
  return execution;
}

}  // namespace tercet::python

NB_MODULE(_core, module) {
  using namespace tercet;
  using namespace tercet::python;
  bind_errors(module);
  nb::module_::import_("atexit").attr("register")(nb::cpp_function(&stop_daemon_calls));
  module.def("version", &version);
  nb::class_<Device>(module, "Device", "Something that `device=` can name.")
      .def_ro("id", &Device::id)
      .def_ro("name", &Device::name)
      .def_ro("is_gpu", &Device::is_gpu)
      .def_ro("compute_units", &Device::compute_units)
      .def_ro("memory_bytes", &Device::memory_bytes)
      .def("__repr__", [](const Device& device) { return "<Device " + device.id + ": " + device.name + ">"; });
  module.def("devices", &devices, nb::call_guard<ReleasedGil>(), "Every device of this machine.");

  bind_md6(module);
  bind_ldpc_codec(module);
  bind_ldpc_links(module);
  bind_ldpc_matrices(module);
  bind_ldpc_sets(module);
  bind_ldpc_floor(module);
  bind_ldpc_simulation(module);
  bind_mersenne(module);
}
