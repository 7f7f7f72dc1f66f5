// What every peer shares: one stream, error checks, and timing as the Rust side does it.
#pragma once

#include <cuda_runtime.h>

#include <cstdio>
#include <cstdlib>

inline void check(cudaError_t status) {
  if (status != cudaSuccess) {
    std::fprintf(stderr, "a peer failed: %s\n", cudaGetErrorString(status));
    std::exit(1);
  }
}

inline cudaStream_t peer_stream() {
  static cudaStream_t stream = [] {
    cudaStream_t created;
    check(cudaStreamCreateWithFlags(&created, cudaStreamNonBlocking));
    return created;
  }();
  return stream;
}

// The microseconds between events on either side of the work that `enqueue` puts on the stream.
template <typename Enqueue>
double device_microseconds(Enqueue enqueue) {
  cudaStream_t stream = peer_stream();
  cudaEvent_t start, end;
  check(cudaEventCreate(&start));
  check(cudaEventCreate(&end));
  check(cudaEventRecord(start, stream));
  enqueue(stream);
  check(cudaEventRecord(end, stream));
  check(cudaEventSynchronize(end));
  check(cudaGetLastError());
  float milliseconds;
  check(cudaEventElapsedTime(&milliseconds, start, end));
  check(cudaEventDestroy(start));
  check(cudaEventDestroy(end));
  return 1e3 * milliseconds;
}
