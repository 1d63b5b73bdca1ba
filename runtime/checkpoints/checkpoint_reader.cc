#include <algorithm>

#include "runtime/base/status.h"
#include "runtime/base/suggest.h"
#include "runtime/checkpoints/bundle.h"
#include "runtime/checkpoints/checkpoint.h"
#include "runtime/files/bytes.h"
#include "runtime/files/crc32c.h"
#include "runtime/files/file_io.h"
#include "runtime/files/file_kind.h"
#include "runtime/formats/tensor_proto.h"

namespace frit {
namespace {

// Small enough to be still in the cache when its checksum is taken.
constexpr int64_t kChunkBytes = 1 << 18;

struct TensorType {
  DType dtype;
  Shape shape;
};

absl::StatusOr<TensorType> TypeOf(const wire::BundleEntry& entry) {
  const DType dtype = DecodeDType(entry.dtype()).value_or(DType::kInvalid);
  if (!IsPlain(dtype) && dtype != DType::kString) {
    return Unimplemented("Frit cannot restore the type ", WireTypeName(entry.dtype()));
  }
  const PartialShape shape = DecodeShape(entry.shape());
  if (!shape.dims || !CheckedNumElements(*shape.dims)) {
    return DataLoss("no tensor can have the shape ", shape.ToString());
  }
  return TensorType{dtype, *shape.dims};
}

absl::Status ChecksumError(const InputFile& file) {
  return ExplainWrongKind(DataLoss("its bytes in '", file.path(), "' fail their checksum"),
                          file.path());
}

absl::StatusOr<Tensor> ReadPlain(const InputFile& file, const wire::BundleEntry& entry,
                                 const TensorType& type) {
  FRIT_ASSIGN_OR_RETURN(Tensor tensor, Tensor::Allocate(type.dtype, type.shape));
  uint32_t checksum = 0;
  for (int64_t done = 0; done < entry.size(); done += kChunkBytes) {
    char* chunk = static_cast<char*>(tensor.mutable_data()) + done;
    const int64_t bytes = std::min(kChunkBytes, entry.size() - done);
    FRIT_RETURN_IF_ERROR(file.Read(entry.offset() + done, bytes, chunk));
    checksum = Crc32c(absl::string_view(chunk, bytes), checksum);
  }
  if (MaskCrc(checksum) != entry.crc32c()) return ChecksumError(file);
  return tensor;
}

absl::StatusOr<Tensor> ReadStrings(const InputFile& file, const wire::BundleEntry& entry,
                                   const Shape& shape) {
  std::string stored(entry.size(), '\0');
  FRIT_RETURN_IF_ERROR(file.Read(entry.offset(), entry.size(), stored.data()));
  absl::string_view rest = stored;
  std::vector<uint64_t> lengths(NumElements(shape));
  for (uint64_t& length : lengths) length = TakeVarint(rest).value_or(UINT64_MAX);
  if (MaskCrc(Crc32c(rest, ChecksumOfLengths(lengths))) != entry.crc32c() ||
      !TakeFixed<uint32_t>(rest)) {
    return ChecksumError(file);
  }
  FRIT_ASSIGN_OR_RETURN(Tensor tensor, Tensor::Allocate(DType::kString, shape));
  auto length = lengths.begin();
  for (std::string& element : tensor.mutable_elements<std::string>()) {
    const std::optional<absl::string_view> text = TakeBytes(rest, *length++);
    if (!text) return ChecksumError(file);
    element = std::string(*text);
  }
  return tensor;
}

absl::StatusOr<TensorSlice> DecodeSlice(const wire::BundleEntry::Slice& proto, const Shape& shape) {
  TensorSlice slice = {.full_shape = shape};
  for (const auto& extent : proto.extent()) {
    slice.starts.push_back(extent.start());
    slice.lengths.push_back(extent.has_length() ? extent.length() : TensorSlice::kWholeAxis);
  }
  if (slice.IsInBounds()) return slice;
  return DataLoss("one of its slices lies outside it");
}

class BundleReader final : public CheckpointReader {
 public:
  BundleReader(std::string prefix, BundleIndex index)
      : prefix_(std::move(prefix)), index_(std::move(index)) {}

  std::vector<std::string> Keys() const override {
    std::vector<std::string> keys;
    for (const auto& [key, entry] : index_.entries) {
      if (key[0] != '\0') keys.push_back(key);  // The others are those of slices.
    }
    return keys;
  }

  absl::StatusOr<Tensor> Read(const std::string& key) override { return Find(key, nullptr); }
  absl::StatusOr<Tensor> ReadSlice(const std::string& key, const TensorSlice& slice) override {
    return Find(key, &slice);
  }

 private:
  struct Piece {
    TensorSlice slice;
    Tensor value;
  };

  absl::StatusOr<Tensor> Find(const std::string& key, const TensorSlice* slice) {
    const auto found = index_.entries.find(key);
    if (found == index_.entries.end()) {
      return NotFound("the checkpoint '", prefix_, "' has no tensor '", key, "'",
                      DidYouMean(key, Keys()));
    }
    absl::StatusOr<Tensor> tensor = slice == nullptr && found->second.slices().empty()
                                        ? ReadStored(found->second)
                                        : Assemble(key, found->second, slice);
    if (tensor.ok()) return tensor;
    return Annotate(tensor.status(), "tensor '", key, "' of the checkpoint '", prefix_, "'");
  }

  absl::StatusOr<const InputFile*> Shard(int id) {
    if (!shards_.contains(id)) {
      FRIT_ASSIGN_OR_RETURN(InputFile file,
                            InputFile::Open(ShardPath(prefix_, id, index_.header.num_shards())));
      shards_.emplace(id, std::move(file));
    }
    return &shards_.at(id);
  }

  absl::StatusOr<Tensor> ReadStored(const wire::BundleEntry& entry) {
    FRIT_ASSIGN_OR_RETURN(const TensorType type, TypeOf(entry));
    FRIT_ASSIGN_OR_RETURN(const InputFile* const file, Shard(entry.shard_id()));
    FRIT_RETURN_IF_ERROR(
        ExplainWrongKind(file->CheckRange(entry.offset(), entry.size()), file->path()));
    const int64_t count = NumElements(type.shape);
    const bool is_text = type.dtype == DType::kString;
    if (is_text ? count > entry.size() : count * ByteWidth(type.dtype) != entry.size()) {
      return DataLoss(entry.size(), " bytes do not make a ", DTypeName(type.dtype),
                      DimsToString(type.shape));
    }
    if (is_text) return ReadStrings(*file, entry, type.shape);
    FRIT_ASSIGN_OR_RETURN(Tensor tensor, ReadPlain(*file, entry, type));
    NormalizeElements(tensor, index_.header.big_endian());
    return tensor;
  }

  // The stored pieces that hold some of `wanted`.
  absl::StatusOr<std::vector<Piece>> ReadPieces(const std::string& key,
                                                const wire::BundleEntry& entry, DType dtype,
                                                const TensorSlice& wanted) {
    std::vector<Piece> pieces;
    if (entry.slices().empty()) {
      FRIT_ASSIGN_OR_RETURN(Tensor whole, ReadStored(entry));
      pieces.push_back({TensorSlice::Whole(wanted.full_shape), std::move(whole)});
    }
    for (const wire::BundleEntry::Slice& proto : entry.slices()) {
      FRIT_ASSIGN_OR_RETURN(const TensorSlice slice, DecodeSlice(proto, wanted.full_shape));
      if (NumElements(Intersect(slice, wanted).lengths) == 0) continue;
      const auto stored = index_.entries.find(SliceKey(key, slice));
      if (stored == index_.entries.end()) return DataLoss("one of its slices is missing");
      FRIT_ASSIGN_OR_RETURN(Tensor value, ReadStored(stored->second));
      const bool overlaps = std::ranges::any_of(pieces, [&](const Piece& earlier) {
        return NumElements(Intersect(earlier.slice, slice).lengths) > 0;
      });
      if (overlaps || value.dtype() != dtype || value.shape() != slice.shape()) {
        return DataLoss("its slices do not fit together");
      }
      pieces.push_back({slice, std::move(value)});
    }
    return pieces;
  }

  absl::StatusOr<Tensor> Assemble(const std::string& key, const wire::BundleEntry& entry,
                                  const TensorSlice* slice) {
    FRIT_ASSIGN_OR_RETURN(const TensorType type, TypeOf(entry));
    const TensorSlice wanted = slice != nullptr ? *slice : TensorSlice::Whole(type.shape);
    if (wanted.full_shape != type.shape || !wanted.IsInBounds()) {
      return InvalidArgument("it has the shape ", DimsToString(type.shape), ", but a slice of ",
                             DimsToString(wanted.full_shape), " was asked for");
    }
    FRIT_ASSIGN_OR_RETURN(const std::vector<Piece> pieces,
                          ReadPieces(key, entry, type.dtype, wanted));
    int64_t covered = 0;
    for (const Piece& piece : pieces)
      covered += NumElements(Intersect(piece.slice, wanted).lengths);
    if (covered != NumElements(wanted.shape())) return InvalidArgument("only part of it was saved");
    if (pieces.size() == 1 && pieces[0].value.shape() == wanted.shape()) return pieces[0].value;
    FRIT_ASSIGN_OR_RETURN(Tensor tensor, Tensor::Allocate(type.dtype, wanted.shape()));
    for (const Piece& piece : pieces) CopyIntersection(piece.value, piece.slice, tensor, wanted);
    return tensor;
  }

  std::string prefix_;
  BundleIndex index_;
  std::map<int, InputFile> shards_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<CheckpointReader>> CheckpointReader::Open(
    const std::string& prefix) {
  FRIT_ASSIGN_OR_RETURN(BundleIndex index, ReadBundleIndex(prefix));
  return std::make_unique<BundleReader>(prefix, std::move(index));
}

}  // namespace frit
