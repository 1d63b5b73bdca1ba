#pragma once

#include "runtime/formats/tensor_proto.h"
#include "runtime/graph/attr.h"

namespace frit {

using AttrEntries = google::protobuf::RepeatedPtrField<wire::AttrEntry>;

// A valid value that Frit cannot represent becomes an OpaqueAttr.
absl::StatusOr<AttrValue> DecodeAttr(const wire::AttrValue& proto, TensorDecoder& tensors);
absl::StatusOr<AttrMap> DecodeAttrs(const AttrEntries& entries, TensorDecoder& tensors);

void EncodeAttr(const AttrValue& value, wire::AttrValue& proto);
void EncodeAttrs(const AttrMap& attrs, AttrEntries& entries);

}  // namespace frit
