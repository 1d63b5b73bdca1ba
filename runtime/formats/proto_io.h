#pragma once

#include <string>

#include "runtime/formats/frit_wire.pb.h"
#include "runtime/formats/graph_def.h"

namespace frit {

// Text, if the start has none of the control characters that binary messages abound in.
Encoding GuessEncoding(absl::string_view bytes);

// A text's error gives the line and column.
absl::Status ParseMessage(absl::string_view bytes, Encoding encoding,
                          google::protobuf::Message& message);
// For graphs. ResourceExhausted, before anything is built, if it is beyond CurrentLimits().
absl::Status ParseWithinLimits(absl::string_view bytes, Encoding encoding,
                               google::protobuf::Message& message);

absl::StatusOr<std::string> SerializeMessage(const google::protobuf::Message& message,
                                             Encoding encoding);

// The fields of `message` that the schema does not declare, in wire form.
std::string UndeclaredFields(const google::protobuf::Message& message);

}  // namespace frit
