// Stands before NVIDIA's compilers, and on a GPU before its driver. Libraries find both with dlsym
// and cuGetProcAddress, so those hand out a function of ours that tells the agent and calls on.
#include <array>
#include <cstdlib>

#include "agent.hpp"

namespace profiler {
namespace {

using host::Effect;

// Every argument of these functions is an integer or a pointer, and none has more than these.
using Word = intptr_t;
#define PARAMETERS \
  Word a, Word b, Word c, Word d, Word e, Word f, Word g, Word h, Word i, Word j, Word k, Word l
#define ARGUMENTS a, b, c, d, e, f, g, h, i, j, k, l
using Function = int (*)(PARAMETERS);

enum class Role {
  none,
  compiler,
  lookup,
  launch,
  record,
  wait,
  free,
  copy,
  download,
  blocking_copy
};

struct Interposed {
  Function usual;
  Role role;
  host::Site site;
};

std::array<Interposed, 256> interposed;

bool starts_with(std::string_view name, std::string_view start) { return name.find(start) == 0; }
bool holds(std::string_view name, std::string_view part) { return name.find(part) != name.npos; }

Role role_of(std::string_view name) {
  if (name == "nvrtcCompileProgram" || name == "nvvmCompileProgram" ||
      holds(name, "nvJitLinkComplete")) {
    return Role::compiler;
  }
  // The host driver tells of its own calls.
  if (!starts_with(name, "cu") || !std::getenv("CUDA_OVERHEAD_PROFILE_GPU")) return Role::none;
  if (starts_with(name, "cuGetProcAddress")) return Role::lookup;
  if (starts_with(name, "cuLaunchKernel") || starts_with(name, "cuLaunchCooperativeKernel") ||
      starts_with(name, "cuGraphLaunch")) {
    return Role::launch;
  }
  if (starts_with(name, "cuEventRecord")) return Role::record;
  if (starts_with(name, "cuStreamSynchronize") || starts_with(name, "cuCtxSynchronize") ||
      starts_with(name, "cuEventSynchronize")) {
    return Role::wait;
  }
  if (starts_with(name, "cuMemFree") && !holds(name, "Async")) return Role::free;
  if (!starts_with(name, "cuMemcpy")) return Role::none;
  if (holds(name, "Async")) return holds(name, "toH") ? Role::download : Role::copy;
  return holds(name, "DtoD") || holds(name, "Peer") ? Role::copy : Role::blocking_copy;
}

void* interpose(const char* name, void* usual);

int call(const Interposed& one, PARAMETERS) {
  if (one.role == Role::lookup) {
    const int status = one.usual(ARGUMENTS);
    auto* found = reinterpret_cast<void**>(b);
    if (status == 0 && a && found) *found = interpose(reinterpret_cast<const char*>(a), *found);
    return status;
  }
  if (one.role == Role::compiler) {
    on_compiler(one.site.symbol, true);
    const int status = one.usual(ARGUMENTS);
    on_compiler(one.site.symbol, false);
    return status;
  }
  on_call(one.site);
  const bool copies = one.role >= Role::copy;
  if (copies) on_effect(Effect::copy);
  if (one.role == Role::launch) on_effect(Effect::launch);
  if (one.role == Role::record) on_effect(Effect::event_record);
  if (one.role == Role::wait) on_effect(Effect::wait);
  if (one.role == Role::free) on_effect(Effect::wait_in_free);
  if (one.role == Role::blocking_copy) on_effect(Effect::wait_in_copy);
  // A download waits if its memory is pageable, and else takes next to no time.
  const bool waits = one.role >= Role::wait && one.role != Role::copy;
  if (waits) on_device(true, State::waiting);
  const int status = one.usual(ARGUMENTS);
  if (waits) on_device(false, State::waiting);
  return status;
}

template <size_t... Numbers>
constexpr std::array<Function, sizeof...(Numbers)> stand_ins(std::index_sequence<Numbers...>) {
  return {[](PARAMETERS) { return call(interposed[Numbers], ARGUMENTS); }...};
}

void* interpose(const char* name, void* usual) {
  static constexpr auto kStandIns = stand_ins(std::make_index_sequence<interposed.size()>());
  static std::mutex lock;
  const Role role = usual ? role_of(name) : Role::none;
  if (role == Role::none) return usual;
  const std::lock_guard<std::mutex> guard(lock);
  for (size_t number = 0; number < interposed.size(); ++number) {
    Interposed& one = interposed[number];
    if (!one.usual) {
      const std::string_view whole = name;
      const std::string plain(whole.substr(0, whole.find('_', 2)));
      const std::string probe = char(kCompile) + plain;
      one = {
          reinterpret_cast<Function>(usual), role, {strdup(plain.c_str()), strdup(probe.c_str())}};
    }
    void* stand_in = reinterpret_cast<void*>(kStandIns[number]);
    if (reinterpret_cast<void*>(one.usual) == usual || stand_in == usual) return stand_in;
  }
  return usual;
}

using Lookup = void* (*)(void*, const char*);

__attribute__((noinline)) Lookup usual_dlsym() {
  static std::atomic<void*> found{nullptr};
  for (const char* version : {"GLIBC_2.34", "GLIBC_2.17", "GLIBC_2.2.5"}) {
    if (!found) found = dlvsym(RTLD_NEXT, "dlsym", version);
  }
  return reinterpret_cast<Lookup>(found.load());
}

__attribute__((noinline)) void* interposed_symbol(void* library, const char* name) {
  if (library == RTLD_NEXT || role_of(name) == Role::none) return nullptr;
  return interpose(name, usual_dlsym()(library, name));
}

}  // namespace
}  // namespace profiler

// The C library's dlsym looks at who called it, so the last call must be a jump.
EXPORT __attribute__((optimize("O2", "optimize-sibling-calls"))) void* dlsym(
    void* library, const char* name) noexcept {
  if (void* stand_in = profiler::interposed_symbol(library, name)) return stand_in;
  return profiler::usual_dlsym()(library, name);
}
