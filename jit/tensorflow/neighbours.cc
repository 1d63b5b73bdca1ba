#include "jit/tensorflow/neighbours.h"

#include <dlfcn.h>
#include <link.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <system_error>
#include <vector>

namespace frit::plugin {
namespace {

constexpr const char* kEntryPoint = "TF_InitGraph";
constexpr const char* kOwnMark = "frit_tensorflow_is_active";

// TensorFlow loads this path last. All of the directory that we are in is loaded already.
std::vector<std::string> LaterPlugins() {
  const char* path = std::getenv("TF_PLUGGABLE_DEVICE_LIBRARY_PATH");
  if (path == nullptr || *path == 0) return {};
  std::vector<std::string> files;
  std::error_code is_no_directory;
  for (const auto& entry : std::filesystem::directory_iterator(path, is_no_directory)) {
    if (entry.path().extension() == ".so") files.push_back(entry.path());
  }
  if (is_no_directory) files.emplace_back(path);
  return files;
}

// By the names in the file, as loading it would run another vendor's code.
bool IsRival(const std::string& file) {
  std::ifstream bytes(file, std::ios::binary);
  bool is_plugin = false;
  for (std::string name; std::getline(bytes, name, '\0');) {
    if (name == kOwnMark) return false;
    is_plugin = is_plugin || name == kEntryPoint;
  }
  return is_plugin;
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
  Neighbours neighbours;
  for (const std::string& file : LaterPlugins()) {
    if (IsRival(file)) neighbours.rival = file;
  }
  for (const std::string& file : LoadedFiles()) {
    void* handle = file.empty() ? nullptr : dlopen(file.c_str(), RTLD_LAZY | RTLD_NOLOAD);
    if (handle == nullptr) continue;
    if (void* is_active = dlsym(handle, kOwnMark)) {
      neighbours.has_active_copy |= reinterpret_cast<int (*)()>(is_active)() != 0;
    } else if (dlsym(handle, kEntryPoint) != nullptr) {
      neighbours.rival = file;
    }
    dlclose(handle);
  }
  return neighbours;
}

}  // namespace frit::plugin
