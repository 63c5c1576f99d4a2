// Finds the user's line in a thread's Python frames, without the GIL. A driver call may not take
// it: its caller may hold a lock that the GIL's holder waits for.
#pragma once

#include "record.hpp"

// These only read, and CPython's own fault handler calls them without the GIL too.
extern "C" {
extern char PyCode_Type;
int PyCode_Addr2Line(const void* code, int offset);
uint32_t PyUnicode_ReadChar(const void* text, long index);
const void* PyGILState_GetThisThreadState();
}

namespace profiler {

// Offsets in this interpreter's structs, which profiler/agent/layout.py finds.
struct Layout {
  int64_t thread_frame,
      indirect;  // where `indirect` is not -1, the frame is that far into a struct
  int64_t previous, code, position, first_instruction;  // Python 3.10 has a count, and no first
  int64_t filename, header, characters;
};

enum Kind : char { kOwn, kLibrary, kImport, kCompiler, kProfiler };

inline Layout layout;
inline const char* rules;  // texts that a path may hold, each after a digit for its kind

template <class T = const char*>
T field(const void* base, int64_t offset) {
  return *reinterpret_cast<const volatile T*>(static_cast<const char*>(base) + offset);
}

inline Kind kind_of(std::string_view path) {
  for (const char* rule = rules; *rule; rule += std::strlen(rule) + 1) {
    if (path.find(rule + 1) != path.npos) return static_cast<Kind>(*rule - '0');
  }
  return path.empty() || path[0] == '<' ? kLibrary : kOwn;
}

// The path is stored with each character beyond ASCII as a Python escape.
__attribute__((noinline)) inline int learn_file(uint64_t hash, const char* name, long length) {
  char path[4096];
  size_t size = 0;
  for (long i = 0; i < length && size + 10 < sizeof path; ++i) {
    const uint32_t c = PyUnicode_ReadChar(name, i);
    const bool plain = c > 0 && c < 128 && c != '\\';
    path[size++] = plain ? c : '\\';
    if (!plain) path[size++] = 'U';
    for (int shift = 28; !plain && shift >= 0; shift -= 4)
      path[size++] = "0123456789abcdef"[c >> shift & 15];
  }
  const int text = store_text({path, size}, kind_of({path, size}));
  return numbers.add(hash, [&] { return text; });
}

inline int file_of(const char* code) {
  const char* name = field(code, layout.filename);
  const long length = field<long>(name, layout.header);
  // Both addresses are used again once the code is freed, so the end of the name counts too.
  uint64_t ending[2];
  std::memcpy(ending, name + layout.characters + length - sizeof ending, sizeof ending);
  const uint64_t hash = mix(reinterpret_cast<uint64_t>(code) ^ mix(ending[0], ending[1]),
                            reinterpret_cast<uint64_t>(name) ^ length << 48);
  const int known = numbers.find(hash);
  return known ? known : learn_file(hash, name, length);
}

inline int place_of(int file, const char* code, int offset, Kind kind) {
  const uint64_t hash =
      mix(reinterpret_cast<uint64_t>(code) ^ uint64_t(kind) << 56, uint64_t(file) << 32 | offset);
  if (const int known = numbers.find(hash)) return known;
  const int line = code ? PyCode_Addr2Line(code, offset) : 0;
  return numbers.add(hash, [&] {
    const int number = next_of(record->places, record->places_used);
    if (number) record->places[number] = {file, line, offset, kind};
    return number;
  });
}

// The innermost frame of the user's. Gives 0 for a thread that has none, and is in no import.
inline int current_place(const void* thread) {
  const char* frame = thread ? field(thread, layout.thread_frame) : nullptr;
  if (frame && layout.indirect >= 0) frame = field(frame, layout.indirect);
  Kind beneath = kOwn;
  for (int depth = 0; frame && depth < 10'000; frame = field(frame, layout.previous), ++depth) {
    const auto code =
        reinterpret_cast<const char*>(field<uint64_t>(frame, layout.code) & ~uint64_t{7});
    if (!code || field(code, layout.header - sizeof code) != &PyCode_Type) continue;
    const int file = file_of(code);
    if (!file) return 0;
    const auto kind = static_cast<Kind>(record->text[file - 1]);
    if (kind == kProfiler && depth == 0) return place_of(0, nullptr, 0, kProfiler);
    if (kind != kOwn) {
      if (kind != kProfiler && beneath != kImport)
        beneath = kind == kImport ? kind : std::max(beneath, kind);
      continue;
    }
    const long offset = layout.first_instruction
                            ? field(frame, layout.position) - code - layout.first_instruction
                            : 2 * field<int>(frame, layout.position);
    return offset < -2 || offset > 1 << 24 ? 0
                                           : place_of(file, code, std::max(offset, 0l), beneath);
  }
  return beneath > kLibrary ? place_of(0, nullptr, 0, beneath) : 0;
}

}  // namespace profiler
