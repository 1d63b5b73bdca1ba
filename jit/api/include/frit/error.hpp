// Part of <frit/frit.hpp>.
#pragma once

#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "frit/frit.h"

namespace frit {
inline namespace v1 {

class Error : public std::runtime_error {
 public:
  Error(FritCode code, const std::string& message) : std::runtime_error(message), code_(code) {}

  FritCode code() const { return code_; }
  const char* code_name() const { return frit_code_name(code_); }  // "INVALID_ARGUMENT".

 private:
  FritCode code_;
};

namespace detail {

inline void Check(FritError* error) {
  if (error == nullptr) return;
  const std::unique_ptr<FritError, void (*)(FritError*)> owner(error, frit_error_free);
  throw Error(frit_error_code(error), frit_error_message(error));
}

// Calls a C function whose last parameter receives a new object.
template <typename Object, typename Function, typename... Arguments>
Object* Make(Function function, Arguments... arguments) {
  Object* object = nullptr;
  Check(function(arguments..., &object));
  return object;
}

// Calls a C function whose last parameter is a struct to fill in.
template <typename Info, typename Function, typename... Arguments>
Info Query(Function function, Arguments... arguments) {
  Info info{};
  info.struct_size = sizeof(Info);
  Check(function(arguments..., &info));
  return info;
}

struct CStrings : std::vector<const char*> {
  explicit CStrings(const std::vector<std::string>& strings) {
    for (const std::string& string : strings) push_back(string.c_str());
  }
};

}  // namespace detail
}  // namespace v1
}  // namespace frit
