// The peers of the core benchmarks. Each exported function runs once and returns microseconds.
//
// Those named cuopt use that library's methods: an element a thread for copies, a compare-and-swap
// lock that sleeps 100 ns, and a hash map under a reader-writer lock for shared-memory limits.
#include <cuda.h>

#include <chrono>
#include <cstdint>
#include <cub/block/block_reduce.cuh>
#include <cuda/semaphore>
#include <latch>
#include <mutex>
#include <shared_mutex>
#include <thread>
#include <unordered_map>
#include <vector>

#include "timing.cuh"

namespace {

template <typename T>
__device__ void strided_copy(T* to, const T* from, size_t count) {
  for (unsigned i = threadIdx.x; i < count; i += blockDim.x) to[i] = from[i];
}

__global__ void copy_tile(const float* input, float* output, size_t len) {
  extern __shared__ float tile[];
  strided_copy(tile, input + blockIdx.x * len, len);
  __syncthreads();
  strided_copy(output + blockIdx.x * len, tile, len);
}

constexpr unsigned arrays = 12, array_room = 104;

__global__ void copy_short(const double* input, double* output) {
  extern __shared__ double staged[];
  const size_t base = size_t{blockIdx.x} * arrays * array_room;
  auto start = [](unsigned array) { return array * array_room + 1 + 2 * (array % 2); };
  auto len = [](unsigned array) { return 5 + (7 * blockIdx.x + 13 * array) % 96; };
#pragma unroll
  for (unsigned a = 0; a < arrays; a++)
    strided_copy(staged + start(a), input + base + start(a), len(a));
  __syncthreads();
#pragma unroll
  for (unsigned a = 0; a < arrays; a++)
    strided_copy(output + base + start(a), staged + start(a), len(a));
}

struct SleepingLock {
  int held = 0;

  __device__ void acquire() {
    while (atomicCAS(&held, 0, 1) != 0) __nanosleep(100);
    __threadfence();
  }

  __device__ bool try_acquire() {
    const bool won = atomicCAS(&held, 0, 1) == 0;
    __threadfence();
    return won;
  }

  __device__ void release() {
    __threadfence();
    atomicExch(&held, 0);
  }
};

struct Semaphore : cuda::binary_semaphore<cuda::thread_scope_device> {
  __device__ Semaphore() : counting_semaphore(1) {}
};

__device__ uint32_t hash(uint32_t id) {
  uint32_t mixed = ((id ^ (id >> 16)) + 1) * 0x7feb352du;
  mixed = (mixed ^ (mixed >> 15)) * 0x846ca68bu;
  return mixed ^ (mixed >> 16);
}

// The layout of the Rust side's Mutex<[u32; 2]>.
template <typename Lock>
struct alignas(16) Guarded {
  Lock lock;
  alignas(8) uint32_t count = 0;
  uint32_t least = UINT32_MAX;
};

template <typename Lock>
__global__ void construct(Guarded<Lock>* cells) {
  static_assert(sizeof(Guarded<Lock>) == 16);
  new (cells + blockIdx.x) Guarded<Lock>;
}

template <typename Lock>
__global__ void contend(Guarded<Lock>* cells, uint32_t count, bool every_thread) {
  if (!every_thread && threadIdx.x != 0) return;
  const uint32_t value = hash(blockIdx.x * blockDim.x + threadIdx.x);
  Guarded<Lock>& cell = cells[value & (count - 1)];
  cell.lock.acquire();
  cell.count++;
  cell.least = min(cell.least, value);
  cell.lock.release();
}

template <typename Lock>
double time_contention(void* memory, size_t count, size_t blocks, bool every_thread) {
  auto* cells = static_cast<Guarded<Lock>*>(memory);
  device_microseconds([&](cudaStream_t stream) { construct<<<count, 1, 0, stream>>>(cells); });
  return device_microseconds([&](cudaStream_t stream) {
    contend<<<blocks, 256, 0, stream>>>(cells, count, every_thread);
  });
}

struct Cell {
  double cost;
  uint64_t payload[2];
};

// Far from the cell, so that spinning on it does not hold up the comparison.
__device__ SleepingLock cell_lock;

__global__ void offer(const double* costs, Cell* cell) {
  const uint64_t id = blockIdx.x * blockDim.x + threadIdx.x;
  const double cost = costs[id];
  const volatile double& best = cell->cost;
  // Comparing only once would queue the whole first wave of threads, which takes over ten seconds.
  while (true) {
    if (cost >= best) return;
    if (cell_lock.try_acquire()) break;
    __nanosleep(100);
  }
  if (cost < best) {
    cell->cost = cost;
    cell->payload[0] = id;
    cell->payload[1] = ~id;
  }
  cell_lock.release();
}

__device__ float distance(float2 a, float2 b) {
  const float dx = a.x - b.x, dy = a.y - b.y;
  float root;
  asm("sqrt.approx.ftz.f32 %0, %1;" : "=f"(root) : "f"(fmaf(dx, dx, dy * dy)));
  return root;
}

__global__ __launch_bounds__(256) void two_opt(const float2* paths, int len, float* gains) {
  extern __shared__ float2 path[];
  strided_copy(path, paths + size_t{blockIdx.x} * len, len);
  __syncthreads();
  float best = 0;
  for (int i = threadIdx.x; i < len - 1; i += 256) {
    const float2 a = path[i], b = path[i + 1];
    const float ab = distance(a, b);
    float2 c = path[0];
    for (int j = 0; j < len - 1; j++) {
      const float2 d = path[j + 1];
      const float change = distance(a, c) + distance(b, d) - ab - distance(c, d);
      if (i != j) best = fminf(best, change);
      c = d;
    }
  }
  best = cub::BlockReduce<float, 256>().Reduce(best, cuda::minimum<>{});
  if (threadIdx.x == 0) gains[blockIdx.x] = best;
}

__global__ void empty() {}

bool raise_shared_limit(const void* kernel, size_t bytes) {
  static std::shared_mutex guard;
  static std::unordered_map<const void*, size_t> limits;
  bytes = (bytes + 1023) / 1024 * 1024;
  {
    std::shared_lock reading(guard);
    const auto known = limits.find(kernel);
    if (known != limits.end() && known->second >= bytes) return true;
  }
  std::unique_lock writing(guard);
  if (limits[kernel] >= bytes) return true;
  if (cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes) !=
      cudaSuccess)
    return false;
  limits[kernel] = bytes;
  return true;
}

// The host's microseconds for each of `calls` calls.
template <typename Call>
double host_microseconds(size_t calls, Call call) {
  const auto start = std::chrono::steady_clock::now();
  for (size_t i = 0; i < calls; i++) check(call() ? cudaSuccess : cudaErrorUnknown);
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start)
             .count() /
         calls;
}

}  // namespace

extern "C" {

double memcpy_bytes(void* to, const void* from, size_t bytes) {
  return device_microseconds([&](cudaStream_t stream) {
    check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToDevice, stream));
  });
}

double cuopt_copy_tile(float* output, const float* input, size_t tiles, size_t len) {
  check(cudaFuncSetAttribute(copy_tile, cudaFuncAttributeMaxDynamicSharedMemorySize,
                             len * sizeof(float)));
  return device_microseconds([&](cudaStream_t stream) {
    copy_tile<<<tiles, 128, len * sizeof(float), stream>>>(input, output, len);
  });
}

double cuopt_copy_short(double* output, const double* input, size_t blocks) {
  constexpr size_t bytes = arrays * array_room * sizeof(double);
  return device_microseconds(
      [&](cudaStream_t stream) { copy_short<<<blocks, 128, bytes, stream>>>(input, output); });
}

double cuopt_contend(void* cells, size_t count, size_t blocks, size_t every_thread) {
  return time_contention<SleepingLock>(cells, count, blocks, every_thread);
}

double libcudacxx_contend(void* cells, size_t count, size_t blocks, size_t every_thread) {
  return time_contention<Semaphore>(cells, count, blocks, every_thread);
}

double cuopt_offer(const double* costs, void* memory, size_t blocks) {
  Cell* cell = static_cast<Cell*>(memory);
  return device_microseconds(
      [&](cudaStream_t stream) { offer<<<blocks, 256, 0, stream>>>(costs, cell); });
}

double nvcc_two_opt(const float2* paths, size_t len, float* gains, size_t blocks) {
  return device_microseconds([&](cudaStream_t stream) {
    two_opt<<<blocks, 256, len * sizeof(float2), stream>>>(paths, len, gains);
  });
}

double driver_launch(size_t calls) {
  cudaFunction_t function;
  check(cudaGetFuncBySymbol(&function, reinterpret_cast<const void*>(empty)));
  cudaStream_t stream = peer_stream();
  const double each = host_microseconds(calls, [&] {
    return cuLaunchKernel(function, 1, 1, 1, 32, 1, 1, 0, stream, nullptr, nullptr) == CUDA_SUCCESS;
  });
  check(cudaStreamSynchronize(stream));
  return each;
}

double cuopt_shared_limit(size_t calls, size_t threads, size_t bytes) {
  const volatile size_t request = bytes;
  auto ask = [&] { return raise_shared_limit(reinterpret_cast<const void*>(empty), request); };
  std::vector<double> times(threads);
  std::latch ready(threads);
  {
    std::vector<std::jthread> askers;
    for (double& time : times) {
      askers.emplace_back([&] {
        ready.arrive_and_wait();
        time = host_microseconds(calls, ask);
      });
    }
  }
  double sum = 0;
  for (double time : times) sum += time;
  return sum / threads;
}

}  // extern "C"
