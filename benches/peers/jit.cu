// The peers of run-time compilation: C++ linked with LTO, and a step fused by hand.
#include <cuda.h>
#include <dlfcn.h>

#include <chrono>
#include <string>
#include <vector>

#include "timing.cuh"

namespace {

constexpr int kThreads = 256;

constexpr char kIterate[] = R"(
extern "C" __device__ float step(float, float, float);
extern "C" __global__ void __launch_bounds__(256) iterate(float* values, size_t len, float a, float b) {
  size_t i = size_t(blockIdx.x) * blockDim.x + threadIdx.x;
  if (i >= len) return;
  float value = values[i];
  for (int round = 0; round < 1024; ++round) value = step(value, a, b);
  values[i] = value;
})";
constexpr char kStep[] =
    R"(extern "C" __device__ float step(float x, float a, float b) { return x * a + b; })";

void require(int status, const char* call) {
  if (status != 0) {
    std::fprintf(stderr, "a peer failed: %s gave %d\n", call, status);
    std::exit(1);
  }
}

// NVRTC and nvJitLink are the very files that cuprim found, so they are loaded by path.
template <typename... Arguments>
void call(const char* library, const char* name, Arguments... arguments) {
  void* function = dlsym(dlopen(library, RTLD_NOW), name);
  require(function == nullptr, "dlsym");
  require(reinterpret_cast<int (*)(Arguments...)>(function)(arguments...), name);
}

std::string architecture() {
  cudaDeviceProp device;
  check(cudaGetDeviceProperties(&device, 0));
  return std::to_string(10 * device.major + device.minor);
}

std::vector<char> compile(const char* nvrtc, const char* source) {
  std::string arch = "-arch=compute_" + architecture();
  const char* options[] = {arch.c_str(), "-dlto", "-rdc=true"};
  void* program;
  size_t size;
  call(nvrtc, "nvrtcCreateProgram", &program, source, "peer", 0, nullptr, nullptr);
  call(nvrtc, "nvrtcCompileProgram", program, 3, +options);
  call(nvrtc, "nvrtcGetLTOIRSize", program, &size);
  std::vector<char> code(size);
  call(nvrtc, "nvrtcGetLTOIR", program, code.data());
  call(nvrtc, "nvrtcDestroyProgram", &program);
  return code;
}

CUmodule module;
CUfunction iterate;

__device__ double block_sum(double value) {
  __shared__ double warps[kThreads / 32];
  for (int distance = 16; distance > 0; distance /= 2)
    value += __shfl_down_sync(~0u, value, distance);
  if (threadIdx.x % 32 == 0) warps[threadIdx.x / 32] = value;
  __syncthreads();
  if (threadIdx.x == 0) {
    for (int warp = 1; warp < kThreads / 32; ++warp) value += warps[warp];
  }
  return value;
}

__global__ void __launch_bounds__(kThreads)
    fused_step(const double2* __restrict__ c, const double2* __restrict__ g,
               double2* __restrict__ x, size_t pairs, double size, double low, double high,
               double* total) {
  double sum = 0;
  for (size_t i = size_t(blockIdx.x) * kThreads + threadIdx.x; i < pairs;
       i += size_t(gridDim.x) * kThreads) {
    double2 cost = c[i], gradient = g[i], point = x[i];
    point.x = fmin(fmax(point.x - size * (cost.x - gradient.x), low), high);
    point.y = fmin(fmax(point.y - size * (cost.y - gradient.y), low), high);
    x[i] = point;
    sum += point.x * point.x + point.y * point.y;
  }
  sum = block_sum(sum);
  if (threadIdx.x == 0) atomicAdd(total, sum);
}

}  // namespace

// Links and loads the kernel. The fragments are compiled beforehand, as a library would ship them.
extern "C" double lto_link(const char* nvrtc, const char* nvjitlink) {
  static const std::vector<char> fragments[] = {compile(nvrtc, kIterate), compile(nvrtc, kStep)};
  static const std::string arch = "-arch=sm_" + architecture();
  constexpr int kLtoIr = 3;
  if (module != nullptr) require(cuModuleUnload(module), "cuModuleUnload");

  auto start = std::chrono::steady_clock::now();
  const char* options[] = {arch.c_str(), "-lto", "-no-cache"};
  void* link;
  size_t size;
  call(nvjitlink, "nvJitLinkCreate", &link, 3, +options);
  for (const auto& code : fragments) {
    call(nvjitlink, "nvJitLinkAddData", link, kLtoIr, code.data(), code.size(), "fragment");
  }
  call(nvjitlink, "nvJitLinkComplete", link);
  call(nvjitlink, "nvJitLinkGetLinkedCubinSize", link, &size);
  std::vector<char> cubin(size);
  call(nvjitlink, "nvJitLinkGetLinkedCubin", link, cubin.data());
  call(nvjitlink, "nvJitLinkDestroy", &link);
  require(cuModuleLoadData(&module, cubin.data()), "cuModuleLoadData");
  require(cuModuleGetFunction(&iterate, module, "iterate"), "cuModuleGetFunction");
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start)
      .count();
}

// Runs what `lto_link` last loaded.
extern "C" double lto_iterate(float* values, size_t len, const float* factors) {
  float a = factors[0], b = factors[1];
  void* arguments[] = {&values, &len, &a, &b};
  return device_microseconds([&](cudaStream_t stream) {
    require(cuLaunchKernel(iterate, len / kThreads, 1, 1, kThreads, 1, 1, 0, stream, arguments,
                           nullptr),
            "cuLaunchKernel");
  });
}

// The sum goes in the element after the last of `x`. `settings` is the step and the two bounds.
extern "C" double nvcc_fused_step(const double2* c, const double2* g, double2* x, size_t len,
                                  const double* settings, size_t blocks) {
  double* total = reinterpret_cast<double*>(x) + len;
  return device_microseconds([&](cudaStream_t stream) {
    check(cudaMemsetAsync(total, 0, sizeof(double), stream));
    fused_step<<<blocks, kThreads, 0, stream>>>(c, g, x, len / 2, settings[0], settings[1],
                                                settings[2], total);
  });
}
