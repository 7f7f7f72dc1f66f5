// The least of a profiler: it writes each NVTX range to stderr, in brackets.
#include <stdio.h>

// Positions in NVTX 3's tables.
enum { CALLBACKS_EXPORT = 1, CORE_MODULE = 1, RANGE_PUSH_A = 9, RANGE_POP = 11 };

struct callbacks {
  size_t size;
  int (*get_table)(int module, void**** slots, unsigned* count);
};

static int push(const char* name) { return fprintf(stderr, "(%s", name); }

static int pop(void) { return fprintf(stderr, ")"); }

int InitializeInjectionNvtx2(const struct callbacks* (*get_export)(unsigned)) {
  void*** slots;
  unsigned count;
  if (!get_export(CALLBACKS_EXPORT)->get_table(CORE_MODULE, &slots, &count)) return 0;
  *slots[RANGE_PUSH_A] = push;
  *slots[RANGE_POP] = pop;
  return 1;
}
