#pragma once

#include <cstdint>
#include <list>
#include <mutex>
#include <vector>

#include "runtime/gpu/pinned_pool.h"

namespace frit {

// The host's side of one device's queued work: it stages copies of ordinary memory through pinned
// blocks, so that they neither wait for the stream nor run at the driver's pageable speed, and
// holds buffers until the device has finished with them. Thread-safe.
class HostTransfers {
 public:
  explicit HostTransfers(const cuda::Connection& connection)
      : connection_(connection), pinned_pool_(connection) {}
  ~HostTransfers();

  absl::Status Upload(cuda::Stream stream, const RefPtr<Buffer>& from, void* to, int64_t bytes);
  absl::Status Download(cuda::Stream stream, const void* from, const RefPtr<Buffer>& to,
                        int64_t bytes);
  absl::Status KeepAlive(cuda::Stream stream, const RefPtr<Buffer>& buffer);
  // Delivers the downloads that have arrived, and lets go of what the device no longer needs.
  absl::Status FinishCompleted();

 private:
  // What to do once a stream reaches `event`.
  struct Pending {
    cuda::Stream stream = nullptr;
    RefPtr<Buffer> held;
    RefPtr<Buffer> staging;
    char* destination = nullptr;  // Where in `held` to copy `staging`, if anywhere.
    cuda::Event event = nullptr;
  };
  using PendingList = std::list<Pending>;

  // Holds the mutex. Finished entries go after it is released, since dropping a borrowed buffer
  // runs its owner's code.
  struct Session {
    explicit Session(std::mutex& mutex) : lock(mutex) {}
    PendingList finished;
    std::lock_guard<std::mutex> lock;
  };

  absl::Status Add(Pending pending);
  absl::StatusOr<RefPtr<Buffer>> AllocateStaging(Session& session, int64_t bytes);
  absl::Status AwaitDownloadsInto(Session& session, const Buffer& buffer);
  absl::Status Await(Session& session, PendingList::iterator entry);
  absl::Status Poll(Session& session);
  void Finish(Session& session, PendingList::iterator entry, bool succeeded);

  const cuda::Connection& connection_;
  PinnedPool pinned_pool_;
  std::mutex mutex_;
  PendingList pending_;
  std::vector<cuda::Event> idle_events_;
  int64_t staged_bytes_ = 0;
};

}  // namespace frit
