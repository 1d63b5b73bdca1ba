#pragma once

#include <exception>
#include <new>
#include <optional>
#include <stdexcept>
#include <string>

#include "frit/frit.h"

namespace frit::plugin {

// An error of TensorFlow's or Frit's. The plugin has no status type of its own, so that it needs no
// library but the standard one. None is thrown across a call from TensorFlow.
struct Failure : std::runtime_error {
  Failure(FritCode error_code, const std::string& message)
      : std::runtime_error(message), code(error_code) {}

  FritCode code;
};

// Runs `work`, and gives what it failed with.
template <typename Work>
std::optional<Failure> Attempt(const Work& work) {
  try {
    work();
    return std::nullopt;
  } catch (const Failure& failure) {
    return failure;
  } catch (const std::bad_alloc&) {
    return Failure(FRIT_RESOURCE_EXHAUSTED, "out of memory");
  } catch (const std::exception& exception) {
    return Failure(FRIT_INTERNAL, exception.what());
  }
}

}  // namespace frit::plugin
