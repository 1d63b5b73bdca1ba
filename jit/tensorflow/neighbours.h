#pragma once

#include <string>

namespace frit::plugin {

// The other graph plugins that TensorFlow has loaded, or is about to.
struct Neighbours {
  bool has_active_copy = false;  // Of this plugin, from another file.
  std::string rival;             // The file of one that is not Frit's, if there is any.
};

Neighbours FindNeighbours();

}  // namespace frit::plugin
