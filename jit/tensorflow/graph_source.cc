#include "jit/tensorflow/graph_source.h"

#include <algorithm>

#include "frit/frit.h"
#include "jit/tensorflow/callers.h"
#include "runtime/base/wire_fields.h"

namespace frit::plugin {

const void* GraphSource::FindFunction(const char* name, size_t* size) {
  // In any other graph, a function of Python's context may be only a namesake.
  if (!has_functions_) {
    has_functions_ = tf.GetEagerContext != nullptr && tf.ContextGetFunctionDef != nullptr &&
                     tf.GetEagerContext() != nullptr && Callers().AreEager();
  }
  if (!*has_functions_) return nullptr;
  function_.reset(tf.NewBuffer());
  tf.ContextGetFunctionDef(tf.GetEagerContext(), name, function_.get(), status_.get());
  *size = function_->length;
  return function_->data;
}

int32_t GraphSource::ShapeOf(const char* node, std::span<int64_t> extents) {
  if (properties_ == nullptr) {
    properties_.reset(tf.NewGraphProperties(item_));
    tf.SetStatus(status_.get(), FRIT_OK, "");
    tf.InferStatically(properties_.get(), /*assume_valid_feeds=*/1, /*aggressive=*/0,
                       /*input_values=*/0, /*output_values=*/0, status_.get());
    has_shapes_ = tf.GetCode(status_.get()) == FRIT_OK;
  }
  int outputs = 0;
  if (has_shapes_) tf.GetOutputPropertiesListSize(properties_.get(), node, &outputs, status_.get());
  if (outputs == 0) return -1;
  const Owned<TF_Buffer> buffer(tf.NewBuffer());
  TF_Buffer* first = buffer.get();
  tf.GetOutputPropertiesList(properties_.get(), node, &first, 1, status_.get());

  enum Field : uint8_t { kShape = 2, kAxis = 2, kExtent = 1 };
  const std::vector<std::string_view> shapes =
      wire::ReadAll({static_cast<const char*>(buffer->data), buffer->length}, kShape);
  if (shapes.empty()) return -1;
  int32_t rank = 0;
  for (const std::string_view axis : wire::ReadAll(shapes[0], kAxis)) {
    if (rank == std::ssize(extents)) return -1;
    extents[rank++] = std::max<int64_t>(wire::ReadInteger(axis, kExtent), -1);
  }
  return rank > 0 ? rank : -1;  // An unknown rank has no axes either, and nobody asks of scalars.
}

}  // namespace frit::plugin
