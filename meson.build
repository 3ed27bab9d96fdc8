project('davit', 'c',
  version: '0.2.0',
  meson_version: '>= 0.61',
  default_options: ['c_std=gnu11', 'buildtype=debugoptimized', 'warning_level=2', 'werror=true',
                    'b_pie=true'])

cc = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE',
  '-DDAVIT_VERSION="@0@"'.format(meson.project_version()),
  '-Wshadow', '-Wmissing-prototypes', '-Wno-missing-field-initializers', '-fstack-protector-strong',
  language: 'c')
if get_option('optimization') != '0' and get_option('b_sanitize') == 'none'
  add_project_arguments('-U_FORTIFY_SOURCE', '-D_FORTIFY_SOURCE=2', language: 'c')
endif
add_project_link_arguments('-Wl,-z,relro,-z,now', language: 'c')

subdir('lib')

# glibc's malloc slows down as the caches grow. The shared jemalloc would bring in libstdc++, and the
# sanitizers have an allocator of their own.
allocator = []
if get_option('b_sanitize') == 'none'
  allocator = [cc.find_library('jemalloc_pic', static: true), cc.find_library('m')]
endif

executable('davit-controller', 'cmd/davit-controller/main.c', dependencies: [controller, allocator],
  install: true)
executable('davit-import', 'cmd/davit-import/main.c', dependencies: importer, install: true)
executable('davit-launcher', 'cmd/davit-launcher/main.c', dependencies: launcher, install: true)
executable('davit-node', 'cmd/davit-node/main.c', dependencies: node, install: true)
executable('davit-node-dra', 'cmd/davit-node/main.c', c_args: '-DWITH_DRA',
  dependencies: node_dra, install: true)
plugin = executable('kubectl-davit', 'cmd/kubectl-davit/main.c', dependencies: cli, install: true)
custom_target('completion', input: plugin, output: 'kubectl_complete-davit',
  command: ['ln', '-sf', '@PLAINNAME@', '@OUTPUT@'], build_by_default: true)
install_symlink('kubectl_complete-davit', pointing_to: 'kubectl-davit',
  install_dir: get_option('bindir'))

# The sanitizers' runtimes cannot be linked statically.
if get_option('b_sanitize') == 'none'
  has_doctor_guest = host_machine.cpu_family() == 'x86_64'
  doctor_guest = []
  if has_doctor_guest
    subdir('cmd/davit-doctor-guest')
  endif
  executable('davit-shim', 'cmd/davit-shim/main.c', 'cmd/davit-shim/serve.c', doctor_guest,
    include_directories: lib_headers,
    c_args: ['-fPIE'] + (has_doctor_guest ? ['-DHAS_DOCTOR_GUEST'] : []),
    link_args: '-static-pie',
    override_options: 'b_pie=false',
    install: true)
endif

if get_option('tests')
  subdir('test')
endif
