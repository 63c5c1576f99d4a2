// Advice on managed memory. It is remembered, and no page moves.
#include "bodies.inc"

namespace host::api {

// The advice for each part of a range.
static std::vector<Advice*> advice_on(CUdeviceptr start, size_t size) {
  Region* region = region_holding(start, size);
  VALID(size > 0 && region && region->use == Use::managed);
  auto& advice = region->advice;
  const size_t first = (start - region->handle) / 4096 * 4096;
  const size_t end = (start - region->handle + size + 4095) / 4096 * 4096;
  advice.try_emplace(0);
  for (const size_t cut : {first, end})
    advice.try_emplace(cut, std::prev(advice.upper_bound(cut))->second);
  std::vector<Advice*> parts;
  for (auto it = advice.find(first); it->first < end; ++it) parts.push_back(&it->second);
  return parts;
}

static CUmemLocation location_of(CUdevice device) {
  CUmemLocation location{};
  location.type = device == CU_DEVICE_CPU ? CU_MEM_LOCATION_TYPE_HOST : CU_MEM_LOCATION_TYPE_DEVICE;
  location.id = device;
  return location;
}

static int device_at(CUmemLocation location) {
  return location.type == CU_MEM_LOCATION_TYPE_DEVICE ? location.id
         : location.type                              ? CU_DEVICE_CPU
                                                      : CU_DEVICE_INVALID;
}

void cuMemAdvise_v2(CUdeviceptr start, size_t size, CUmem_advise kind, CUmemLocation location) {
  VALID(kind >= CU_MEM_ADVISE_SET_READ_MOSTLY && kind <= CU_MEM_ADVISE_UNSET_ACCESSED_BY);
  const bool sets = kind % 2;
  const bool of_access = kind >= CU_MEM_ADVISE_SET_ACCESSED_BY;
  if (of_access || kind == CU_MEM_ADVISE_SET_PREFERRED_LOCATION) check_location(location);
  for (Advice* part : advice_on(start, size)) {
    if (of_access) {
      (location.type == CU_MEM_LOCATION_TYPE_DEVICE ? part->device_access : part->host_access) =
          sets;
    } else if (kind >= CU_MEM_ADVISE_SET_PREFERRED_LOCATION) {
      part->preferred = sets ? location : CUmemLocation{};
    } else {
      part->read_mostly = sets;
    }
  }
}

void cuMemAdvise(CUdeviceptr start, size_t size, CUmem_advise kind, CUdevice device) {
  api::cuMemAdvise_v2(start, size, kind, location_of(device));
}

void cuMemPrefetchAsync_v2(CUdeviceptr start, size_t size, CUmemLocation location, unsigned flags,
                           CUstream stream) {
  VALID(flags == 0);
  check_location(location);
  usable_stream(stream);
  for (Advice* part : advice_on(start, size)) part->prefetched = location;
}

void cuMemPrefetchAsync(CUdeviceptr start, size_t size, CUdevice device, CUstream stream) {
  api::cuMemPrefetchAsync_v2(start, size, location_of(device), 0, stream);
}

void cuMemPrefetchBatchAsync(CUdeviceptr* starts, size_t* sizes, size_t count,
                             CUmemLocation* locations, size_t* firsts, size_t places,
                             unsigned long long flags, CUstream stream) {
  VALID(starts && sizes && locations && firsts && places > 0 && places <= count && firsts[0] == 0);
  for (size_t i = 0, place = 0; i < count; ++i) {
    place += place + 1 < places && firsts[place + 1] == i;
    api::cuMemPrefetchAsync_v2(starts[i], sizes[i], locations[place], flags, stream);
  }
}

// What is discarded may read as anything, so it may keep its contents.
void cuMemDiscardBatchAsync(CUdeviceptr* starts, size_t* sizes, size_t count,
                            unsigned long long flags, CUstream stream) {
  VALID(starts && sizes && count > 0 && flags == 0);
  usable_stream(stream);
  for (size_t i = 0; i < count; ++i) advice_on(starts[i], sizes[i]);
}

void cuMemDiscardAndPrefetchBatchAsync(CUdeviceptr* starts, size_t* sizes, size_t count,
                                       CUmemLocation* locations, size_t* firsts, size_t places,
                                       unsigned long long flags, CUstream stream) {
  api::cuMemPrefetchBatchAsync(starts, sizes, count, locations, firsts, places, flags, stream);
}

void cuStreamAttachMemAsync(CUstream stream, CUdeviceptr start, size_t size, unsigned flags) {
  const auto& region = get<Region>(start);
  VALID(region.use == Use::managed && (size == 0 || size == region.size));
  VALID(flags == CU_MEM_ATTACH_GLOBAL || flags == CU_MEM_ATTACH_HOST ||
        flags == CU_MEM_ATTACH_SINGLE);
  VALID(flags != CU_MEM_ATTACH_SINGLE || !usable_stream(stream).is_legacy);
}

void cuMemRangeGetAttribute(void* data, size_t room, CUmem_range_attribute attribute,
                            CUdeviceptr start, size_t size) {
  const auto parts = advice_on(start, size);
  Advice all = *parts[0];  // what holds for the whole range
  for (const Advice* part : parts) {
    all.read_mostly &= part->read_mostly;
    all.device_access &= part->device_access;
    all.host_access &= part->host_access;
    if (part->preferred.type != all.preferred.type) all.preferred = {};
    if (part->prefetched.type != all.prefetched.type) all.prefetched = {};
  }
  VALID(attribute >= CU_MEM_RANGE_ATTRIBUTE_READ_MOSTLY &&
        attribute <= CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION_ID);
  const int values[] = {all.read_mostly,           device_at(all.preferred), 0,
                        device_at(all.prefetched), all.preferred.type,       all.preferred.id,
                        all.prefetched.type,       all.prefetched.id};
  if (attribute != CU_MEM_RANGE_ATTRIBUTE_ACCESSED_BY) {
    VALID(room == 4);
    return write_as(data, values[attribute - 1]);
  }
  VALID(data && room > 0 && room % 4 == 0);
  std::vector<int> devices;
  if (all.device_access) devices.push_back(0);
  if (all.host_access) devices.push_back(CU_DEVICE_CPU);
  devices.resize(room / 4, CU_DEVICE_INVALID);
  std::memcpy(data, devices.data(), room);
}

void cuMemRangeGetAttributes(void** data, size_t* rooms, CUmem_range_attribute* attributes,
                             size_t count, CUdeviceptr start, size_t size) {
  VALID(data && rooms && attributes);
  for (size_t i = 0; i < count; ++i)
    api::cuMemRangeGetAttribute(data[i], rooms[i], attributes[i], start, size);
}

}  // namespace host::api
