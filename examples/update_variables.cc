// Trains a linear model, whose variables stay in the session from step to step.
//
//   update_variables examples/models/regression

#include <frit/frit.hpp>
#include <iomanip>
#include <iostream>

int main(int argc, char** argv) try {
  const frit::Session session(argc > 1 ? argv[1] : "examples/models/regression");
  session.SetVariable("rate", frit::Tensor::Scalar(0.8F));

  // Four points of y = 1 a + 2 b + 3 c + 4.
  const auto x = frit::Tensor::Of<float>({4, 3}, {0, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0, 1});
  const auto y = frit::Tensor::Of<float>({4}, {4, 5, 6, 7});

  // Preparing looks the names up once. Each step is one launch, which updates in place.
  const frit::Call train = session.Prepare({.signature = "train", .feeds = {"x", "y"}});
  for (int step = 0; step < 500; ++step) {
    const float loss = train.Run({x, y})[0].scalar<float>();
    if (step % 100 == 0) std::cout << "step " << step << ": loss " << loss << '\n';
  }

  const frit::Tensor weights = session.GetVariable("weights");
  std::cout << std::fixed << std::setprecision(2) << "weights";
  for (const float weight : weights.values<float>()) std::cout << ' ' << weight;
  std::cout << ", bias " << session.GetVariable("bias").scalar<float>() << '\n';
} catch (const frit::Error& error) {
  std::cerr << error.code_name() << ": " << error.what() << '\n';
  return 1;
}
