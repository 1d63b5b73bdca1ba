#include "jit/embed/caller_memory.h"

namespace frit {
namespace {

class RetainedBuffer final : public Buffer {
 public:
  RetainedBuffer(const Retainer& retainer, int input, const CallerArray& array)
      : Buffer(array.data, array.byte_size()),
        release_(retainer.release),
        retained_(retainer.retain(retainer.user_data, input)) {}
  ~RetainedBuffer() override { release_(retained_); }

  bool IsBorrowed() const override { return true; }

 private:
  void (*release_)(void*);
  void* retained_;
};

}  // namespace

RefPtr<Buffer> Retainer::Retain(int input, const CallerArray& array) const {
  return MakeRef<RetainedBuffer>(*this, input, array);
}

}  // namespace frit
