#include "frit/aot.h"

#include <string>
#include <utility>
#include <vector>

#include "jit/aot/build.h"
#include "jit/api/boundary.h"
#include "jit/api/handles.h"

using namespace frit;
using namespace frit::api;

FritError* frit_call_compile_ahead(const FritCall* call, const FritAotOptions* options,
                                   const FritTensor* const* inputs, size_t input_count,
                                   FritTensor** summary) {
  return Guard(__func__, {call, options, summary}, [&] {
    FRIT_ASSIGN_OR_RETURN(const FritAotOptions given, ReadStruct(options));
    FRIT_RETURN_IF_ERROR(call->call->CheckCounts(input_count, call->call->output_names().size()));
    std::vector<Tensor> feeds(input_count);
    for (size_t i = 0; i < input_count; ++i) {
      if (inputs == nullptr || inputs[i] == nullptr) {
        return InvalidArgument("inputs[", i, "] is NULL");
      }
      FRIT_ASSIGN_OR_RETURN(feeds[i], TransferToHost(inputs[i]->value));
    }
    const auto text = [](const char* field) { return field != nullptr ? field : ""; };
    FRIT_ASSIGN_OR_RETURN(
        std::string json,
        aot::BuildAheadOfTime(*call->session, *call->call, feeds,
                              {text(given.directory), text(given.name), text(given.class_name)}));
    return GiveTensor(Tensor::Scalar(std::move(json)), summary);
  });
}
