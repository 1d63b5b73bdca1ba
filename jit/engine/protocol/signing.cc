#include "jit/engine/protocol/signing.h"

#include <fcntl.h>
#include <sodium.h>
#include <unistd.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/strip.h"
#include "runtime/base/status.h"
#include "runtime/files/bytes.h"
#include "runtime/files/file_io.h"

namespace frit {
namespace {

using Bytes = absl::string_view;

// A key's file is one of these and the key in base 64.
constexpr Bytes kPublicTag = "frit-ed25519-public ";
constexpr Bytes kSecretTag = "frit-ed25519-secret ";
// A signed entry is a signature of all that follows it: this, the public key, and the entry.
constexpr Bytes kMagic = "FRITSIG1";

const unsigned char* In(Bytes bytes) {
  return reinterpret_cast<const unsigned char*>(bytes.data());
}
unsigned char* Out(std::string& bytes) { return reinterpret_cast<unsigned char*>(bytes.data()); }

absl::StatusOr<std::string> ReadLine(const std::string& path) {
  constexpr size_t kMaxBytes = 4096;
  const FileDescriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::string text;
  if (file.get() < 0 || !ReadUpTo(file.get(), kMaxBytes, text)) return FileError("read", path);
  return std::string(absl::StripAsciiWhitespace(text));
}

absl::StatusOr<std::string> ReadKey(const std::string& path, Bytes tag, size_t size, Bytes suffix) {
  FRIT_ASSIGN_OR_RETURN(const std::string line, ReadLine(path));
  Bytes text = line;
  std::string key;
  if (absl::ConsumePrefix(&text, tag) && absl::Base64Unescape(text, &key) && key.size() == size)
    return key;
  return InvalidArgument("'", path, "' is not a ", suffix, " file from 'frit keygen'");
}

absl::Status WriteKey(const std::string& path, mode_t mode, Bytes tag, Bytes key) {
  const FileDescriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
  if (file.get() < 0) return FileError("create", path);
  if (WriteAll(file.get(), absl::StrCat(tag, absl::Base64Escape(key), "\n")))
    return absl::OkStatus();
  absl::Status error = FileError("write", path);
  unlink(path.c_str());
  return error;
}

}  // namespace

absl::Status GenerateKeyPair(const std::string& prefix) {
  if (sodium_init() < 0) return Internal("libsodium cannot start");
  std::string public_key(crypto_sign_PUBLICKEYBYTES, '\0');
  std::string secret_key(crypto_sign_SECRETKEYBYTES, '\0');
  crypto_sign_keypair(Out(public_key), Out(secret_key));
  const std::string secret_path = prefix + ".secret";
  FRIT_RETURN_IF_ERROR(WriteKey(secret_path, 0600, kSecretTag, secret_key));
  absl::Status written = WriteKey(prefix + ".public", 0644, kPublicTag, public_key);
  if (!written.ok()) unlink(secret_path.c_str());
  return written;
}

absl::StatusOr<std::string> ReadPublicKey(const std::string& path) {
  return ReadKey(path, kPublicTag, crypto_sign_PUBLICKEYBYTES, ".public");
}

absl::StatusOr<std::string> ReadSecretKey(const std::string& path) {
  return ReadKey(path, kSecretTag, crypto_sign_SECRETKEYBYTES, ".secret");
}

absl::StatusOr<std::string> ReadToken(const std::string& path) {
  FRIT_ASSIGN_OR_RETURN(std::string token, ReadLine(path));
  if (!token.empty() && std::ranges::all_of(token, absl::ascii_isgraph)) return token;
  return InvalidArgument("'", path, "' must hold one word of printable ASCII");
}

std::string SignEntry(const CacheEntry& entry, absl::string_view secret_key) {
  std::string public_key(crypto_sign_PUBLICKEYBYTES, '\0');
  crypto_sign_ed25519_sk_to_pk(Out(public_key), In(secret_key));
  const std::string message = absl::StrCat(kMagic, public_key, EncodeEntry(entry));
  std::string signature(crypto_sign_BYTES, '\0');
  crypto_sign_detached(Out(signature), nullptr, In(message), message.size(), In(secret_key));
  return signature + message;
}

absl::StatusOr<CacheEntry> OpenSignedEntry(absl::string_view bytes, absl::string_view key,
                                           std::span<const std::string> trusted_keys) {
  const std::optional<Bytes> signature = TakeBytes(bytes, crypto_sign_BYTES);
  const Bytes message = bytes;
  if (!signature || !absl::ConsumePrefix(&bytes, kMagic)) return DataLoss("it is not signed");
  const std::optional<Bytes> signer = TakeBytes(bytes, crypto_sign_PUBLICKEYBYTES);
  if (!signer || std::ranges::count(trusted_keys, std::string(*signer)) == 0) {
    return absl::PermissionDeniedError("its signer is not among --trusted_keys");
  }
  if (crypto_sign_verify_detached(In(*signature), In(message), message.size(), In(*signer)) != 0) {
    return DataLoss("it was altered after it was signed");
  }
  return DecodeEntry(bytes, key);
}

}  // namespace frit
