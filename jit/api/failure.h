#pragma once

#include <exception>
#include <new>
#include <optional>
#include <stdexcept>
#include <string>

#include "frit/frit.h"

namespace frit {

// An error in a plugin. Those have no status type, so that they need no library but the standard
// one and the C API. None is thrown across a call from a framework.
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

}  // namespace frit
