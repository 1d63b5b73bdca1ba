/* Another graph plugin for the CPU, which changes nothing. */

#include <stddef.h>
#include <stdint.h>

typedef struct {
  size_t size;
  void *extension, *create, (*optimize)(void), *destroy;
} Optimizer;

typedef struct {
  size_t size;
  void* extension;
  int32_t version[3];
  const char* device_type;
  size_t* configs;
  Optimizer* optimizer;
} Registration;

static void Optimize(void) {}

void TF_InitGraph(Registration* registration, void* status) {
  (void)status;
  registration->device_type = "CPU";
  registration->optimizer->optimize = Optimize;
}
