// The timed builds' streams, events, kernels and graphs.
#pragma once

#include "context.hpp"

#undef cuEventElapsedTime  // cuda.h renames it, and the CUDA 12 bindings call the first version

namespace host::api {

inline PER_THREAD CUstreamCaptureMode capture_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

template <class Handle>
CUresult give_new(Handle* handle) {
  return give(handle, make<Handle>());
}

template <class Part, class Whole>
CUresult give_part(Part* part, Whole whole) {
  return give(part, reinterpret_cast<Part>(reinterpret_cast<uint64_t>(whole) + 256));
}

inline CUresult give_map(void* map) {
  std::memset(map, 0, sizeof(CUtensorMap));  // some releases of cuda.bindings misalign it
  return CUDA_SUCCESS;
}

inline CUresult cuStreamCreate(CUstream* stream, unsigned int) { return give_new(stream); }

inline CUresult cuStreamCreateWithPriority(CUstream* stream, unsigned int, int) {
  return give_new(stream);
}

inline CUresult cuStreamGetPriority(CUstream, int* priority) { return give(priority, 0); }

inline CUresult cuStreamGetFlags(CUstream, unsigned int* flags) {
  return give(flags, CU_STREAM_NON_BLOCKING);
}

inline CUresult cuStreamGetCtx(CUstream, CUcontext* context) {
  return give(context, kPrimaryContext);
}

inline CUresult cuStreamEndCapture(CUstream, CUgraph* graph) { return give_new(graph); }

inline CUresult cuStreamIsCapturing(CUstream, CUstreamCaptureStatus* status) {
  return give(status, CU_STREAM_CAPTURE_STATUS_NONE);
}

inline CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode* mode) {
  std::swap(*mode, capture_mode);
  return CUDA_SUCCESS;
}

inline CUresult cuEventCreate(CUevent* event, unsigned int) { return give_new(event); }

inline CUresult cuEventElapsedTime(float* time, CUevent, CUevent) { return give(time, 0); }

inline CUresult cuEventElapsedTime_v2(float* time, CUevent, CUevent) { return give(time, 0); }

inline CUresult cuModuleLoadData(CUmodule* module, const void*) { return give_new(module); }

inline CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char*) {
  return give_part(function, module);
}

inline CUresult cuLibraryLoadData(CUlibrary* library, const void*, CUjit_option*, void**,
                                  unsigned int, CUlibraryOption*, void**, unsigned int) {
  return give_new(library);
}

inline CUresult cuLibraryGetKernel(CUkernel* kernel, CUlibrary library, const char*) {
  return give_part(kernel, library);
}

inline CUresult cuKernelGetFunction(CUfunction* function, CUkernel kernel) {
  return give_part(function, kernel);
}

inline CUresult cuFuncGetAttribute(int* value, CUfunction_attribute attribute, CUfunction) {
  return give(value, attribute == CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK ? 1024 : 0);
}

inline CUresult cuKernelGetAttribute(int* value, CUfunction_attribute attribute, CUkernel,
                                     CUdevice) {
  return api::cuFuncGetAttribute(value, attribute, nullptr);
}

inline CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, CUfunction, int size,
                                                            size_t) {
  return give(blocks, 2048 / std::max(size, 64));
}

inline CUresult cuOccupancyMaxPotentialBlockSize(int* grid_size, int* block_size, CUfunction,
                                                 CUoccupancyB2DSize, size_t, int limit) {
  *block_size = limit > 0 ? std::min(limit, 1024) : 1024;
  return give(grid_size, 2 * kMultiprocessors);
}

inline CUresult cuOccupancyAvailableDynamicSMemPerBlock(size_t* bytes, CUfunction, int, int) {
  return give(bytes, kSharedByDefault);
}

inline CUresult cuGraphCreate(CUgraph* graph, unsigned int) { return give_new(graph); }

inline CUresult cuGraphAddKernelNode_v2(CUgraphNode* node, CUgraph, const CUgraphNode*, size_t,
                                        const CUDA_KERNEL_NODE_PARAMS*) {
  return give_new(node);
}

inline CUresult cuGraphInstantiateWithFlags(CUgraphExec* executable, CUgraph, unsigned long long) {
  return give_new(executable);
}

inline CUresult cuGraphExecUpdate_v2(CUgraphExec, CUgraph, CUgraphExecUpdateResultInfo* result) {
  *result = {CU_GRAPH_EXEC_UPDATE_SUCCESS, nullptr, nullptr};
  return CUDA_SUCCESS;
}

inline CUresult cuTensorMapEncodeTiled(CUtensorMap* map, CUtensorMapDataType, cuuint32_t, void*,
                                       const cuuint64_t*, const cuuint64_t*, const cuuint32_t*,
                                       const cuuint32_t*, CUtensorMapInterleave, CUtensorMapSwizzle,
                                       CUtensorMapL2promotion, CUtensorMapFloatOOBfill) {
  return give_map(map);
}

inline CUresult cuTensorMapEncodeIm2col(CUtensorMap* map, CUtensorMapDataType, cuuint32_t, void*,
                                        const cuuint64_t*, const cuuint64_t*, const int*,
                                        const int*, cuuint32_t, cuuint32_t, const cuuint32_t*,
                                        CUtensorMapInterleave, CUtensorMapSwizzle,
                                        CUtensorMapL2promotion, CUtensorMapFloatOOBfill) {
  return give_map(map);
}

inline CUresult cuTensorMapEncodeIm2colWide(CUtensorMap* map, CUtensorMapDataType, cuuint32_t,
                                            void*, const cuuint64_t*, const cuuint64_t*, int, int,
                                            cuuint32_t, cuuint32_t, const cuuint32_t*,
                                            CUtensorMapInterleave, CUtensorMapIm2ColWideMode,
                                            CUtensorMapSwizzle, CUtensorMapL2promotion,
                                            CUtensorMapFloatOOBfill) {
  return give_map(map);
}

}  // namespace host::api
