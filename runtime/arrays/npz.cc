#include "runtime/arrays/npz.h"

#include <unistd.h>
#include <zip.h>

#include <cerrno>
#include <memory>
#include <vector>

#include "absl/strings/strip.h"
#include "runtime/arrays/npy.h"
#include "runtime/base/limits.h"
#include "runtime/base/status.h"
#include "runtime/files/bytes.h"
#include "runtime/files/file_io.h"
#include "runtime/files/file_kind.h"

namespace frit {
namespace {

// Deflate cannot do better, so a member that claims more is lying about its size.
constexpr uint64_t kMaxCompressionRatio = 1040;

using Archive = std::unique_ptr<zip_t, decltype(&zip_discard)>;

absl::StatusOr<Archive> OpenArchive(const std::string& path) {
  int code = 0;
  Archive archive(zip_open(path.c_str(), ZIP_RDONLY, &code), zip_discard);
  if (archive) return archive;
  zip_error_t error;
  zip_error_init_with_code(&error, code);
  absl::Status status = InvalidArgument(zip_error_strerror(&error));
  zip_error_fini(&error);
  return status;
}

// Adds up their sizes first, so that nothing is unpacked of an archive that is too large.
absl::StatusOr<std::vector<zip_stat_t>> ListMembers(zip_t* archive, uint64_t archive_bytes) {
  std::vector<zip_stat_t> members;
  uint64_t room = archive_bytes + CurrentLimits().expansion_bytes;
  for (zip_int64_t i = 0; i < zip_get_num_entries(archive, 0); ++i) {
    zip_stat_t& info = members.emplace_back();
    if (zip_stat_index(archive, i, 0, &info) != 0) return DataLoss(zip_strerror(archive));
    if (info.size / kMaxCompressionRatio > archive_bytes) {
      return DataLoss("'", info.name, "' claims ", info.size, " bytes, which the file cannot hold");
    }
    if (info.size > room) return OverLimit(&Limits::expansion_bytes, "it unpacks to too much");
    room -= info.size;
  }
  return members;
}

absl::StatusOr<Tensor> ReadMember(zip_t* archive, const zip_stat_t& info) {
  const std::unique_ptr<zip_file_t, decltype(&zip_fclose)> member(
      zip_fopen_index(archive, info.index, 0), zip_fclose);
  if (!member) return DataLoss(zip_strerror(archive));
  const auto read = [&](void* destination, int64_t bytes) {
    for (int64_t done = 0, count = 0; done < bytes; done += count) {
      count = zip_fread(member.get(), static_cast<char*>(destination) + done, bytes - done);
      if (count <= 0)
        return DataLoss(count < 0 ? zip_file_strerror(member.get()) : "it is cut short");
    }
    return absl::OkStatus();
  };
  FRIT_ASSIGN_OR_RETURN(Tensor array, DecodeNpy(read, static_cast<int64_t>(info.size)));
  // The checksum is compared on reading past the end.
  if (char extra = 0; zip_fread(member.get(), &extra, 1) < 0) {
    return DataLoss(zip_file_strerror(member.get()));
  }
  return array;
}

absl::Status AddMember(zip_t* archive, const std::string& name, const NpyParts& parts,
                       bool compress) {
  const auto fragment = [](absl::string_view bytes) {
    return zip_buffer_fragment_t{reinterpret_cast<zip_uint8_t*>(const_cast<char*>(bytes.data())),
                                 bytes.size()};
  };
  const zip_buffer_fragment_t fragments[] = {fragment(parts.header),
                                             fragment(RawBytes(parts.data))};
  zip_source_t* source =
      zip_source_buffer_fragment(archive, fragments, parts.data.size() > 0 ? 2 : 1, 0);
  if (source == nullptr) return ResourceExhausted(zip_strerror(archive));
  const zip_int64_t index =
      zip_file_add(archive, (name + ".npy").c_str(), source, ZIP_FL_ENC_UTF_8);
  if (index < 0) {
    zip_source_free(source);
    return InvalidArgument(zip_strerror(archive));
  }
  zip_set_file_compression(archive, index, compress ? ZIP_CM_DEFLATE : ZIP_CM_STORE, 0);
  return absl::OkStatus();
}

// A source that libzip takes for a new file. It would otherwise make a temporary file of its own,
// which nothing removes after a kill.
zip_int64_t WriteToFile(void* state, void* data, zip_uint64_t size, zip_source_cmd_t command) {
  AtomicFile& file = *static_cast<AtomicFile*>(state);
  switch (command) {
    case ZIP_SOURCE_SUPPORTS: return ZIP_SOURCE_SUPPORTS_WRITABLE;
    case ZIP_SOURCE_WRITE:
      return file.Append({static_cast<const char*>(data), size}).ok() ? static_cast<int64_t>(size)
                                                                      : -1;
    case ZIP_SOURCE_TELL_WRITE: return lseek(file.descriptor(), 0, SEEK_CUR);
    case ZIP_SOURCE_SEEK_WRITE: {
      const auto& seek = *static_cast<const zip_source_args_seek_t*>(data);
      return lseek(file.descriptor(), seek.offset, seek.whence) < 0 ? -1 : 0;
    }
    case ZIP_SOURCE_ERROR: {
      const zip_error_t error{ZIP_ER_WRITE, errno, nullptr};
      return zip_error_to_data(&error, data, size);
    }
    default: return 0;
  }
}

absl::Status WriteArchive(const NamedTensors& arrays, AtomicFile& file, bool compress) {
  zip_source_t* sink = zip_source_function_create(WriteToFile, &file, nullptr);
  Archive archive(zip_open_from_source(sink, ZIP_CREATE | ZIP_TRUNCATE, nullptr), zip_discard);
  if (!archive) {
    zip_source_free(sink);
    return ResourceExhausted("out of memory");
  }
  // The archive reads these when it is closed.
  std::vector<NpyParts> members;
  members.reserve(arrays.size());
  for (const auto& [name, array] : arrays) {
    absl::StatusOr<NpyParts> parts = EncodeNpy(array);
    const absl::Status added =
        parts.ok()
            ? AddMember(archive.get(), name, members.emplace_back(*std::move(parts)), compress)
            : parts.status();
    FRIT_RETURN_IF_ERROR(Annotate(added, "array '", name, "'"));
  }
  zip_t* closing = archive.release();
  if (zip_close(closing) == 0) return absl::OkStatus();
  archive.reset(closing);
  return FailedPrecondition(zip_strerror(closing));
}

}  // namespace

absl::StatusOr<NamedTensors> ReadNpz(const std::string& path) {
  FRIT_ASSIGN_OR_RETURN(const InputFile file, InputFile::Open(path));
  const absl::StatusOr<Archive> archive = OpenArchive(path);
  if (!archive.ok()) {
    return ExplainWrongKind(
        Annotate(archive.status(), "'", path, "' is not an .npz file, as numpy.savez writes"),
        path);
  }
  const auto members = ListMembers(archive->get(), file.size());
  if (!members.ok()) return Annotate(members.status(), "'", path, "'");
  NamedTensors arrays;
  for (const zip_stat_t& info : *members) {
    const std::string name(absl::StripSuffix(info.name, ".npy"));
    absl::StatusOr<Tensor> array = ReadMember(archive->get(), info);
    if (!array.ok()) return Annotate(array.status(), "array '", name, "' of '", path, "'");
    arrays.emplace_back(name, *std::move(array));
  }
  return arrays;
}

absl::Status WriteNpz(const NamedTensors& arrays, const std::string& path, bool compress) {
  // libzip takes an empty archive for no file at all. This is the closing record of one.
  if (arrays.empty()) return WriteFileAtomically(path, "PK\5\6" + std::string(18, '\0'));
  FRIT_ASSIGN_OR_RETURN(AtomicFile file, AtomicFile::Create(path));
  FRIT_RETURN_IF_ERROR(Annotate(WriteArchive(arrays, file, compress), "cannot write '", path, "'"));
  return file.Commit();
}

bool IsNpyFile(const std::string& path) {
  const absl::StatusOr<InputFile> file = InputFile::Open(path);
  std::string start(kNpyMagic.size(), '\0');
  return file.ok() && file->Read(0, std::ssize(start), start.data()).ok() && start == kNpyMagic;
}

absl::StatusOr<Tensor> ReadNpy(const std::string& path) {
  FRIT_ASSIGN_OR_RETURN(const InputFile file, InputFile::Open(path));
  int64_t offset = 0;
  const auto read = [&](void* destination, int64_t bytes) {
    return file.Read(std::exchange(offset, offset + bytes), bytes, destination);
  };
  absl::StatusOr<Tensor> array = DecodeNpy(read, file.size());
  if (!array.ok()) return Annotate(array.status(), "'", path, "'");
  return array;
}

}  // namespace frit
