// Reads a cubin's size, architecture and kernel signatures, for the checking build.
#pragma once

#include <elf.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace host {

class Cubin {
 public:
  explicit Cubin(const void* image) : image_(static_cast<const char*>(image)) {}

  bool valid() const {
    return std::strncmp(image_, ELFMAG, SELFMAG) == 0 && header().e_machine == EM_CUDA;
  }

  size_t size() const {
    const auto elf = header();
    return std::max(elf.e_shoff + size_t{elf.e_shnum} * elf.e_shentsize,
                    elf.e_phoff + size_t{elf.e_phnum} * elf.e_phentsize);
  }

  // 90 for sm_90. Version 8 of the ABI moved it to the second byte of the flags.
  int architecture() const {
    const auto elf = header();
    return (elf.e_ident[EI_ABIVERSION] >= 8 ? elf.e_flags >> 8 : elf.e_flags) & 0xff;
  }

  // The sizes of each kernel's parameters, by the kernel's name.
  std::map<std::string, std::vector<size_t>> kernels() const {
    constexpr std::string_view prefix = ".nv.info.";
    const char* names = image_ + section(header().e_shstrndx).sh_offset;
    std::map<std::string, std::vector<size_t>> found;
    for (size_t i = 0; i < header().e_shnum; ++i) {
      const std::string name = names + section(i).sh_name;
      if (name.rfind(prefix, 0) == 0) found[name.substr(prefix.size())] = parameters(section(i));
    }
    return found;
  }

 private:
  template <class T>
  T at(size_t offset) const {
    T value;
    std::memcpy(&value, image_ + offset, sizeof value);
    return value;
  }

  Elf64_Ehdr header() const { return at<Elf64_Ehdr>(0); }

  Elf64_Shdr section(size_t index) const {
    return at<Elf64_Shdr>(header().e_shoff + index * header().e_shentsize);
  }

  // A record is a format byte, an attribute byte and 16 bits, which in one format give the length
  // of a payload. NVIDIA does not document this; tests compare it with kernels of known signature.
  std::vector<size_t> parameters(const Elf64_Shdr& info) const {
    constexpr uint8_t kHasPayload = 0x04, kParameter = 0x17, kLargeParameter = 0x45;
    std::vector<size_t> sizes;
    for (size_t offset = info.sh_offset; offset < info.sh_offset + info.sh_size;) {
      const auto attribute = at<uint8_t>(offset + 1);
      if (attribute == kParameter || attribute == kLargeParameter) {
        const size_t ordinal = at<uint16_t>(offset + 8);
        const auto bits = at<uint32_t>(offset + 12);
        sizes.resize(std::max(sizes.size(), ordinal + 1));
        sizes[ordinal] = attribute == kParameter ? bits >> 18 : bits & 0xffff;
      }
      offset += 4 + (at<uint8_t>(offset) == kHasPayload ? at<uint16_t>(offset + 2) : 0);
    }
    return sizes;
  }

  const char* image_;
};

}  // namespace host
