sources = files(
  'addresses.c',
  'assign.c',
  'locality.c',
  'pci.c',
  'sysfs.c',
  'window.c',
)
uses = [plan]
device = declare_dependency(dependencies: uses, include_directories: lib_headers,
  link_with: static_library('device', sources, dependencies: uses,
    include_directories: lib_headers, implicit_include_directories: false))
