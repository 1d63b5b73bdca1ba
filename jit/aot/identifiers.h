#pragma once

#include <span>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"

namespace frit::aot {

// A lower-case C++ identifier for each name, all different: "dense/BiasAdd:0" gives dense_bias_add.
// A name that is such an identifier already keeps it. One that starts with no letter gets `role`
// before it.
std::vector<std::string> MemberNames(std::span<const std::string> names, absl::string_view role);

// For a model's files: "models/MobileNet-v2.pb" gives mobile_net_v2.
std::string FileStemFor(absl::string_view model_path);
absl::Status CheckFileStem(absl::string_view stem);

// "mobile_net_v2" gives MobileNetV2.
std::string ClassNameFor(absl::string_view stem);
// It may have namespaces: "vision::MobileNet".
absl::Status CheckClassName(absl::string_view name);

}  // namespace frit::aot
