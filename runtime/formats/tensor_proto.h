#pragma once

#include <optional>

#include "runtime/formats/frit_wire.pb.h"
#include "runtime/tensor/tensor.h"

namespace frit {

// Nothing for a type that Frit lacks, such as a quantised one.
std::optional<DType> DecodeDType(int type);
wire::DataType EncodeDType(DType dtype);
// "float8_e5m2".
std::string WireTypeName(int type);

PartialShape DecodeShape(const wire::Shape& proto);
void EncodeShape(const PartialShape& shape, wire::Shape& proto);

// A message repeats its last value to fill its shape, so a few bytes can describe any size. One
// decoder serves a whole file, and bounds the memory that such repeats take.
class TensorDecoder {
 public:
  // Unimplemented or ResourceExhausted for a valid tensor that Frit cannot hold, with a noun
  // phrase as the message; InvalidArgument for a malformed one.
  absl::StatusOr<Tensor> Decode(const wire::Tensor& proto);

 private:
  absl::Status Charge(DType dtype, const Shape& shape, int64_t element_bytes, int64_t listed_count,
                      bool is_resident);

  int64_t repeated_bytes_ = 0;
};

// `tensor` holds plain elements or strings.
void EncodeTensor(const Tensor& tensor, wire::Tensor& proto);

}  // namespace frit
