// Comes before every C++ source. NVRTC has no standard headers of its own.
#pragma once

using int8_t = signed char;
using int16_t = short;
using int32_t = int;
using int64_t = long;
using uint8_t = unsigned char;
using uint16_t = unsigned short;
using uint32_t = unsigned int;
using uint64_t = unsigned long;

#define INFINITY __builtin_bit_cast(float, 0x7f800000u)
#define NAN __builtin_bit_cast(float, 0x7fc00000u)

namespace cuprim {

// Rust's `Global<T>`, or with a const element `&[T]`.
template <class T>
struct span {
  T* data;
  size_t len;
  __device__ T& operator[](size_t index) const { return data[index]; }
};

// Rust's `Shared<T>`.
template <class T>
struct shared_span {
  size_t address;
  size_t len;
  __device__ T& operator[](size_t index) const {
    return static_cast<T*>(__cvta_shared_to_generic(address))[index];
  }
};

// Lets the host read a function's signature from the PTX. The numbers are those of
// `Type::from_cpp`.
namespace detail {

struct type {
  uint32_t access, kind, size, align;
};

template <class T>
constexpr uint32_t kind = 0;
template <class T>
constexpr uint32_t kind<const T> = kind<T>;
template <>
constexpr uint32_t kind<bool> = 1;
template <>
constexpr uint32_t kind<char> = 2;
template <>
constexpr uint32_t kind<int8_t> = 2;
template <>
constexpr uint32_t kind<int16_t> = 2;
template <>
constexpr uint32_t kind<int32_t> = 2;
template <>
constexpr uint32_t kind<int64_t> = 2;
template <>
constexpr uint32_t kind<long long> = 2;
template <>
constexpr uint32_t kind<uint8_t> = 3;
template <>
constexpr uint32_t kind<uint16_t> = 3;
template <>
constexpr uint32_t kind<uint32_t> = 3;
template <>
constexpr uint32_t kind<uint64_t> = 3;
template <>
constexpr uint32_t kind<unsigned long long> = 3;
template <>
constexpr uint32_t kind<float> = 4;
template <>
constexpr uint32_t kind<double> = 4;

template <uint32_t access, class T>
constexpr type element{access, kind<T>, sizeof(T), alignof(T)};
template <uint32_t access>
constexpr type element<access, void>{access, 0, 0, 1};

template <class T>
constexpr type passed = element<0, T>;
template <class T>
constexpr type passed<span<const T>> = element<1, T>;
template <class T>
constexpr type passed<span<T>> = element<2, T>;
template <class T>
constexpr type passed<shared_span<T>> = element<3, T>;
template <class T>
constexpr type passed<const T*> = element<4, T>;
template <class T>
constexpr type passed<const T&> = element<4, T>;
template <class T>
constexpr type passed<T*> = element<5, T>;
template <class T>
constexpr type passed<T&> = element<5, T>;

template <int index, class First, class... Rest>
struct nth : nth<index - 1, Rest...> {};
template <class First, class... Rest>
struct nth<0, First, Rest...> {
  using type = First;
};

// The result comes first.
template <class Function>
struct signature;
template <class Result, class... Params>
struct signature<Result(Params...)> {
  template <int index>
  using part = typename nth<index, Result, Params...>::type;
  type types[1 + sizeof...(Params)] = {passed<Result>, passed<Params>...};
};
template <class Result, class... Params>
struct signature<Result(Params...) noexcept> : signature<Result(Params...)> {};

}  // namespace detail
}  // namespace cuprim
