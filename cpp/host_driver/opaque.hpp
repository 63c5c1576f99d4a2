// A pointer to a type that cuda.h never defines is a handle, and its value is the argument.
#pragma once

#include <type_traits>

namespace host {

template <class T, class = void>
inline constexpr bool kOpaque = std::is_class_v<T>;
template <class T>
inline constexpr bool kOpaque<T, std::enable_if_t<std::is_class_v<T> && (sizeof(T) > 0)>> = false;

}  // namespace host
