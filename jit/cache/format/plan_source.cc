#include "jit/cache/format/plan_source.h"

#include <farmhash.h>

#include <utility>

#include "jit/cache/format/codec.h"
#include "jit/cache/format/entry.h"
#include "jit/cache/format/key.h"
#include "runtime/formats/bytes.h"

namespace frit {
namespace {

using References = PlanSource::References;
using Text = absl::string_view;

constexpr int64_t kMaxUndigestedBytes = 256;
constexpr int64_t kMinRememberedBytes = int64_t{64} << 10;
// Stands where the position of a constant or an origin could.
constexpr int64_t kNoReference = 0;

// Writes a function for hashing, and gathers what it refers to.
class SourceEncoder final : public Encoder {
 public:
  SourceEncoder(References& references, ConstantDigests& digests)
      : references_(references), digests_(digests) {}

 private:
  void PutTensor(const Tensor& tensor) override {
    if (tensor.valid()) references_.constants.push_back(tensor);
    if (!tensor.valid() || tensor.byte_size() <= kMaxUndigestedBytes) {
      return Encoder::PutTensor(tensor);
    }
    Put(tensor.dtype());
    Put(tensor.shape());
    Put(digests_.Of(tensor));
  }

  void PutOrigin(const std::shared_ptr<const std::string>& origin) override {
    if (origin == nullptr) return PutNumber(kNoReference);
    const auto [position, is_new] = positions_.try_emplace(*origin, positions_.size() + 1);
    if (is_new) references_.origins.push_back(origin);
    PutNumber(position->second);
  }

  References& references_;
  ConstantDigests& digests_;
  absl::flat_hash_map<Text, int64_t> positions_;
};

class BlueprintEncoder final : public Encoder {
 public:
  explicit BlueprintEncoder(const References& references) {
    for (size_t i = 0; i < references.constants.size(); ++i) {
      constants_.emplace(references.constants[i].buffer().get(), i + 1);
    }
    for (size_t i = 0; i < references.origins.size(); ++i) {
      origins_.emplace(*references.origins[i], i + 1);
    }
  }

 private:
  void PutTensor(const Tensor& tensor) override {
    const auto found = constants_.find(tensor.buffer().get());
    PutNumber(found == constants_.end() ? kNoReference : found->second);
    if (found == constants_.end()) return Encoder::PutTensor(tensor);
    Put(tensor.dtype());
    Put(tensor.shape());
  }

  // As pieces of text, each followed by an origin but for the last.
  void PutString(const std::string& whole) override {
    Text rest = whole;
    for (Text origin = FindOrigin(rest); !origin.empty(); origin = FindOrigin(rest)) {
      const size_t start = origin.data() - rest.data();
      PutBytes(rest.substr(0, start));
      PutNumber(origins_.at(origin));
      rest.remove_prefix(start + origin.size());
    }
    PutBytes(rest);
    PutNumber(kNoReference);
  }

  // Origins are as Node::Describe writes them.
  Text FindOrigin(Text text) const {
    constexpr Text kStart = "node '";
    for (size_t at = text.find(kStart); at != Text::npos; at = text.find(kStart, at + 1)) {
      for (size_t end = text.find(')', at); end != Text::npos; end = text.find(')', end + 1)) {
        const Text candidate = text.substr(at, end + 1 - at);
        if (origins_.contains(candidate)) return candidate;
      }
    }
    return {};
  }

  absl::flat_hash_map<const Buffer*, int64_t> constants_;
  absl::flat_hash_map<Text, int64_t> origins_;
};

class BlueprintDecoder final : public Decoder {
 public:
  BlueprintDecoder(Text bytes, const References& references)
      : Decoder(bytes), references_(references) {}

 private:
  void TakeTensor(Tensor& tensor) override {
    const int64_t position = TakeIndex(references_.constants.size() + 1);
    if (position <= kNoReference) return Decoder::TakeTensor(tensor);
    ir::Type type;
    Take(type.dtype);
    Take(type.shape);
    tensor =
        Tensor(type.dtype, std::move(type.shape), references_.constants[position - 1].buffer());
  }

  void TakeString(std::string& text) override {
    text.clear();
    while (true) {
      const Text piece = TakeSizedBytes();
      text.append(piece.data(), piece.size());
      const int64_t position = TakeIndex(references_.origins.size() + 1);
      if (position <= kNoReference) return;
      text += *references_.origins[position - 1];
    }
  }

  const References& references_;
};

ConstantDigests::Value ReadDigest(const Tensor& constant) {
  const Text bytes = RawBytes(constant);
  const util::uint128_t digest = util::Fingerprint128(bytes.data(), bytes.size());
  return {util::Uint128Low64(digest), util::Uint128High64(digest)};
}

}  // namespace

ConstantDigests::Value ConstantDigests::Of(const Tensor& constant) {
  if (constant.byte_size() < kMinRememberedBytes) return ReadDigest(constant);
  const Buffer* buffer = constant.buffer().get();
  {
    const std::scoped_lock lock(mutex_);
    if (const auto found = known_.find(buffer); found != known_.end()) return found->second.digest;
  }
  const Value digest = ReadDigest(constant);
  const std::scoped_lock lock(mutex_);
  absl::erase_if(known_, [](const auto& known) { return known.first->IsUnique(); });
  known_.emplace(buffer, Known{constant, digest});
  return digest;
}

PlanSource::PlanSource(const ir::Function& function,
                       std::span<const CompileOptions::Update> updates, ConstantDigests& digests) {
  SourceEncoder encoder(references_, digests);
  encoder.Put(function);
  encoder.Put(updates);
  digest_ = Digest({std::move(encoder).Finish()});
}

std::string PlanSource::KeyFor(const Target& target) const {
  return Digest({kPlanEntry, CompilerIdentity(), EncodeValue(target), digest_});
}

std::string PlanSource::Encode(const Blueprint& blueprint) const {
  BlueprintEncoder encoder(references_);
  encoder.Put(blueprint);
  return std::move(encoder).Finish();
}

std::optional<Blueprint> PlanSource::Decode(absl::string_view bytes) const {
  BlueprintDecoder decoder(bytes, references_);
  Blueprint blueprint;
  decoder.Take(blueprint);
  if (!decoder.Finish()) return std::nullopt;
  return blueprint;
}

}  // namespace frit
