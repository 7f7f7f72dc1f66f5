// Top-k by cuOpt's method: one thread a row, inserting into a sorted local array. The exported
// function runs once and returns microseconds.
#include "timing.cuh"

namespace {

constexpr int kept = 8;

// Puts `item` among the `len` ascending values. A full list drops its greatest, or refuses `item`.
__device__ void insert_sorted(float* list, int& len, float item) {
  if (len == kept && !(item < list[kept - 1])) return;
  int place = len < kept ? len++ : kept - 1;
  for (; place > 0 && item < list[place - 1]; place--) list[place] = list[place - 1];
  list[place] = item;
}

__global__ void least_of_rows(const float* input, size_t rows, int row_len, float* least) {
  const size_t row = size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  float list[kept];
  int len = 0;
  for (int i = 0; i < row_len; i++) insert_sorted(list, len, input[row * row_len + i]);
  for (int i = 0; i < len; i++) least[row * kept + i] = list[i];
}

}  // namespace

extern "C" double cuopt_top_8(float* least, const float* input, size_t rows, size_t row_len) {
  // Small blocks, so that a few thousand rows still reach every multiprocessor.
  constexpr size_t threads = 128;
  return device_microseconds([&](cudaStream_t stream) {
    least_of_rows<<<(rows + threads - 1) / threads, threads, 0, stream>>>(input, rows, row_len,
                                                                          least);
  });
}
