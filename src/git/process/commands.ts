interface Rules {
  /** Switches that configuration cannot replace, passed before any other argument. */
  flags?: string[]
  /** Hooks that plain git would run, so that a result can say which were skipped. */
  hooks?: string[]
  /** It is given the credentials of one remote, and must have no others. */
  hasRemote?: boolean
  /** It makes commits or tags, which the repository may want signed. */
  signs?: boolean
  /** It may start git inside a submodule, or run allowed hooks. */
  writes?: boolean
}

// The configuration forms of the submodule switches lose to `.gitmodules`; the flags do not.
const DIFF = ['--no-ext-diff', '--no-textconv', '--no-color', '--ignore-submodules=dirty', '--submodule=short']
const PATCH = [...DIFF, '--no-relative', '--src-prefix=a/', '--dst-prefix=b/']
const LOG = [
  ...PATCH,
  '--no-show-signature',
  '--no-notes',
  '--no-decorate',
  '--no-follow',
  '--root',
  '--encoding=UTF-8',
]
const COMMIT_HOOKS = ['pre-commit', 'prepare-commit-msg', 'commit-msg', 'post-commit']

/** The git commands that the gateway may start. */
const COMMANDS = {
  add: { writes: true },
  apply: {},
  blame: { flags: ['--no-textconv', '--no-ignore-revs-file', '--encoding=UTF-8'] },
  branch: { flags: ['--no-color', '--no-column'] },
  'cat-file': {},
  'check-attr': {},
  'check-ignore': {},
  'check-mailmap': {},
  checkout: { flags: ['--quiet', '--no-recurse-submodules'], hooks: ['post-checkout'], writes: true },
  'checkout-index': {},
  'cherry-pick': { hooks: ['prepare-commit-msg', 'post-commit'], signs: true, writes: true },
  commit: { flags: ['--quiet', '--no-status', '--cleanup=whitespace'], hooks: COMMIT_HOOKS, signs: true, writes: true },
  'commit-graph': {},
  'commit-tree': { signs: true, writes: true },
  config: {},
  diff: { flags: PATCH },
  'diff-index': { flags: DIFF },
  'diff-tree': { flags: PATCH },
  fetch: { flags: ['--no-recurse-submodules', '--no-auto-gc', '--no-write-fetch-head', '--refmap='], hasRemote: true },
  'for-each-ref': {},
  gc: {},
  grep: { flags: ['--no-color', '--no-textconv', '--no-column', '--no-recurse-submodules', '--full-name'] },
  'hash-object': {},
  hook: { hooks: ['pre-commit'], writes: true },
  'index-pack': {},
  lfs: { hasRemote: true },
  log: { flags: LOG },
  'ls-files': {},
  'ls-remote': { hasRemote: true },
  'ls-tree': {},
  merge: {
    flags: ['--no-verify-signatures', '--no-autostash', '--no-edit', '--no-overwrite-ignore', '--strategy=ort'],
    hooks: ['pre-merge-commit', 'post-merge'],
    signs: true,
    writes: true,
  },
  'merge-base': {},
  'merge-file': {},
  'merge-tree': {},
  'pack-objects': {},
  'pack-refs': {},
  push: {
    flags: ['--no-signed', '--no-follow-tags', '--recurse-submodules=no'],
    hooks: ['pre-push'],
    hasRemote: true,
    writes: true,
  },
  // It takes no switches for the `git log` that it starts, so it runs without the repository's configuration.
  'range-diff': { flags: ['--no-color', '--no-notes', '--no-ext-diff', '--no-textconv'] },
  'read-tree': {},
  rebase: { hooks: ['pre-rebase', 'post-rewrite'], signs: true, writes: true },
  reflog: {},
  remote: {},
  reset: { flags: ['--no-recurse-submodules'], writes: true },
  'rev-list': {},
  'rev-parse': {},
  revert: { hooks: ['prepare-commit-msg', 'post-commit'], signs: true, writes: true },
  stash: { writes: true },
  status: { flags: ['--ignore-submodules=dirty', '--no-column'] },
  'symbolic-ref': { writes: true },
  tag: { signs: true, writes: true },
  'unpack-objects': {},
  'update-index': {},
  'update-ref': { writes: true },
  'upload-pack': {},
  worktree: { writes: true },
  'write-tree': {},
} satisfies Record<string, Rules>

export type Command = keyof typeof COMMANDS

export function rulesFor(command: Command): Rules {
  return COMMANDS[command]
}
