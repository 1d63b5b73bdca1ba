#pragma once

#include <string>

#include "tests/support/jit/random_graph_scope.h"

// The pieces of a random graph. Random choices, which writing a node includes, are made in
// statements of their own or in braced lists, because the order of arguments is unspecified.
namespace frit::random_graphs {

// What Wrapped leaves.
inline constexpr int64_t kSmall = 7;

// random_graph_arithmetic.cc
Matrix AnyValue(Scope& scope);
Matrix Cast(Scope& scope, Matrix x, const std::string& dtype);
// `x` modulo kSmall, if it may be larger.
Matrix Wrapped(Scope& scope, const Matrix& x);
// A small matrix with the type and shape of `model`, to which `x` contributes.
Matrix Like(Scope& scope, const Matrix& model, const Matrix& x);
// An i32 scalar from 0 to `count` - 1, and a bool scalar, that depend on the data.
std::string Choice(Scope& scope, int count);
std::string Predicate(Scope& scope);
// Adds to the scope's values by `count` random steps.
void AddSteps(Scope& scope, int64_t count);

// random_graph_rounding.cc

Matrix DecideOnQuotient(Scope& scope, const Matrix& x);
Matrix DecideOnMean(Scope& scope, const Matrix& x);
Matrix WholePower(Scope& scope, const Matrix& x);
Matrix DecideOnConvolution(Scope& scope, const Matrix& x);

// random_graph_control_flow.cc
// A conditional, loop or call, functional or made of Switch and Merge.
Matrix ControlFlow(Scope& scope);

}  // namespace frit::random_graphs
