// Tells the kinds of image apart, and picks from a fatbin what a GPU would.
#include "image.hpp"

#include <dlfcn.h>
#include <elf.h>

namespace host {
namespace {

constexpr uint32_t kFatbin = 0xba55ed50, kFatbinWrapper = 0x466243b1;

struct Member {
  uint16_t kind, version;
  uint32_t header_size;
  uint64_t size;
  uint32_t packed_size, unused[2], architecture, name[2];
  uint64_t flags, reserved, unpacked_size;
};

template <class Function>
Function* from_library(const char* library, const char* name) {
  void* opened = dlopen(library, RTLD_NOW);
  if (!opened) refuse("a compressed fatbin, unless libzstd and liblz4 are installed");
  return reinterpret_cast<Function*>(dlsym(opened, name));
}

std::string contents(const char* start) {
  constexpr uint64_t kLz4 = 0x2000;
  constexpr uint64_t kZstd = 0x8000;
  const auto member = read_at<Member>(start, 0);
  const char* data = start + member.header_size;
  if (!(member.flags & (kLz4 | kZstd))) return {data, member.size};
  std::string text(member.unpacked_size, '\0');
  const size_t size =
      member.flags & kZstd
          ? from_library<size_t(void*, size_t, const void*, size_t)>(
                "libzstd.so.1", "ZSTD_decompress")(text.data(), text.size(), data,
                                                   member.packed_size)
          : from_library<int(const char*, char*, int, int)>("liblz4.so.1", "LZ4_decompress_safe")(
                data, text.data(), member.packed_size, text.size());
  REQUIRE(size == text.size(), INVALID_IMAGE);
  return text;
}

size_t read_fatbin(const char* data, Image& image) {
  constexpr uint16_t kPtx = 1;
  constexpr uint16_t kCubin = 2;
  const size_t start = read_at<uint16_t>(data, 6);
  const size_t end = start + read_at<uint64_t>(data, 8);
  std::pair<int, const char*> best{0, nullptr};
  for (size_t offset = start; offset < end;) {
    const auto member = read_at<Member>(data, offset);
    const int target = member.architecture;
    REQUIRE(member.header_size >= sizeof member, INVALID_IMAGE);
    if (member.kind == kCubin && runs_here(target))
      best = std::max(best, {1000 + target, data + offset});
    if (member.kind == kPtx && target <= device_architecture())
      best = std::max(best, {target, data + offset});
    offset += member.header_size + member.size;
  }
  REQUIRE(best.second, NO_BINARY_FOR_GPU);
  read_image(contents(best.second).c_str(), image);
  return end;
}

bool starts_with(const char* data, std::string_view mark) {
  return std::strncmp(data, mark.data(), mark.size()) == 0;
}

bool starts_with(const char* data, uint32_t mark) {
  return starts_with(data, {reinterpret_cast<const char*>(&mark), sizeof mark});
}

}  // namespace

void require_whole(const std::string& data) {
  const bool is_cubin = starts_with(data.c_str(), ELFMAG);
  if (!is_cubin && !starts_with(data.c_str(), kFatbin)) return;
  REQUIRE(data.size() >= sizeof(Elf64_Ehdr), INVALID_IMAGE);
  const auto elf = read_at<Elf64_Ehdr>(data.data(), 0);
  const size_t end = is_cubin ? elf.e_shoff + size_t{elf.e_shnum} * elf.e_shentsize
                              : 16 + read_at<uint64_t>(data.data(), 8);
  REQUIRE(end <= data.size(), INVALID_IMAGE);
}

size_t read_image(const char* data, Image& image) {
  if (starts_with(data, ELFMAG)) return read_cubin(data, image);
  if (starts_with(data, kFatbin)) return read_fatbin(data, image);
  if (starts_with(data, kFatbinWrapper)) {
    read_fatbin(read_at<const char*>(data, 8), image);
    return 8;
  }
  if (!starts_with(data, kLinked)) return read_ptx(data, image);
  size_t size = kLinked.size() + 1;
  while (const auto length = read_at<uint64_t>(data, size)) {
    read_image(data + size + sizeof length, image);
    size += sizeof length + length;
  }
  return size + sizeof(uint64_t);
}

}  // namespace host
