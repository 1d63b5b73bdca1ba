#include "runtime/formats/example.h"

#include "runtime/base/status.h"
#include "runtime/formats/proto_io.h"

namespace frit {
namespace {

template <typename Field>
absl::StatusOr<Tensor> ToVector(const Field& field) {
  using T = typename Field::value_type;
  FRIT_ASSIGN_OR_RETURN(Tensor vector, Tensor::Allocate(kDTypeOf<T>, {field.size()}));
  std::copy(field.begin(), field.end(), vector.mutable_elements<T>().begin());
  return vector;
}

absl::StatusOr<Tensor> ToVector(const wire::Feature& feature) {
  if (feature.has_bytes_list()) return ToVector(feature.bytes_list().value());
  if (feature.has_float_list()) return ToVector(feature.float_list().value());
  return ToVector(feature.int64_list().value());
}

}  // namespace

absl::StatusOr<Features> ParseExample(absl::string_view bytes) {
  wire::Example proto;
  FRIT_RETURN_IF_ERROR(
      Annotate(ParseMessage(bytes, Encoding::kBinary, proto), "Could not parse example input"));
  Features features;
  for (const wire::Example::Entry& entry : proto.features().feature()) {
    if (entry.value().kind_case() == wire::Feature::KIND_NOT_SET) {
      features.erase(entry.key());
    } else {
      FRIT_ASSIGN_OR_RETURN(features[entry.key()], ToVector(entry.value()));
    }
  }
  return features;
}

}  // namespace frit
