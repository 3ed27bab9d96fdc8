embedded_crds = custom_target('embedded_crds',
  input: ['embed.py', '../../crds/virtualmachine.yaml', '../../crds/gpuclass.yaml',
          '../../crds/gpuclaim.yaml'],
  output: 'embedded_crds.c',
  command: [find_program('python3'), '@INPUT0@', '@OUTPUT@', '@INPUT1@', '@INPUT2@', '@INPUT3@'])

sources = files(
  'arguments.c',
  'commands.c',
  'console.c',
  'cures.c',
  'gpu_report.c',
  'gpus.c',
  'guest_access.c',
  'kubectl.c',
  'manifests.c',
  'power.c',
  'power_plan.c',
  'render.c',
  'schema.c',
  'screen.c',
  'ssh.c',
  'why.c',
  'world.c',
)
uses = [controller, device]
cli = declare_dependency(dependencies: uses, include_directories: lib_headers,
  link_with: static_library('cli', sources, embedded_crds, dependencies: uses,
    include_directories: lib_headers, implicit_include_directories: false))
