// A program that links TensorFlow, whose protobuf and other symbols are therefore global.
//
//   host SAVED_MODEL X_NODE Y_NODE [PLUGIN...]
//
// prints the model's output for a matrix of three rows.

#include <cmath>
#include <cstdio>
#include <cstdlib>

#include "tensorflow/c/c_api.h"
#include "tensorflow/c/c_api_experimental.h"

namespace {

void Check(const TF_Status* status) {
  if (TF_GetCode(status) == TF_OK) return;
  std::fprintf(stderr, "%s\n", TF_Message(status));
  std::exit(1);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 4) return 2;
  TF_Status* status = TF_NewStatus();
  for (int i = 4; i < argc; ++i) {
    TF_LoadPluggableDeviceLibrary(argv[i], status);
    Check(status);
  }

  const char* tag = "serve";
  TF_Graph* graph = TF_NewGraph();
  TF_Session* session = TF_LoadSessionFromSavedModel(TF_NewSessionOptions(), nullptr, argv[1], &tag,
                                                     1, graph, nullptr, status);
  Check(status);

  const TF_Output input = {TF_GraphOperationByName(graph, argv[2]), 0};
  const TF_Output output = {TF_GraphOperationByName(graph, argv[3]), 0};
  int64_t shape[2] = {};
  TF_GraphGetTensorShape(graph, input, shape, 2, status);
  Check(status);
  shape[0] = 3;
  TF_Tensor* x = TF_AllocateTensor(TF_FLOAT, shape, 2, shape[0] * shape[1] * sizeof(float));
  for (int i = 0; i < shape[0] * shape[1]; ++i) {
    static_cast<float*>(TF_TensorData(x))[i] = std::sin(static_cast<float>(i));
  }
  TF_Tensor* y = nullptr;
  TF_SessionRun(session, nullptr, &input, &x, 1, &output, &y, 1, nullptr, 0, nullptr, status);
  Check(status);
  for (int64_t i = 0; i < TF_TensorElementCount(y); ++i) {
    std::printf("%f\n", static_cast<const float*>(TF_TensorData(y))[i]);
  }
  TF_DeleteSession(session, status);
  Check(status);
}
