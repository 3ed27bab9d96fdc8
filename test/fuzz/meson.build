takes_json = ['admission', 'kinds', 'plan', 'qmp', 'watch']

foreach name : takes_json + ['grpc', 'guest', 'http', 'kubeconfig', 'quantity', 'variables', 'yaml']
  sources = [name + '.c', 'fuzz.c', 'offline.c'] + (name in takes_json ? ['json_mutator.c'] : [])

  # Without a main(), the linters still see the files in an ordinary build.
  if get_option('fuzz')
    executable(name, sources, dependencies: [cli, launcher, node], link_args: '-fsanitize=fuzzer')
  else
    static_library(name, sources, dependencies: [cli, launcher, node], build_by_default: false)
  endif
endforeach
