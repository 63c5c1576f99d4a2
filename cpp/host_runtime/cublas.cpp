// A stand-in for the cuBLAS calls that PyTorch makes, by their documented signatures. It takes the
// place of those functions alone, and NVIDIA's library keeps the rest, such as Lt's descriptors.
// A routine launches one kernel, which like any other does not run. Its dimensions are not checked.
#include <cstring>
#include <new>

#include "serve.hpp"

namespace {

using runtime::Site;

enum Status {
  kSuccess = 0,
  kNotInitialized = 1,
  kInvalidValue = 7,
  kFailed = 13,
  kNotSupported = 15
};

struct Handle {
  char zeros[4096];  // so that NVIDIA's functions take it for one that is not initialized
  CUstream stream;
  int pointer_mode, math_mode, atomics_mode, multiprocessors;
};

struct Heuristic {
  uint64_t algorithm[8];
  size_t workspace;
  int status;
  float waves;
  int reserved[4];
};

Status launch(CUstream stream) {
  static const CUkernel kernel = [] {
    constexpr char kPtx[] = ".version 8.0 .target sm_75 .entry cublas() { ret; }";
    CUlibrary library = nullptr;
    CUkernel found = nullptr;
    cuLibraryLoadData(&library, kPtx, nullptr, nullptr, 0, nullptr, nullptr, 0);
    cuLibraryGetKernel(&found, library, "cublas");
    return found;
  }();
  return cuLaunchKernel(reinterpret_cast<CUfunction>(kernel), 1, 1, 1, 1, 1, 1, 0, stream, nullptr,
                        nullptr)
             ? kFailed
             : kSuccess;
}

// With the host's pointer mode, the result is written at once. Like any kernel's here, it is zero.
Status reduce(const Handle* handle, void* result, size_t size) {
  if (!result) return kInvalidValue;
  if (handle->pointer_mode == 0) std::memset(result, 0, size);
  return launch(handle->stream);
}

template <class T>
Status give(T* output, T value) {
  if (!output) return kInvalidValue;
  *output = value;
  return kSuccess;
}

Status destroy(Handle* handle) {
  delete handle;
  return kSuccess;
}

Status not_supported(const Site& site) {
  runtime::refuse(site);
  return kNotSupported;
}

// By the numbers of cudaDataType.
size_t size_of(int type) {
  return type == 2 || type == 14 ? 2 : type == 1 || type == 4 ? 8 : type == 5 ? 16 : 4;
}

// The statuses are cuBLAS's own, so the runtime's last error stays as it is.
template <class Body>
int serve(const Site& site, Body body) {
  const int refusal = hostDriverEnterRuntime(&site, host::Needs::context);
  const int status = !refusal                                ? body()
                     : refusal == CUDA_ERROR_ILLEGAL_ADDRESS ? kFailed
                                                             : kNotInitialized;
  hostDriverLeaveRuntime(&site, 0);
  return status;
}

}  // namespace

#define FUNCTION(name, suffix, parameters, status)                                    \
  EXPORT int name##suffix parameters {                                                \
    static constexpr Site site{#name, #name #suffix};                                 \
    return serve(site, [&]() -> int { return handle ? (status) : kNotInitialized; }); \
  }
#define SETTING(name, suffix, type, field)                                                      \
  FUNCTION(cublasSet##name, suffix, (Handle * handle, type value), give(&handle->field, value)) \
  FUNCTION(cublasGet##name, suffix, (Handle * handle, type * value), give(value, handle->field))
#define ROUTINE(name, suffix) \
  FUNCTION(cublas##name, suffix, (Handle * handle, ...), launch(handle->stream))
#define REFUSED(name, suffix) \
  FUNCTION(cublas##name, suffix, (Handle * handle, ...), not_supported(site))
#define EACH_TYPE(kind, name, suffix) \
  kind(S##name, suffix) kind(D##name, suffix) kind(C##name, suffix) kind(Z##name, suffix)
#define DOT(name, size)                                                                     \
  FUNCTION(cublas##name, _v2, (Handle * handle, int, void*, int, void*, int, void* result), \
           reduce(handle, result, size))

// clang-format off
FUNCTION(cublasCreate, _v2, (Handle** handle), give(handle, new Handle{}))
FUNCTION(cublasLtCreate, , (Handle** handle), give(handle, new Handle{}))
FUNCTION(cublasDestroy, _v2, (Handle* handle), destroy(handle))
FUNCTION(cublasLtDestroy, , (Handle* handle), destroy(handle))
FUNCTION(cublasSetWorkspace, _v2, (Handle* handle, void*, size_t), kSuccess)
SETTING(Stream, _v2, CUstream, stream)
SETTING(PointerMode, _v2, int, pointer_mode)
SETTING(MathMode, , int, math_mode)
SETTING(AtomicsMode, , int, atomics_mode)
SETTING(SmCountTarget, , int, multiprocessors)

EACH_TYPE(ROUTINE, gemm, _v2) EACH_TYPE(ROUTINE, gemmBatched, ) EACH_TYPE(ROUTINE, gemmStridedBatched, )
EACH_TYPE(ROUTINE, gemv, _v2) EACH_TYPE(ROUTINE, trsm, _v2) EACH_TYPE(ROUTINE, trsmBatched, )
EACH_TYPE(ROUTINE, getrfBatched, )
ROUTINE(GemmEx, ) ROUTINE(SgemmEx, ) ROUTINE(GemmBatchedEx, ) ROUTINE(GemmStridedBatchedEx, )
ROUTINE(Hgemm, ) ROUTINE(HgemmStridedBatched, )
EACH_TYPE(REFUSED, getrsBatched, ) EACH_TYPE(REFUSED, geqrfBatched, ) EACH_TYPE(REFUSED, gelsBatched, )
DOT(Sdot, 4) DOT(Ddot, 8) DOT(Cdotu, 8) DOT(Cdotc, 8) DOT(Zdotu, 16) DOT(Zdotc, 16)
FUNCTION(cublasDotEx, , (Handle* handle, int, void*, int, int, void*, int, int, void* result, int type, int),
         reduce(handle, result, size_of(type)))

FUNCTION(cublasLtMatmulAlgoGetHeuristic, ,
         (Handle* handle, void*, void*, void*, void*, void*, void*, int room, Heuristic* results, int* count),
         room < 1 || give(results, {{}, 0, kSuccess, 1, {}}) ? kInvalidValue : give(count, 1))
FUNCTION(cublasLtMatmul, ,
         (Handle* handle, void*, void*, void*, void*, void*, void*, void*, void*, void*, void*, void*,
          void*, void*, size_t, CUstream stream),
         launch(stream))
    // clang-format on
