#include "jit/engine/entries/program_source.h"

#include <farmhash.h>

#include <utility>

#include "jit/engine/entries/codec.h"
#include "jit/engine/entries/entry.h"
#include "jit/engine/entries/key.h"
#include "runtime/files/bytes.h"

namespace frit {
namespace {

using References = ProgramSource::References;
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

  void PutOrigin(const OriginRef& origin) override {
    if (origin == nullptr) return PutNumber(kNoReference);
    const auto [position, is_new] = positions_.try_emplace(origin.get(), positions_.size() + 1);
    if (is_new) references_.origins.push_back(origin);
    PutNumber(position->second);
  }

  References& references_;
  ConstantDigests& digests_;
  absl::flat_hash_map<const Origin*, int64_t> positions_;
};

class ProgramEncoder final : public Encoder {
 public:
  explicit ProgramEncoder(const References& references) {
    for (size_t i = 0; i < references.constants.size(); ++i) {
      constants_.emplace(references.constants[i].buffer().get(), i + 1);
    }
    for (size_t i = 0; i < references.origins.size(); ++i) {
      origins_.emplace(references.origins[i].get(), i + 1);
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

  void PutOrigin(const OriginRef& origin) override { PutNumber(origins_.at(origin.get())); }

  absl::flat_hash_map<const Buffer*, int64_t> constants_;
  absl::flat_hash_map<const Origin*, int64_t> origins_;
};

class ProgramDecoder final : public Decoder {
 public:
  ProgramDecoder(Text bytes, const References& references)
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

  void TakeOrigin(OriginRef& origin) override {
    const int64_t position = TakeIndex(references_.origins.size() + 1);
    if (position <= kNoReference) return Fail();
    origin = references_.origins[position - 1];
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

ProgramSource::ProgramSource(const ir::Module& module, const CompileOptions& options,
                             ConstantDigests& digests) {
  SourceEncoder encoder(references_, digests);
  encoder.Put(module.function);
  encoder.Put(module.updates);
  encoder.Put(options);
  digest_ = Digest({std::move(encoder).Finish()});
}

std::string ProgramSource::KeyFor(const Target& target) const {
  return Digest({kPlanEntry, CompilerIdentity(), EncodeValue(target), digest_});
}

std::string ProgramSource::Encode(const Program& program) const {
  ProgramEncoder encoder(references_);
  encoder.Put(program);
  return std::move(encoder).Finish();
}

std::optional<Program> ProgramSource::Decode(absl::string_view bytes) const {
  ProgramDecoder decoder(bytes, references_);
  Program program;
  decoder.Take(program);
  if (!decoder.Finish()) return std::nullopt;
  return program;
}

}  // namespace frit
