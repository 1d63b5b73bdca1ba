#pragma once

#include <Python.h>

#include <exception>

#include "frit/frit.hpp"

// Calls into Frit that may take long: other Python threads go on, and Ctrl-C is heard.

namespace frit::python {

// Never returns if the interpreter has shut down meanwhile.
void RetakeGil(PyThreadState* state);

// `work` must not touch Python objects.
template <typename Work>
void WithoutGil(const Work& work) {
  std::exception_ptr failure;
  PyThreadState* state = PyEval_SaveThread();
  try {
    work();
  } catch (...) {
    failure = std::current_exception();
  }
  RetakeGil(state);
  if (failure) std::rethrow_exception(failure);
}

// While it lives, SIGINT cancels `cancellation` and then reaches the handler that it had before.
// Only the main thread may make one.
class CancelOnInterrupt {
 public:
  explicit CancelOnInterrupt(const Cancellation& cancellation);
  ~CancelOnInterrupt();
  CancelOnInterrupt(const CancelOnInterrupt&) = delete;
  CancelOnInterrupt& operator=(const CancelOnInterrupt&) = delete;
};

}  // namespace frit::python
