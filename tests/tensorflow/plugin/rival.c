/* Another graph plugin for the CPU, which changes nothing. */

#include <stddef.h>
#include <stdint.h>

typedef struct {
  const void* data;
  size_t length;
} Buffer;

typedef struct {
  size_t size;
  void *extension, *create, (*optimize)(void*, const Buffer*, void*, Buffer*, void*), *destroy;
} Optimizer;

typedef struct {
  size_t size;
  void* extension;
  int32_t version[3];
  const char* device_type;
  size_t* configs;
  Optimizer* optimizer;
} Registration;

static void Optimize(void* self, const Buffer* graph, void* item, Buffer* result, void* status) {
  (void)self, (void)item, (void)status;
  *result = *graph;
}

void TF_InitGraph(Registration* registration, void* status) {
  (void)status;
  registration->device_type = "CPU";
  registration->optimizer->optimize = Optimize;
}
