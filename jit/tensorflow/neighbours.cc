#include "jit/tensorflow/neighbours.h"

#include <dlfcn.h>
#include <link.h>

#include <cstdlib>
#include <filesystem>
#include <system_error>
#include <vector>

namespace frit::plugin {
namespace {

// TensorFlow loads this path last. All of the directory that we are in is loaded already.
void LoadLaterPlugins() {
  const char* path = std::getenv("TF_PLUGGABLE_DEVICE_LIBRARY_PATH");
  if (path == nullptr || *path == 0) return;
  std::error_code is_no_directory;
  for (const auto& entry : std::filesystem::directory_iterator(path, is_no_directory)) {
    if (entry.path().extension() == ".so") dlopen(entry.path().c_str(), RTLD_NOW | RTLD_LOCAL);
  }
  if (is_no_directory) dlopen(path, RTLD_NOW | RTLD_LOCAL);
}

std::vector<std::string> LoadedFiles() {
  std::vector<std::string> files;
  dl_iterate_phdr(
      [](dl_phdr_info* info, size_t /*size*/, void* list) {
        static_cast<std::vector<std::string>*>(list)->emplace_back(info->dlpi_name);
        return 0;
      },
      &files);
  return files;
}

}  // namespace

Neighbours FindNeighbours() {
  LoadLaterPlugins();
  Neighbours neighbours;
  for (const std::string& file : LoadedFiles()) {
    void* handle = file.empty() ? nullptr : dlopen(file.c_str(), RTLD_LAZY | RTLD_NOLOAD);
    if (handle == nullptr) continue;
    if (void* is_active = dlsym(handle, "frit_tensorflow_is_active")) {
      neighbours.has_active_copy |= reinterpret_cast<int (*)()>(is_active)() != 0;
    } else if (dlsym(handle, "TF_InitGraph") != nullptr) {
      neighbours.rival = file;
    }
    dlclose(handle);
  }
  return neighbours;
}

}  // namespace frit::plugin
