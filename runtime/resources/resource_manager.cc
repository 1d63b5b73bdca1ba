#include "runtime/resources/resource_manager.h"

#include <array>

#include "runtime/base/status.h"

namespace frit {
namespace {

class StringHandleBuffer final : public Buffer {
 public:
  explicit StringHandleBuffer(ResourceHandle slot)
      : Buffer(&words_, sizeof(words_)),
        words_{slot->container(), slot->name()},
        slot_(std::move(slot)) {}

  ResourceSlot* slot() const { return slot_.get(); }

 private:
  std::array<std::string, 2> words_;
  ResourceHandle slot_;
};

}  // namespace

RefPtr<Resource> ResourceSlot::GetAny() const {
  const std::lock_guard lock(mutex_);
  return resource_;
}

RefPtr<Resource> ResourceSlot::GetOrCreateAny(absl::FunctionRef<RefPtr<Resource>()> create) {
  const std::lock_guard lock(mutex_);
  if (!resource_) resource_ = create();
  return resource_;
}

void ResourceSlot::Clear() {
  RefPtr<Resource> destroyed_after_unlocking;
  const std::lock_guard lock(mutex_);
  destroyed_after_unlocking = std::move(resource_);
}

absl::Status ResourceSlot::KindError(const Resource* found, const char* expected) const {
  if (found == nullptr) {
    return NotFound("the ", expected, " '", container_, "/", name_, "' does not exist");
  }
  return InvalidArgument("the resource '", container_, "/", name_, "' is a ", found->kind(),
                         ", but is used as a ", expected);
}

absl::StatusOr<ResourceSlot*> SlotFromHandle(const Tensor& handle) {
  if (handle.dtype() == DType::kString) {
    const auto* words = dynamic_cast<const StringHandleBuffer*>(handle.buffer().get());
    if (words == nullptr) return NotFound("these strings are not the handle of any resource");
    return words->slot();
  }
  if (handle.dtype() != DType::kResource || handle.size() < 1) {
    return InvalidArgument("expected a resource handle, got ", handle.TypeToString());
  }
  ResourceSlot* slot = handle.elements<ResourceHandle>()[0].get();
  if (slot == nullptr) return InvalidArgument("the resource handle is empty");
  return slot;
}

Tensor AnonymousHandle(std::string name, const RefPtr<Resource>& resource) {
  return Tensor::Scalar(std::make_shared<ResourceSlot>("anonymous", std::move(name), resource));
}

Tensor AsStringHandle(const Tensor& handle) {
  return {DType::kString, {2}, MakeRef<StringHandleBuffer>(handle.elements<ResourceHandle>()[0])};
}

ResourceHandle ResourceManager::Slot(const std::string& container, const std::string& name) {
  const std::string actual_container = container.empty() ? "localhost" : container;
  const std::lock_guard lock(mutex_);
  ResourceHandle& slot = slots_[{actual_container, name}];
  if (!slot) slot = std::make_shared<ResourceSlot>(actual_container, name);
  return slot;
}

}  // namespace frit
