#include "jit/engine/entries/program_source.h"

#include <xxhash.h>

#include <tuple>
#include <utility>

#include "jit/engine/entries/codec.h"
#include "jit/engine/entries/entry.h"
#include "jit/engine/entries/key.h"
#include "runtime/base/limits.h"
#include "runtime/files/bytes.h"

namespace frit {
namespace {

using Text = absl::string_view;

constexpr int64_t kMinRememberedBytes = int64_t{64} << 10;
// Stands where the position of a constant or an origin could, before the thing itself.
constexpr int64_t kNoReference = 0;

class ProgramEncoder final : public Encoder {
 public:
  explicit ProgramEncoder(const PieceSource& piece) {
    for (size_t i = 0; i < piece.constants.size(); ++i) {
      constants_.emplace(piece.constants[i].buffer().get(), i + 1);
    }
    for (size_t i = 0; i < piece.origins.size(); ++i) {
      origins_.emplace(NamesOf(*piece.origins[i]), i + 1);
    }
  }

 private:
  static std::pair<Text, Text> NamesOf(const Origin& origin) { return {origin.node, origin.op}; }

  void PutTensor(const Tensor& tensor) override {
    const auto found = constants_.find(tensor.buffer().get());
    PutNumber(found == constants_.end() ? kNoReference : found->second);
    if (found == constants_.end()) return Encoder::PutTensor(tensor);
    Put(tensor.dtype());
    Put(tensor.shape());
  }

  void PutOrigin(const OriginRef& origin) override {
    const auto found = origins_.find(NamesOf(*origin));
    PutNumber(found == origins_.end() ? kNoReference : found->second);
    if (found == origins_.end()) Put(*origin);
  }

  absl::flat_hash_map<const Buffer*, int64_t> constants_;
  absl::flat_hash_map<std::pair<Text, Text>, int64_t> origins_;
};

class ProgramDecoder final : public Decoder {
 public:
  ProgramDecoder(Text bytes, const PieceSource& piece) : Decoder(bytes), piece_(piece) {}

 private:
  void TakeTensor(Tensor& tensor) override {
    const int64_t position = TakeIndex(piece_.constants.size() + 1);
    if (position <= kNoReference) return Decoder::TakeTensor(tensor);
    ir::Type type;
    Take(type.dtype);
    Take(type.shape);
    tensor = Tensor(type.dtype, std::move(type.shape), piece_.constants[position - 1].buffer());
  }

  void TakeOrigin(OriginRef& origin) override {
    const int64_t position = TakeIndex(piece_.origins.size() + 1);
    if (position > kNoReference) {
      origin = piece_.origins[position - 1];
      return;
    }
    Origin spelled;
    Take(spelled);
    origin = std::make_shared<const Origin>(std::move(spelled));
  }

  const PieceSource& piece_;
};

ConstantDigests::Value ReadDigest(const Tensor& constant) {
  const Text bytes = RawBytes(constant);
  const XXH128_hash_t digest = XXH3_128bits(bytes.data(), bytes.size());
  return {digest.low64, digest.high64};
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

ProgramSource::ProgramSource(PieceSource piece, const Signature& signature,
                             const CompileOptions& options, ConstantDigests& digests)
    : piece_(std::move(piece)) {
  Encoder encoder;
  encoder.Put(signature.size());
  for (const ArgumentSpec& spec : signature) {
    encoder.Put(std::tie(spec.kind, spec.type, spec.stable, spec.initialized, spec.alias_of));
    if (spec.kind == ArgumentSpec::Kind::kConstant) piece_.constants.push_back(spec.constant);
  }
  for (const Tensor& constant : piece_.constants) {
    encoder.Put(std::tuple(constant.dtype(), constant.shape(), digests.Of(constant)));
  }
  if (options.quantization.NamesNodes()) {
    for (const OriginRef& origin : piece_.origins) encoder.Put(origin->node);
  }
  // Lowering refuses what passes these.
  const Limits& limits = CurrentLimits();
  encoder.Put(std::tie(options, limits.tensor_bytes, limits.rank, limits.nodes, limits.call_depth));
  digest_ = Digest({piece_.text, std::move(encoder).Finish()});
}

std::string ProgramSource::KeyFor(const Target& target) const {
  return Digest({kPlanEntry, CompilerIdentity(), EncodeValue(target), digest_});
}

std::string ProgramSource::Encode(const BoundProgram& bound) const {
  ProgramEncoder encoder(piece_);
  encoder.Put(bound);
  return std::move(encoder).Finish();
}

std::optional<BoundProgram> ProgramSource::Decode(absl::string_view bytes) const {
  ProgramDecoder decoder(bytes, piece_);
  BoundProgram bound;
  decoder.Take(bound);
  if (!decoder.Finish()) return std::nullopt;
  return bound;
}

}  // namespace frit
