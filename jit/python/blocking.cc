#include "jit/python/blocking.h"

#include <unistd.h>

#include <atomic>
#include <csignal>
#include <thread>

namespace frit::python {
namespace {

std::atomic<FritCancellation*> armed = nullptr;
std::atomic<int> handlers_running = 0;
struct sigaction previous;

void OnInterrupt(int number, siginfo_t* info, void* context) {
  ++handlers_running;
  // Python's handler goes first, so that the run's caller finds the interrupt pending.
  if ((previous.sa_flags & SA_SIGINFO) != 0) {
    previous.sa_sigaction(number, info, context);
  } else if (previous.sa_handler == SIG_DFL) {
    sigaction(SIGINT, &previous, nullptr);
    raise(SIGINT);
  } else if (previous.sa_handler != SIG_IGN) {
    previous.sa_handler(number);
  }
  frit_cancellation_cancel(armed);
  --handlers_running;
}

}  // namespace

void RetakeGil(PyThreadState* state) {
  // Before 3.14, Python ends a late daemon thread by unwinding its stack, which would free Python
  // objects without the GIL. Such a thread waits here for the process to end.
  struct Park {
    bool unwinding = true;
    ~Park() {
      if (!unwinding) return;
      while (true) pause();
    }
  } park;
  PyEval_RestoreThread(state);
  park.unwinding = false;
}

CancelOnInterrupt::CancelOnInterrupt(const Cancellation& cancellation) {
  armed = cancellation.handle();
  struct sigaction action = {};
  action.sa_sigaction = OnInterrupt;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  sigaction(SIGINT, &action, &previous);
}

CancelOnInterrupt::~CancelOnInterrupt() {
  sigaction(SIGINT, &previous, nullptr);
  armed = nullptr;
  // Any thread may be handling the signal, and the cancellation is about to be freed.
  while (handlers_running > 0) std::this_thread::yield();
}

}  // namespace frit::python
