#pragma once

#include <string>
#include <vector>

#include "runtime/graph/graph.h"

namespace frit {

class OpRegistry;

// A terse notation for graphs in tests. A mistake in it throws, which fails the test.
//
//   x = Placeholder() {dtype: f32, shape: shape[2,?]}
//   c = Const() {value: f32[2](1, 2.5)}              # One value fills the shape: f32[3,3](0).
//   y = AddV2(x, c:0, ^other) {_XlaScope: 'a'} on '/device:CPU:0'
//   z = PartitionedCall(y) {f: @twice, Tout: [f32]}
//   func twice(a: f32) -> (b: f32 = sum:z:0, ^effect) {
//     sum = AddV2(a, a) {T: f32}
//   }
//
// Attributes are true, 3, 0.5, 'text', f32, shape[2,?], shape? (unknown rank), tensors such as
// i32[](7) and string[2]('a', 'b'), @function, $placeholder, and lists of these in brackets.
// Strings take C's escapes, and a quote is \047. Nodes may come in any order.
// A Const takes its `dtype` from its value.
Graph GraphFromText(absl::string_view text);

// The same, resolved. Outside functions, type and length attributes that the inputs determine (T,
// Tidx, N) may be left out, as may the `index` of _Arg and _Retval, which count up.
Graph ResolvedGraphFromText(absl::string_view text, const OpRegistry& registry);

// "f32[2](1, 2.5)".
Tensor TensorFromText(absl::string_view text);

// "y = AddV2(x, c:1, ^other)" for each node, without attributes.
std::vector<std::string> NodeLines(const Graph& graph);

}  // namespace frit
