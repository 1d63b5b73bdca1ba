#include "codegen/plan/prepared_store.h"

#include "runtime/base/status.h"

namespace frit {

std::shared_ptr<PreparedStore> MakePreparedStore() { return std::make_shared<PreparedStore>(); }

std::shared_ptr<PreparedStore> ListenTo(const PreparedStore& store, PreparedListener listener) {
  auto view = std::make_shared<PreparedStore>(store);
  view->listener_ = std::move(listener);
  return view;
}

void ReleaseSources(PreparedStore& store, std::span<const RefPtr<Buffer>> sources) {
  absl::flat_hash_set<const Buffer*> addresses;
  for (const RefPtr<Buffer>& source : sources) addresses.insert(source.get());
  const std::scoped_lock lock(store.contents_->keepers_mutex);
  for (PreparedKeeper* keeper : store.contents_->keepers) keeper->Release(addresses);
}

void PreparedStore::Register(PreparedKeeper& keeper) {
  const std::scoped_lock lock(contents_->keepers_mutex);
  contents_->keepers.insert(&keeper);
}

void PreparedStore::Unregister(PreparedKeeper& keeper) {
  const std::scoped_lock lock(contents_->keepers_mutex);
  contents_->keepers.erase(&keeper);
}

std::shared_ptr<const PreparedValue> PreparedStore::HandOut(
    std::shared_ptr<const PreparedValue> value) const {
  if (listener_) listener_(value, value->value.byte_size());
  return value;
}

std::shared_ptr<const BoundPlan> PreparedStore::FindRecipe(const Device& device,
                                                           const std::string& text) {
  return contents_->recipes.Find({&device, text});
}

std::shared_ptr<const BoundPlan> PreparedStore::AddRecipe(const Device& device,
                                                          const std::string& text,
                                                          std::shared_ptr<const BoundPlan> recipe) {
  return contents_->recipes.Add({&device, text}, std::move(recipe));
}

absl::StatusOr<std::shared_ptr<const PreparedValue>> PreparedStore::Prepare(
    Device& device, const std::shared_ptr<const BoundPlan>& recipe, std::vector<Tensor> sources) {
  std::vector<const void*> key = {recipe.get()};
  for (const Tensor& source : sources) key.push_back(source.buffer().get());
  if (std::shared_ptr<const PreparedValue> known = contents_->values.Find(key))
    return HandOut(std::move(known));

  std::vector<Tensor> on_device(sources.size());
  std::vector<const Tensor*> arguments;
  for (size_t i = 0; i < sources.size(); ++i) {
    FRIT_ASSIGN_OR_RETURN(on_device[i], TransferTo(device, sources[i]));
    arguments.push_back(&on_device[i]);
  }
  auto prepared = std::make_shared<PreparedValue>(PreparedValue{recipe, std::move(sources)});
  FRIT_RETURN_IF_ERROR(recipe->Run(arguments, {}, {&prepared->value, 1}));
  return HandOut(contents_->values.Add(key, std::move(prepared)));
}

absl::StatusOr<std::shared_ptr<const PreparedValue>> PreparedStore::Upload(Device& device,
                                                                           const Tensor& constant) {
  const std::vector<const void*> key = {&device, constant.buffer().get()};
  if (std::shared_ptr<const PreparedValue> known = contents_->values.Find(key)) return known;
  FRIT_ASSIGN_OR_RETURN(Tensor copy, TransferTo(device, constant));
  return contents_->values.Add(
      key, std::make_shared<PreparedValue>(PreparedValue{nullptr, {constant}, std::move(copy)}));
}

}  // namespace frit
