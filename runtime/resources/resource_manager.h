#pragma once

#include <map>
#include <mutex>
#include <string>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "runtime/program/ref_ptr.h"
#include "runtime/tensor/tensor.h"

namespace frit {

// State that outlives a run. Each subclass has a `static constexpr const char* kKind`.
class Resource : public RefCounted {
 public:
  static constexpr const char* kKind = "resource";

  virtual const char* kind() const = 0;  // "variable".
};

// What a handle points at, so that using one takes no lookup by name and no shared lock.
class ResourceSlot {
 public:
  ResourceSlot(std::string container, std::string name, RefPtr<Resource> resource = {})
      : container_(std::move(container)), name_(std::move(name)), resource_(std::move(resource)) {}

  const std::string& container() const { return container_; }
  const std::string& name() const { return name_; }

  // The resource, which `create` makes if the slot is empty. One of another kind is an error.
  template <typename T>
  absl::StatusOr<RefPtr<T>> GetOrCreate(absl::FunctionRef<RefPtr<Resource>()> create) {
    return Checked<T>(GetOrCreateAny(create));
  }
  // An empty slot is NotFound.
  template <typename T>
  absl::StatusOr<RefPtr<T>> Get() const {
    return Checked<T>(GetAny());
  }
  RefPtr<Resource> GetAny() const;
  void Clear();

 private:
  RefPtr<Resource> GetOrCreateAny(absl::FunctionRef<RefPtr<Resource>()> create);
  absl::Status KindError(const Resource* found, const char* expected) const;

  template <typename T>
  absl::StatusOr<RefPtr<T>> Checked(const RefPtr<Resource>& resource) const {
    if (auto* typed = dynamic_cast<T*>(resource.get())) return RefPtr<T>(typed);
    return KindError(resource.get(), T::kKind);
  }

  std::string container_;
  std::string name_;
  mutable std::mutex mutex_;
  RefPtr<Resource> resource_;
};

// The slot behind a tensor that should hold one handle. It lives as long as the tensor.
absl::StatusOr<ResourceSlot*> SlotFromHandle(const Tensor& handle);

// The resource behind such a tensor.
template <typename T>
absl::StatusOr<RefPtr<T>> ResourceFromHandle(const Tensor& handle) {
  const absl::StatusOr<ResourceSlot*> slot = SlotFromHandle(handle);
  if (!slot.ok()) return slot.status();
  return (*slot)->Get<T>();
}

// A handle to a resource that no manager knows, and that lives as long as its handles do.
Tensor AnonymousHandle(std::string name, const RefPtr<Resource>& resource);

// The same handle as two strings, its container and its name, for the ops that are older than the
// resource type. The tensor serves as a handle, but other strings that are equal to it do not.
Tensor AsStringHandle(const Tensor& handle);

// A session's resources, by container and name. Thread-safe.
class ResourceManager {
 public:
  // Equal names give the same slot. An empty container is the default one, "localhost".
  ResourceHandle Slot(const std::string& container, const std::string& name);

 private:
  mutable std::mutex mutex_;
  std::map<std::pair<std::string, std::string>, ResourceHandle> slots_;
};

}  // namespace frit
