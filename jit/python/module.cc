// frit._core: the C++ API as the Python package needs it. Its types are in frit/_core.pyi.

#include <nanobind/nanobind.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <cstring>
#include <optional>
#include <string>
#include <vector>

#include "frit/frit.hpp"
#include "jit/python/arrays.h"
#include "jit/python/blocking.h"
#include "jit/python/device_arrays.h"

namespace frit::python {
namespace {

using Names = std::vector<std::string>;

struct PythonCall {
  Call call;
  std::vector<TensorInfo> inputs;
  Session session;
  CallSpec spec;
};

void RaiseError(const std::exception_ptr& exception, void* /*payload*/) {
  try {
    std::rethrow_exception(exception);
  } catch (const Error& error) {
    // Messages quote names and paths, which may hold any bytes.
    const nb::object message = nb::bytes(error.what()).attr("decode")("utf-8", "backslashreplace");
    const nb::object type = nb::module_::import_("frit.errors").attr("for_code")(error.code_name());
    PyErr_SetObject(type.ptr(), message.ptr());
  }
}

std::string PathOf(const nb::bytes& path) {
  if (std::strlen(path.c_str()) != path.size()) throw nb::value_error("embedded null byte");
  return path.c_str();
}

// The fields of frit.TensorInfo.
nb::list Describe(const std::vector<TensorInfo>& infos) {
  nb::list rows;
  for (const TensorInfo& info : infos) {
    rows.append(nb::make_tuple(info.key, info.tensor, Name(info.dtype), info.shape));
  }
  return rows;
}

template <typename Feeds>
void AddFeeds(const PythonCall& self, const nb::tuple& inputs, Feeds& feeds) {
  if (inputs.size() != self.inputs.size()) {
    throw Error(FRIT_INVALID_ARGUMENT, "the call takes " + std::to_string(self.inputs.size()) +
                                           " inputs, but was given " +
                                           std::to_string(inputs.size()));
  }
  for (size_t i = 0; i < inputs.size(); ++i) feeds.Add(inputs[i], self.inputs[i]);
}

// Calls `run` with its options, and without the GIL.
template <typename Body>
void RunInterruptibly(double timeout, const Cancellation* cancellation, bool interruptible,
                      const Body& run) {
  RunOptions options{.timeout = std::chrono::duration<double>(timeout)};
  if (cancellation != nullptr) options.cancellation = *cancellation;
  try {
    std::optional<CancelOnInterrupt> interrupts;
    if (interruptible) {
      options.cancellation = cancellation != nullptr ? cancellation->Child() : Cancellation();
      interrupts.emplace(*options.cancellation);
      if (PyErr_CheckSignals() != 0) throw nb::python_error();
    }
    WithoutGil([&] { run(options); });
  } catch (const Error&) {
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    throw;
  }
}

nb::list RunOnDevice(const PythonCall& self, const nb::tuple& inputs, double timeout,
                     const Cancellation* cancellation, bool interruptible) {
  DeviceFeeds feeds(self.session);
  AddFeeds(self, inputs, feeds);
  std::vector<DeviceTensor> results;
  RunInterruptibly(timeout, cancellation, interruptible, [&](const RunOptions& options) {
    results = feeds.Run(self.spec, frit_call_output_count(self.call.handle()), options);
  });
  nb::list outputs;
  for (DeviceTensor& result : results) outputs.append(ToPython(std::move(result)));
  return outputs;
}

nb::list Run(const PythonCall& self, const nb::tuple& inputs, double timeout,
             const Cancellation* cancellation, bool interruptible, bool as_numpy) {
  BorrowedTensors feeds;
  AddFeeds(self, inputs, feeds);
  std::vector<Tensor> results;
  RunInterruptibly(timeout, cancellation, interruptible, [&](const RunOptions& options) {
    results = self.call.Run(feeds.tensors(), options);
  });
  nb::list outputs;
  for (Tensor& result : results) {
    outputs.append(as_numpy ? ToNumpy(std::move(result))
                            : nb::cast(PythonTensor(std::move(result))));
  }
  return outputs;
}

Session Open(const nb::bytes& path, const Names& flags, const Names& tags) {
  const std::string file = PathOf(path);
  std::optional<Session> session;
  WithoutGil([&] { session.emplace(file, SessionOptions{.flags = flags, .tags = tags}); });
  return *session;
}

PythonCall Prepare(const Session& self, const std::string& signature, const Names& feeds,
                   const Names& fetches, const Names& targets) {
  const CallSpec spec{signature, feeds, fetches, targets};
  std::optional<Call> call;
  WithoutGil([&] { call = self.Prepare(spec); });
  return {*call, call->inputs(), self, spec};
}

nb::object GetVariable(const Session& self, const std::string& name) {
  Tensor value;
  WithoutGil([&] { value = self.GetVariable(name); });
  return ToNumpy(std::move(value));
}

void SetVariable(const Session& self, size_t index, nb::handle value) {
  const TensorInfo variable =
      detail::FromC(detail::Query<FritTensorInfo>(frit_session_variable, self.handle(), index));
  BorrowedTensors borrowed;
  borrowed.Add(value, variable);
  WithoutGil([&] { self.SetVariable(variable.key, borrowed.tensors()[0]); });
}

template <void (Session::*kMethod)(const std::string&) const>
void WithCheckpoint(const Session& self, const nb::bytes& prefix) {
  const std::string path = PathOf(prefix);
  WithoutGil([&] { (self.*kMethod)(path); });
}

nb::dict Signatures(const Session& self) {
  nb::dict all;
  for (const auto& [key, signature] : self.signatures()) {
    all[key.c_str()] = nb::make_tuple(Describe(signature.inputs), Describe(signature.outputs));
  }
  return all;
}

void Define(nb::module_& module) {
  using namespace nb::literals;
  // Daemon threads and tracebacks hold sessions past the interpreter's end, which is no leak.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(RaiseError);

  module.def("version", frit_version).def("stats", ProcessStats).def("open", Open);
  DefineTensor(module);
  DefineDeviceTensor(module);

  nb::class_<Cancellation>(module, "Cancellation", "Stops the runs that are given it.")
      .def(nb::init<>())
      .def("cancel", &Cancellation::Cancel, "From any thread. Later runs that get it stop too.");

  nb::class_<PythonCall>(module, "Call")
      .def("inputs", [](const PythonCall& self) { return Describe(self.inputs); })
      .def("output_names", [](const PythonCall& self) { return self.call.output_names(); })
      .def("run_on_device", RunOnDevice, "inputs"_a, "timeout"_a, "cancellation"_a.none(),
           "interruptible"_a)
      .def("run", Run, "inputs"_a, "timeout"_a, "cancellation"_a.none(), "interruptible"_a,
           "as_numpy"_a);

  nb::class_<Session>(module, "Session")
      .def("prepare", Prepare)
      .def("signatures", Signatures)
      .def("variables", [](const Session& self) { return Describe(self.variables()); })
      .def("get_variable", GetVariable)
      .def("set_variable", SetVariable, "index"_a, "value"_a.none())
      .def("save", WithCheckpoint<&Session::Save>)
      .def("restore", WithCheckpoint<&Session::Restore>)
      .def("stats", &Session::stats);
}

}  // namespace
}  // namespace frit::python

NB_MODULE(_core, module) { frit::python::Define(module); }
