// NVIDIA does not document these sections. Tests compare what is read with known kernels.
#include <elf.h>

#include "image.hpp"

namespace host {
namespace {

enum Record : uint8_t {
  kMostThreads = 0x05,
  kRequiredThreads = 0x10,
  kFrameSize = 0x11,
  kParameter = 0x17,
  kRegisters = 0x2f,
  kCluster = 0x3d,
  kLargeParameter = 0x45,
};

// A record is a format byte, its kind and 16 bits, which in one format give a payload's length.
template <class Visit>
void each_record(const char* data, const Elf64_Shdr& section, Visit visit) {
  for (size_t at = section.sh_offset; at < section.sh_offset + section.sh_size;) {
    const size_t payload = data[at] == 4 ? read_at<uint16_t>(data, at + 2) : 0;
    if (payload) visit(data[at + 1], data + at + 4, payload);
    at += 4 + payload;
  }
}

void read_kernel_record(Signature& kernel, uint8_t kind, const char* payload, size_t size) {
  if (kind == kParameter || kind == kLargeParameter) {
    const size_t ordinal = read_at<uint16_t>(payload, 4);
    const auto bits = read_at<uint32_t>(payload, 8);
    kernel.parameters.resize(std::max(kernel.parameters.size(), ordinal + 1));
    kernel.parameters[ordinal] = {read_at<uint16_t>(payload, 6),
                                  kind == kParameter ? bits >> 18 : bits & 0xffff};
  } else if (size == 12 && (kind == kMostThreads || kind == kRequiredThreads || kind == kCluster)) {
    const auto sides = read_at<std::array<int, 3>>(payload, 0);
    if (kind == kCluster) kernel.cluster = sides;
    if (kind == kRequiredThreads) kernel.needs_all_threads = true;
    if (kind != kCluster) kernel.most_threads = sides[0] * sides[1] * sides[2];
  }
}

}  // namespace

size_t read_cubin(const char* data, Image& image) {
  constexpr uint8_t kIsKernel = 0x10;
  constexpr uint8_t kIsManaged = 0x04;
  constexpr uint8_t kCudaObject = 13;
  const auto elf = read_at<Elf64_Ehdr>(data, 0);
  REQUIRE(elf.e_machine == EM_CUDA, INVALID_IMAGE);
  // Version 8 of the ABI moved the architecture to the second byte of the flags.
  const int architecture =
      (elf.e_ident[EI_ABIVERSION] >= 8 ? elf.e_flags >> 8 : elf.e_flags) & 0xff;
  REQUIRE(runs_here(architecture), NO_BINARY_FOR_GPU);
  const auto section = [&](size_t index) {
    return read_at<Elf64_Shdr>(data, elf.e_shoff + index * elf.e_shentsize);
  };
  const char* titles = data + section(elf.e_shstrndx).sh_offset;
  std::map<std::string, Elf64_Shdr> sections;
  for (size_t i = 0; i < elf.e_shnum; ++i) sections[titles + section(i).sh_name] = section(i);

  const Elf64_Shdr symbols = sections[".symtab"];
  std::map<size_t, Signature*> numbered;
  for (size_t i = 0; i < symbols.sh_size / sizeof(Elf64_Sym); ++i) {
    const auto symbol = read_at<Elf64_Sym>(data, symbols.sh_offset + i * sizeof(Elf64_Sym));
    if (symbol.st_shndx == SHN_UNDEF || symbol.st_shndx >= elf.e_shnum) continue;
    const std::string name = data + section(symbols.sh_link).sh_offset + symbol.st_name;
    const auto home = section(symbol.st_shndx);
    const std::string_view place = titles + home.sh_name;
    const int type = ELF64_ST_TYPE(symbol.st_info);
    if (type == STT_FUNC && symbol.st_other & kIsKernel) {
      Signature& kernel = *(numbered[i] = &(image.kernels[name] = {}));
      kernel.architecture = architecture;
      // From sm_90 on, the section also holds the kilobyte that the driver reserves.
      const int shared = sections[".nv.shared." + name].sh_size;
      kernel.shared = architecture >= 90 && shared >= 1024 ? shared - 1024 : shared;
      each_record(data, sections[".nv.info." + name],
                  [&](auto... record) { read_kernel_record(kernel, record...); });
    } else if ((type == STT_OBJECT || type == kCudaObject) && symbol.st_size &&
               (place == ".nv.global" || place == ".nv.global.init" || place == ".nv.constant3")) {
      const size_t given = place == ".nv.global" ? 0 : symbol.st_size;
      image.variables[name] = {symbol.st_size,
                               {data + home.sh_offset + symbol.st_value, given},
                               (symbol.st_other & kIsManaged) != 0};
    }
  }
  each_record(data, sections[".nv.info"], [&](uint8_t kind, const char* payload, size_t size) {
    Signature* kernel = size == 8 ? numbered[read_at<uint32_t>(payload, 0)] : nullptr;
    if (kernel && kind == kRegisters) kernel->registers = read_at<int>(payload, 4);
    if (kernel && kind == kFrameSize) kernel->local = read_at<int>(payload, 4);
  });
  return std::max(elf.e_shoff + size_t{elf.e_shnum} * elf.e_shentsize,
                  elf.e_phoff + size_t{elf.e_phnum} * elf.e_phentsize);
}

}  // namespace host
