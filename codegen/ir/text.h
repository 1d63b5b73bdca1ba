#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "codegen/ir/ir.h"

// The IR's text form:
//
//   func(%q: f32[5,3], %k: f32[7,3] stable) {
//     %kt = transpose %k axes=[1,0]
//     %scores = dot %q, %kt lhs=[0,2] rhs=[2,1] : f32[5,7]
//     %half = constant 0.5 : f32[]
//     %halves = broadcast %half axes=[] : f32[5,7]
//     %scaled = mul %scores, %halves
//     return %scaled
//   }
//
// Attributes are named as their structs' fields. The type may be left out where the operands and
// attributes imply it. A statement names all its outputs, and its regions follow it:
//
//   func(%go: bool[], %x: f32[3]) {
//     %done, %last = while %go, %x (%turn: bool[], %now: f32[3]) {
//       ...
//       yield %again, %next
//     }
//     %either = branch %go { yield %x } { yield %last over %x }
//     return %either over %x
//   }
//
// `over` names the value whose memory a result may take.
namespace frit::ir {

struct PrintOptions {
  // Constants with more elements print as "...", which does not parse back.
  int64_t max_constant_elements = INT64_MAX;
  bool origins = false;  // As trailing comments.
};

// Values are named by position, so functions that differ only in names and origins print alike.
std::string Print(const Function& function, const PrintOptions& options = {});

std::string Print(const Module& module, const PrintOptions& options = {});

// The result is verified. Errors give the line and column.
absl::StatusOr<Module> ParseModule(absl::string_view text);

}  // namespace frit::ir
