#include "runtime/gpu/host_transfers.h"

#include <algorithm>
#include <cstring>

#include "runtime/base/status.h"

namespace frit {
namespace {

// Small enough that the host's copy of one chunk overlaps the bus's of the last.
constexpr int64_t kChunkBytes = int64_t{1} << 20;
constexpr int64_t kMaxStagedBytes = int64_t{32} << 20;

}  // namespace

HostTransfers::~HostTransfers() {
  const cuda::ScopedContext driver(connection_);
  for (const Pending& pending : pending_) driver->cuEventDestroy(pending.event);
  for (cuda::Event event : idle_events_) driver->cuEventDestroy(event);
}

absl::Status HostTransfers::Upload(cuda::Stream stream, const RefPtr<Buffer>& from, void* to,
                                   int64_t bytes) {
  Session session(mutex_);
  FRIT_RETURN_IF_ERROR(AwaitDownloadsInto(session, *from));
  for (int64_t offset = 0; offset < bytes; offset += kChunkBytes) {
    const int64_t size = std::min(kChunkBytes, bytes - offset);
    FRIT_ASSIGN_OR_RETURN(RefPtr<Buffer> staging, AllocateStaging(session, size));
    std::memcpy(staging->data(), static_cast<const char*>(from->data()) + offset, size);
    FRIT_RETURN_IF_ERROR(FRIT_CUDA_CALL(connection_, cuMemcpyHtoDAsync,
                                        cuda::AddressOf(to) + offset, staging->data(), size,
                                        stream));
    FRIT_RETURN_IF_ERROR(Add({.stream = stream, .staging = std::move(staging)}));
  }
  return absl::OkStatus();
}

absl::Status HostTransfers::Download(cuda::Stream stream, const void* from,
                                     const RefPtr<Buffer>& to, int64_t bytes) {
  Session session(mutex_);
  FRIT_RETURN_IF_ERROR(AwaitDownloadsInto(session, *to));
  for (int64_t offset = 0; offset < bytes; offset += kChunkBytes) {
    const int64_t size = std::min(kChunkBytes, bytes - offset);
    FRIT_ASSIGN_OR_RETURN(RefPtr<Buffer> staging, AllocateStaging(session, size));
    FRIT_RETURN_IF_ERROR(FRIT_CUDA_CALL(connection_, cuMemcpyDtoHAsync, staging->data(),
                                        cuda::AddressOf(from) + offset, size, stream));
    FRIT_RETURN_IF_ERROR(Add({.stream = stream,
                              .held = to,
                              .staging = std::move(staging),
                              .destination = static_cast<char*>(to->data()) + offset}));
  }
  return absl::OkStatus();
}

absl::Status HostTransfers::KeepAlive(cuda::Stream stream, const RefPtr<Buffer>& buffer) {
  Session session(mutex_);
  FRIT_RETURN_IF_ERROR(Poll(session));
  return Add({.stream = stream, .held = buffer});
}

absl::Status HostTransfers::FinishCompleted() {
  Session session(mutex_);
  return Poll(session);
}

absl::Status HostTransfers::Add(Pending pending) {
  if (idle_events_.empty()) {
    cuda::Event event = nullptr;
    FRIT_RETURN_IF_ERROR(
        FRIT_CUDA_CALL(connection_, cuEventCreate, &event, cuda::kEventDisableTiming));
    idle_events_.push_back(event);
  }
  pending.event = idle_events_.back();
  FRIT_RETURN_IF_ERROR(FRIT_CUDA_CALL(connection_, cuEventRecord, pending.event, pending.stream));
  idle_events_.pop_back();
  if (pending.staging) staged_bytes_ += pending.staging->size();
  pending_.push_back(std::move(pending));
  return absl::OkStatus();
}

absl::StatusOr<RefPtr<Buffer>> HostTransfers::AllocateStaging(Session& session, int64_t bytes) {
  FRIT_RETURN_IF_ERROR(Poll(session));
  while (staged_bytes_ + bytes > kMaxStagedBytes) {
    FRIT_RETURN_IF_ERROR(Await(session, pending_.begin()));
  }
  return pinned_pool_.Allocate(bytes);
}

absl::Status HostTransfers::AwaitDownloadsInto(Session& session, const Buffer& buffer) {
  const cuda::Address begin = cuda::AddressOf(buffer.data());
  for (auto next = pending_.begin(); next != pending_.end();) {
    const auto entry = next++;
    if (entry->destination == nullptr) continue;
    const cuda::Address destination = cuda::AddressOf(entry->destination);
    if (destination < begin + buffer.size() && begin < destination + entry->staging->size()) {
      FRIT_RETURN_IF_ERROR(Await(session, entry));
    }
  }
  return absl::OkStatus();
}

absl::Status HostTransfers::Await(Session& session, PendingList::iterator entry) {
  absl::Status status = FRIT_CUDA_CALL(connection_, cuEventSynchronize, entry->event);
  Finish(session, entry, status.ok());
  return status;
}

absl::Status HostTransfers::Poll(Session& session) {
  if (pending_.empty()) return absl::OkStatus();
  const cuda::ScopedContext driver(connection_);
  absl::Status status;
  std::vector<cuda::Stream> busy;
  for (auto next = pending_.begin(); next != pending_.end();) {
    const auto entry = next++;
    if (std::ranges::find(busy, entry->stream) != busy.end()) continue;
    const cuda::Result result = driver->cuEventQuery(entry->event);
    if (result == cuda::Result::kNotReady) {
      busy.push_back(entry->stream);
      continue;
    }
    status.Update(driver->Check(result, "cuEventQuery"));
    Finish(session, entry, result == cuda::Result::kSuccess);
  }
  return status;
}

void HostTransfers::Finish(Session& session, PendingList::iterator entry, bool succeeded) {
  if (entry->staging) {
    if (succeeded && entry->destination != nullptr) {
      std::memcpy(entry->destination, entry->staging->data(), entry->staging->size());
    }
    staged_bytes_ -= entry->staging->size();
    entry->staging = {};
  }
  idle_events_.push_back(entry->event);
  session.finished.splice(session.finished.end(), pending_, entry);
}

}  // namespace frit
