#pragma once

#include <span>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "jit/engine/entries/entry.h"

// Code from another machine gets executed, so it travels signed with Ed25519. Keys here are raw
// bytes. No error quotes anything from a key's file.
namespace frit {

// Writes "<prefix>.secret", which only the user can read, and "<prefix>.public". Replaces neither.
absl::Status GenerateKeyPair(const std::string& prefix);
absl::StatusOr<std::string> ReadPublicKey(const std::string& path);
absl::StatusOr<std::string> ReadSecretKey(const std::string& path);
absl::StatusOr<std::string> ReadToken(const std::string& path);

// The signature covers the entry's key as well as its contents, so it cannot be passed off as
// another.
std::string SignEntry(const CacheEntry& entry, absl::string_view secret_key);
// Checks the signature before it reads anything else.
absl::StatusOr<CacheEntry> OpenSignedEntry(absl::string_view bytes, absl::string_view key,
                                           std::span<const std::string> trusted_keys);

}  // namespace frit
