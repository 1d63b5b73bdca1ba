#include "jit/check/check_json.h"

#include "jit/profile/json_text.h"

namespace frit {

std::string CheckJson(const CheckResult& result) {
  Json json = {{"ok", !result.difference},
               {"launches_checked", result.launches},
               {"tensors_checked", result.tensors},
               {"tensors_within_noise", result.tensors_within_noise}};
  if (!result.difference) return Dump(json);
  const Difference& found = *result.difference;
  Json& difference = json["difference"] = {{"cluster", found.cluster},
                                           {"tensor", found.tensor},
                                           {"detail", found.detail},
                                           {"node", found.node},
                                           {"op", found.op}};
  if (!found.reproducer.empty()) {
    difference["reproducer"] = {{"nodes", found.reproducer_nodes}, {"command", found.reproducer}};
  }
  return Dump(json);
}

}  // namespace frit
