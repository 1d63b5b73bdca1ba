// Hashing strings into buckets, and crossing features. Trained weights depend on these exact
// hashes.

#include <algorithm>
#include <array>
#include <bit>
#include <optional>

#include "runtime/base/fingerprint.h"
#include "runtime/host_ops/arrays.h"
#include "runtime/host_ops/families.h"
#include "runtime/host_ops/sparse_tensor.h"
#include "runtime/tensor/tensor_limits.h"

namespace frit {
namespace {

constexpr uint64_t kMurmurMultiplier = 0xc6a4a7935bd1e995;

uint64_t ShiftMix(uint64_t value) { return value ^ (value >> 47); }

// Up to eight bytes from `offset` on, little-endian.
uint64_t WordAt(absl::string_view text, size_t offset) {
  uint64_t word = 0;
  text.copy(reinterpret_cast<char*>(&word), sizeof(word), offset);
  return word;
}

uint64_t MurmurAbsorb(uint64_t state, uint64_t word) {
  return (state ^ ShiftMix(word * kMurmurMultiplier) * kMurmurMultiplier) * kMurmurMultiplier;
}

uint64_t MurmurFinish(uint64_t state) { return ShiftMix(ShiftMix(state) * kMurmurMultiplier); }

// MurmurHash64A, with TensorFlow's seed.
uint64_t MurmurHash(absl::string_view text) {
  uint64_t state = 0xdecafcaffe ^ (text.size() * kMurmurMultiplier);
  size_t offset = 0;
  for (; offset + 8 <= text.size(); offset += 8) state = MurmurAbsorb(state, WordAt(text, offset));
  if (offset < text.size()) state = (state ^ WordAt(text, offset)) * kMurmurMultiplier;
  return MurmurFinish(state);
}

uint64_t CombineFingerprints(uint64_t a, uint64_t b) {
  return MurmurFinish(MurmurAbsorb(a ^ kMurmurMultiplier, b));
}

uint64_t Fingerprint(absl::string_view text) { return Fingerprint64({text.data(), text.size()}); }

// SipHash-2-4.
uint64_t SipHash(uint64_t key0, uint64_t key1, absl::string_view text) {
  std::array<uint64_t, 4> v = {key0 ^ 0x736f6d6570736575, key1 ^ 0x646f72616e646f6d,
                               key0 ^ 0x6c7967656e657261, key1 ^ 0x7465646279746573};
  const auto mix = [&](int a, int b, int rotation) {
    v[a] += v[b];
    v[b] = std::rotl(v[b], rotation) ^ v[a];
  };
  const auto rounds = [&](int count) {
    for (int round = 0; round < count; ++round) {
      mix(0, 1, 13);
      v[0] = std::rotl(v[0], 32);
      mix(2, 3, 16);
      mix(0, 3, 21);
      mix(2, 1, 17);
      v[2] = std::rotl(v[2], 32);
    }
  };
  for (size_t offset = 0; offset <= text.size(); offset += 8) {
    const uint64_t word = WordAt(text, offset) | (offset + 8 > text.size() ? text.size() << 56 : 0);
    v[3] ^= word;
    rounds(2);
    v[0] ^= word;
  }
  v[2] ^= 0xff;
  rounds(4);
  return v[0] ^ v[1] ^ v[2] ^ v[3];
}

absl::Status ToBuckets(const Node& node, KernelContext& context,
                       absl::FunctionRef<uint64_t(absl::string_view)> hash) {
  const int64_t buckets = node.attr<int64_t>("num_buckets");
  if (buckets < 1) return InvalidArgument("num_buckets must be positive, got ", buckets);
  return MapStrings<int64_t>(
      context, [&](const std::string& text) { return static_cast<int64_t>(hash(text) % buckets); });
}

KernelFactory BucketKernel(uint64_t (*hash)(absl::string_view)) {
  return HostKernel(
      [hash](const Node& node, KernelContext& context) { return ToBuckets(node, context, hash); });
}

absl::Status ToKeyedBuckets(const Node& node, KernelContext& context) {
  const auto& key = node.attr<Indices>("key");
  if (key.size() != 2) return InvalidArgument("key must have 2 elements, got ", key.size());
  return ToBuckets(node, context,
                   [&](absl::string_view text) { return SipHash(key[0], key[1], text); });
}

// The strings or integers of one feature, with where each example's start.
struct Column {
  Tensor values;
  Indices splits;
};

absl::StatusOr<std::vector<Column>> ReadColumns(const Node& node, std::span<const Tensor> inputs) {
  const size_t sparse_count = node.attr<int64_t>("N");
  if (node.attr<std::vector<DType>>("sparse_types").size() != sparse_count) {
    return InvalidArgument("there must be as many sparse values as indices");
  }
  std::vector<Column> columns;
  for (size_t i = 0; i < sparse_count; ++i) {
    FRIT_ASSIGN_OR_RETURN(
        const SparseTensor sparse,
        SparseTensor::From(inputs[i], inputs[sparse_count + i], inputs[2 * sparse_count + i]));
    if (sparse.rank() != 2) return InvalidArgument("a sparse feature must be a matrix");
    FRIT_ASSIGN_OR_RETURN(Indices splits, sparse.RowStarts());
    columns.push_back({sparse.values, std::move(splits)});
  }
  for (const Tensor& dense : inputs.subspan(3 * sparse_count)) {
    FRIT_RETURN_IF_ERROR(RequireRank(dense, 2, "a dense feature"));
    Indices& splits = columns.emplace_back(Column{dense, {}}).splits;
    FRIT_RETURN_IF_ERROR(ResizeWithinLimits(splits, dense.dim(0)));
    splits.emplace_back();
    for (size_t row = 0; row < splits.size(); ++row) splits[row] = row * dense.dim(1);
  }
  for (const Column& column : columns) {
    if (column.splits.size() != columns[0].splits.size())
      return InvalidArgument("the features' batch sizes differ");
    if (column.values.dtype() != DType::kString && column.values.dtype() != DType::kInt64) {
      return InvalidArgument("a feature must hold string or int64, got ",
                             column.values.TypeToString());
    }
  }
  return columns;
}

// Where each example's crosses start. A few short features have very many combinations.
absl::StatusOr<Indices> CrossSplits(const std::vector<Column>& columns, size_t cross_bytes) {
  Indices splits(columns.empty() ? 1 : columns[0].splits.size());
  Shape lengths(columns.size());
  for (size_t row = 0; row + 1 < splits.size(); ++row) {
    for (size_t i = 0; i < columns.size(); ++i)
      lengths[i] = columns[i].splits[row + 1] - columns[i].splits[row];
    const std::optional<int64_t> count =
        std::ranges::count(lengths, 0) > 0 ? 0 : CheckedNumElements(lengths);
    if (!count) return InvalidArgument("example ", row, " has too many crosses to count");
    splits[row + 1] = splits[row] + *count;
    FRIT_RETURN_IF_ERROR(CheckItemLimit(splits[row + 1], cross_bytes));
  }
  return splits;
}

// Every combination of one value from each column, the last column varying fastest.
template <typename Cross, typename Extend>
std::vector<Cross> CrossRow(const std::vector<Column>& columns, int64_t row, Cross start,
                            const Extend& extend) {
  std::vector<Cross> crosses = {std::move(start)};
  for (const Column& column : columns) {
    std::vector<Cross> longer;
    for (const Cross& cross : crosses) {
      for (int64_t i = column.splits[row]; i < column.splits[row + 1]; ++i)
        longer.push_back(extend(cross, column, i));
    }
    crosses = std::move(longer);
  }
  return crosses;
}

absl::Status SparseCross(const Node& node, KernelContext& context) {
  FRIT_ASSIGN_OR_RETURN(const std::vector<Column> columns, ReadColumns(node, context.inputs));
  const bool is_hashed = node.output_types[1] == DType::kInt64;
  const uint64_t buckets =
      node.attr<int64_t>("num_buckets") > 0 ? node.attr<int64_t>("num_buckets") : INT64_MAX;
  const auto extend_hash = [](uint64_t hash, const Column& column, int64_t i) {
    const bool is_text = column.values.dtype() == DType::kString;
    return CombineFingerprints(
        hash, is_text ? Fingerprint(ElementBytes(column.values, i)) : column.values.IntegerAt(i));
  };
  const auto extend_text = [&](const std::string& text, const Column& column, int64_t i) {
    ReserveText(std::ssize(text) + std::ssize(ElementBytes(column.values, i)));
    const std::string stem = &column == columns.data() ? "" : text + "_X_";
    return column.values.dtype() == DType::kString
               ? absl::StrCat(stem, ElementBytes(column.values, i))
               : absl::StrCat(stem, column.values.IntegerAt(i));
  };
  FRIT_ASSIGN_OR_RETURN(const Indices splits,
                        CrossSplits(columns, is_hashed ? sizeof(int64_t) : sizeof(std::string)));
  Indices hashes;
  std::vector<std::string> texts;
  for (int64_t row = 0; row + 1 < std::ssize(splits); ++row) {
    if (splits[row] == splits[row + 1]) continue;
    if (is_hashed) {
      for (const uint64_t hash :
           CrossRow<uint64_t>(columns, row, node.attr<int64_t>("hash_key"), extend_hash)) {
        hashes.push_back(static_cast<int64_t>(hash % buckets));
      }
    } else {
      std::ranges::move(CrossRow<std::string>(columns, row, "", extend_text),
                        std::back_inserter(texts));
    }
  }
  SparseTensor::FromRows(splits, is_hashed ? IndexVector(hashes) : StringVector(std::move(texts)))
      .MoveTo(context.outputs);
  return absl::OkStatus();
}

}  // namespace

void RegisterHashingOps(OpRegistry& registry) {
  registry.Add("StringToHashBucket(string_tensor: string) -> (output: i64) {num_buckets: int}",
               BucketKernel(MurmurHash));
  registry.Add("StringToHashBucketFast(input: string) -> (output: i64) {num_buckets: int}",
               BucketKernel(Fingerprint));
  registry.Add(
      "StringToHashBucketStrong(input: string) -> (output: i64) {num_buckets: int, key: list(int)}",
      HostKernel(ToKeyedBuckets));
  registry.Add(
      "SparseCross(indices: N * i64, values: sparse_types, shapes: N * i64, dense_inputs: "
      "dense_types)"
      " -> (output_indices: i64, output_values: out_type, output_shape: i64)"
      " {N: int, hashed_output: bool, num_buckets: int, hash_key: int, sparse_types: list(type),"
      " dense_types: list(type), out_type: i64|string, internal_type: i64|string}",
      HostKernel(SparseCross));
}

}  // namespace frit
