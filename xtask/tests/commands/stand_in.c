// Stands in for the driver, NVRTC and nvJitLink. Its answers come from the environment.
#include <stdio.h>
#include <stdlib.h>

static int setting(const char *name, int otherwise) {
  const char *value = getenv(name);
  return value ? atoi(value) : otherwise;
}

static int version(const char *name, int *major, int *minor) {
  *major = setting(name, 130) / 10;
  *minor = setting(name, 130) % 10;
  return 0;
}

int nvrtcVersion(int *major, int *minor) { return version("NVRTC", major, minor); }
int nvJitLinkVersion(int *major, int *minor) { return version("NVJITLINK", major, minor); }

int cuInit(unsigned flags) { return setting("INIT", 0); }
int cuDriverGetVersion(int *version) { return *version = setting("CUDA", 13000), 0; }
int cuGetErrorName(int status, const char **name) { return *name = "STAND_IN_ERROR", 0; }

// As the real driver does, it refuses everything unless it has started.
int cuDeviceGetCount(int *count) { return cuInit(0) ? 3 : (*count = setting("DEVICES", 1), 0); }

// Device 0 is sound, device 1 is old, and device 2 is broken.
int cuDeviceGet(int *device, int ordinal) { return ordinal == 2 ? 999 : (*device = ordinal + 10, 0); }
int cuDeviceGetName(char *name, int len, int device) { return snprintf(name, len, "Card %d", device), 0; }
int cuDeviceTotalMem_v2(size_t *bytes, int device) { return *bytes = (size_t)49 << 29, 0; }

int cuDeviceGetAttribute(int *value, int attribute, int device) {
  int card = setting("CARD", 86);
  const int values[116] = {
      [1] = 1024,     [8] = 48 << 10, [16] = 84,       [39] = 1536, [75] = card / 10, [76] = card % 10,
      [81] = 100 << 10, [95] = 1,     [97] = 99 << 10, [106] = 16,  [115] = 0,
  };
  return *value = device == 11 && attribute == 75 ? 6 : values[attribute], 0;
}
