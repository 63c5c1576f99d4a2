// What a cubin, PTX or a fatbin declares. None of its code runs.
#pragma once

#include <string_view>

#include "objects.hpp"

namespace host {

struct Signature {
  struct Parameter {
    size_t offset, size;
  };
  std::vector<Parameter> parameters;
  int registers = 32;  // only a cubin says
  int shared = 0, local = 0, most_threads = 1024, architecture = 0;
  bool needs_all_threads = false;
  std::array<int, 3> cluster{};

  size_t size() const {
    return parameters.empty() ? 0 : parameters.back().offset + parameters.back().size;
  }
};

struct Variable {
  size_t size;
  std::string initial;
  bool managed;
};

struct Image {
  std::map<std::string, Signature> kernels;
  std::map<std::string, Variable> variables;
};

template <class T>
T read_at(const char* data, size_t offset) {
  T value;
  std::memcpy(&value, data + offset, sizeof value);
  return value;
}

inline int device_architecture() { return settings.major * 10 + settings.minor; }

inline bool runs_here(int architecture) {
  return architecture / 10 == settings.major && architecture % 10 <= settings.minor;
}

// Each adds to the image, and returns the size of what it read.
size_t read_image(const char* data, Image& image);
void require_whole(const std::string& data);  // for an image whose size is known
size_t read_cubin(const char* data, Image& image);
size_t read_ptx(std::string_view text, Image& image);

// What the linker gives in place of a cubin: this mark, then each input after its length, then a 0.
inline constexpr std::string_view kLinked = "\x7fHOSTLNK";

}  // namespace host
