#include "pmu/probe/image.h"

#include <link.h>
#include <string.h>
#include <sys/auxv.h>

typedef struct dl_phdr_info Object;
typedef ElfW(Phdr) Segment;
typedef ElfW(Dyn) Entry;

static const void* at(ElfW(Addr) address) {
  return (const void*)address;  // NOLINT(performance-no-int-to-ptr): the loader gives numbers.
}

static const Segment* find_segment(const Object* object, ElfW(Word) type) {
  for (size_t i = 0; i < object->dlpi_phnum; ++i) {
    if (object->dlpi_phdr[i].p_type == type) return &object->dlpi_phdr[i];
  }
  return NULL;
}

// The next entry of the dynamic section with this tag, or the first if `after` is null.
static const Entry* find_entry(const Object* object, long tag, const Entry* after) {
  const Segment* const segment = find_segment(object, PT_DYNAMIC);
  if (segment == NULL) return NULL;
  const Entry* entry =
      after != NULL ? after + 1 : (const Entry*)at(object->dlpi_addr + segment->p_vaddr);
  while (entry->d_tag != DT_NULL && entry->d_tag != tag) ++entry;
  return entry->d_tag == tag ? entry : NULL;
}

static bool needs(const Object* user, const char* file_name) {
  const Entry* const table = find_entry(user, DT_STRTAB, NULL);
  if (table == NULL) return false;
  // The loader makes this address absolute only where the section is writable.
  const ElfW(Addr) address = table->d_un.d_ptr;
  const char* const strings = at(address < user->dlpi_addr ? user->dlpi_addr + address : address);
  for (const Entry* need = NULL; (need = find_entry(user, DT_NEEDED, need)) != NULL;) {
    if (strcmp(basename(strings + need->d_un.d_val), file_name) == 0) return true;
  }
  return false;
}

static int find_own_object(Object* object, size_t size, void* own) {
  (void)size;
  const ElfW(Addr) own_code = (ElfW(Addr))find_own_object - object->dlpi_addr;
  for (size_t i = 0; i < object->dlpi_phnum; ++i) {
    const Segment* const segment = &object->dlpi_phdr[i];
    if (segment->p_type != PT_LOAD || own_code - segment->p_vaddr >= segment->p_memsz) continue;
    *(Object*)own = *object;
    return 1;
  }
  return 0;
}

struct Search {
  Object library;
  Object user;  // The object for whose sake it was loaded.
};

// Objects come in the order of their loading. If an earlier one has the library's name, then that
// is the one which others need.
static int find_user(Object* object, size_t size, void* data) {
  (void)size;
  struct Search* const search = data;
  const char* const file_name = basename(search->library.dlpi_name);
  if (strcmp(basename(object->dlpi_name), file_name) == 0) {
    if (object->dlpi_phdr != search->library.dlpi_phdr) search->user.dlpi_phdr = NULL;
    return 1;
  }
  if (search->user.dlpi_phdr == NULL && needs(object, file_name)) search->user = *object;
  return 0;
}

bool probe_image_is_permanent(void) {
  struct Search search = {0};
  dl_iterate_phdr(find_own_object, &search.user);
  while (search.user.dlpi_phdr != NULL) {
    const Entry* const flags = find_entry(&search.user, DT_FLAGS_1, NULL);
    if (flags != NULL && (flags->d_un.d_val & DF_1_NODELETE) != 0) return true;
    if ((unsigned long)search.user.dlpi_phdr == getauxval(AT_PHDR)) return true;
    search = (struct Search){.library = search.user};
    dl_iterate_phdr(find_user, &search);
  }
  return false;
}

static int add_thread_locals(Object* object, size_t size, void* bytes) {
  (void)size;
  const Segment* const segment = find_segment(object, PT_TLS);
  if (segment != NULL) *(size_t*)bytes += segment->p_memsz + segment->p_align;
  return 0;
}

size_t probe_image_thread_local_bytes(void) {
  size_t bytes = 0;
  dl_iterate_phdr(add_thread_locals, &bytes);
  return bytes;
}
