#include "codegen/backends/cpu/object_loader.h"

#include <sys/mman.h>
#include <unistd.h>

#include "tests/codegen/llvm/map_kernel.h"
#include "tests/support/status_matchers.h"

namespace frit {
namespace {

using absl::StatusCode;

std::string ObjectFor(const Target& target) {
  return *MapKernel{ir::Opcode::kExp, DType::kFloat32, {DType::kFloat32}}.Compile(target, {});
}

bool IsMapped(void* address) {
  char* byte = static_cast<char*>(address);
  return msync(byte - reinterpret_cast<uintptr_t>(byte) % sysconf(_SC_PAGESIZE), 1, MS_ASYNC) == 0;
}

TEST(ObjectLoaderTest, ObjectsWithOneNameCoexistAndAreUnmappedSeparately) {
  const std::string code = ObjectFor(HostCpuTarget());
  ASSERT_OK_AND_ASSIGN(auto first, LoadObject(code, "map"));
  ASSERT_OK_AND_ASSIGN(const auto second, LoadObject(code, "map"));
  void* entry = first->entry();
  EXPECT_TRUE(IsMapped(entry));
  first.reset();
  EXPECT_FALSE(IsMapped(entry));
  EXPECT_TRUE(IsMapped(second->entry()));
}

TEST(ObjectLoaderTest, BadObjectsAreErrors) {
  const std::string code = ObjectFor(HostCpuTarget());
  EXPECT_THAT(LoadObject(code, "absent"), FailsWith(StatusCode::kInvalidArgument, "absent"));
  EXPECT_THAT(LoadObject("", "map"), FailsWith(StatusCode::kInvalidArgument, "cannot load"));
  EXPECT_THAT(LoadObject(code.substr(0, code.size() / 2), "map"),
              FailsWith(StatusCode::kInvalidArgument, "cannot load"));
  const bool on_x86 = HostCpuTarget().triple.starts_with("x86_64");
  EXPECT_THAT(LoadObject(ObjectFor(*NamedCpuTarget(on_x86 ? "neoverse-n1" : "x86-64")), "map"),
              FailsWith(StatusCode::kInvalidArgument, "compiled for"));
}

}  // namespace
}  // namespace frit
