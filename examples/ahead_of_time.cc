// Trains a linear model that was compiled when this program was built, and needs no Frit to run.
// CMakeLists.txt makes regression.hpp with frit_add_model.

#include <array>
#include <cstdio>
#include <cstdlib>

#include "regression.hpp"

static void Require(frit::aot::Status status) {
  if (status.ok()) return;
  std::fprintf(stderr, "%s\n", status.message);
  std::exit(1);
}

int main() {
  using Variables = Regression::Variables;
  Regression model;
  Require(model.Set(Variables::rate, std::array{0.8F}));
  // Steps update the weights here, in place.
  std::array<float, Variables::weights.size> weights = {};
  Require(model.Bind(Variables::weights, weights));

  // Four points of y = 1 a + 2 b + 3 c + 4.
  const std::array<float, Regression::ArgumentShapes::x.size> x = {0, 0, 0, 1, 0, 0,
                                                                   0, 1, 0, 0, 0, 1};
  const std::array<float, Regression::ArgumentShapes::y.size> y = {4, 5, 6, 7};
  float loss = 0;
  for (int step = 0; step < 500; ++step) {
    Require(model.Run({.x = x, .y = y}, {.loss = {&loss, 1}}));
    if (step % 100 == 0) std::printf("step %d: loss %g\n", step, loss);
  }
  std::printf("weights %.2f %.2f %.2f, bias %.2f\n", weights[0], weights[1], weights[2],
              model.Get(Variables::bias)[0]);
}
