// RAFT's top-k. Each exported function runs once and returns microseconds, or NaN if RAFT threw.
#include <cmath>
#include <cstdint>
#include <exception>
#include <optional>
#include <raft/matrix/select_k.cuh>
#include <rmm/mr/cuda_memory_resource.hpp>
#include <rmm/mr/per_device_resource.hpp>
#include <rmm/mr/pool_memory_resource.hpp>

#include "timing.cuh"

namespace {

constexpr size_t initial_pool_bytes = size_t{1} << 30;

// Never destroyed, since CUDA may shut down before static destructors run.
const raft::resources& pooled_resources() {
  static const raft::resources* resources = [] {
    auto* pool =
        new rmm::mr::pool_memory_resource(rmm::mr::cuda_memory_resource{}, initial_pool_bytes);
    rmm::mr::set_current_device_resource(*pool);
    auto* created = new raft::resources;
    raft::resource::set_cuda_stream(*created, peer_stream());
    return created;
  }();
  return *resources;
}

template <typename T>
double top_k(T* least, uint32_t* indices, const T* input, int64_t rows, int64_t row_len,
             int64_t k) try {
  const raft::resources& resources = pooled_resources();
  return device_microseconds([&](cudaStream_t) {
    raft::matrix::select_k<T, uint32_t>(
        resources, raft::make_device_matrix_view<const T, int64_t>(input, rows, row_len),
        std::nullopt, raft::make_device_matrix_view<T, int64_t>(least, rows, k),
        raft::make_device_matrix_view<uint32_t, int64_t>(indices, rows, k),
        /*select_min=*/true, /*sorted=*/true);
  });
} catch (const std::exception& error) {
  std::fprintf(stderr, "RAFT failed: %s\n", error.what());
  return NAN;
}

}  // namespace

extern "C" {

double raft_top_k_f32(float* least, uint32_t* indices, const float* input, size_t rows,
                      size_t row_len, size_t k) {
  return top_k(least, indices, input, rows, row_len, k);
}

double raft_top_k_f64(double* least, uint32_t* indices, const double* input, size_t rows,
                      size_t row_len, size_t k) {
  return top_k(least, indices, input, rows, row_len, k);
}

}  // extern "C"
