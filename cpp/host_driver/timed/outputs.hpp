// What the census build writes to the outputs of a function that has no body.
#pragma once

#include <cstring>

#include "handles.hpp"
#include "opaque.hpp"

namespace host {

// Zero is not a member of every enum, so the generated code names the first member of each.
template <class Enum>
inline const Enum kFirstMember{};

alignas(64) inline char zeros[4096];

// Counts are 0, so that a caller reads no array. An untyped buffer keeps its contents.
template <class T>
void write_output(T* output) {
  if constexpr (!std::is_void_v<T> && !std::is_function_v<T> && !kOpaque<T>) {
    if (!output) return;
    if constexpr (std::is_enum_v<T>) {
      *output = kFirstMember<T>;
    } else if constexpr (!std::is_pointer_v<T>) {
      std::memset(static_cast<void*>(output), 0, sizeof(T));
    } else if constexpr (kOpaque<std::remove_pointer_t<T>>) {
      *output = make<T>();
    } else {
      *output = reinterpret_cast<T>(zeros);
    }
  }
}

}  // namespace host
