// Loads a model and runs it.
//
//   run_model examples/models/encoder

#include <frit/frit.hpp>
#include <iostream>
#include <numeric>
#include <vector>

int main(int argc, char** argv) try {
  const frit::Session session(argc > 1 ? argv[1] : "examples/models/encoder");

  std::vector<float> tokens(4 * 32);
  std::iota(tokens.begin(), tokens.end(), 0.0F);
  // A view feeds our own memory, with no copy. The first run with these shapes compiles.
  const frit::Tensors outputs = session.Run({{"tokens", frit::Tensor::View({4, 32}, tokens)}});

  const frit::Tensor& encoded = outputs.at("encoded");
  std::cout << "encoded " << encoded.shape()[0] << " tokens; the first begins";
  for (const float value : encoded.values<float>().first(3)) std::cout << ' ' << value;
  std::cout << '\n';
} catch (const frit::Error& error) {
  std::cerr << error.code_name() << ": " << error.what() << '\n';
  return 1;
}
