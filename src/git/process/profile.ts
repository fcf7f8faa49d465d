import { resolve } from 'node:path'
import { GatewayError } from '../../errors.js'
import { configPath, type GitConfig, isTrue } from '../files/config.js'
import type { RepositorySettings } from '../repository/scope.js'
import { baseEnvironment, configReadingEnvironment, type Host } from './host.js'

export type Environment = Record<string, string>

/** Configuration that beats the repository's own. */
export type Overrides = [key: string, value: string][]

/** Holds for every command in every repository. */
const FIXED_OVERRIDES: Overrides = [
  // Programs. Not an empty folder for the hooks: git-lfs would install its own there.
  ['core.hooksPath', '/dev/null'],
  ['core.fsmonitor', 'false'],
  ['core.alternateRefsCommand', 'true'],
  ['credential.helper', ''],
  ['core.askPass', ''],
  ['gpg.program', 'false'],
  ['gpg.x509.program', 'false'],
  ['gpg.ssh.program', 'false'],
  ['commit.gpgSign', 'false'],
  ['tag.gpgSign', 'false'],
  ['tag.forceSignAnnotated', 'false'],
  ['log.showSignature', 'false'],
  ['maintenance.auto', 'false'],
  ['gc.auto', '0'],
  ['receive.autogc', 'false'],
  ['rerere.enabled', 'false'],
  // The one can put `exec` lines into a rebase; the other starts a fetch that lacks our flags.
  ['rebase.instructionFormat', '%s'],
  ['push.negotiate', 'false'],
  // Other repositories and files.
  ['submodule.recurse', 'false'],
  ['status.submoduleSummary', 'false'],
  ['safe.bareRepository', 'explicit'],
  ['mailmap.file', '/dev/null'],
  ['diff.orderFile', '/dev/null'],
  // Output.
  ['color.ui', 'false'],
  ['color.status', 'false'],
  ['core.quotePath', 'false'],
  ['core.useReplaceRefs', 'false'],
  ['diff.suppressBlankEmpty', 'false'],
  ['i18n.logOutputEncoding', 'UTF-8'],
  ['i18n.commitEncoding', 'UTF-8'],
  ['status.displayCommentPrefix', 'false'],
  ['user.useConfigOnly', 'true'],
  // Bounds: a read never rewrites the index, and a larger file is not loaded to be compared.
  ['diff.autoRefreshIndex', 'false'],
  ['core.bigFileThreshold', '32m'],
]

/** For an index that the gateway reads itself. */
export const PLAIN_INDEX: Overrides = [
  ['index.sparse', 'false'],
  ['core.splitIndex', 'false'],
]

const CARRIED_OVER = ['core.excludesfile', 'core.attributesfile', 'core.autocrlf', 'core.eol', 'core.safecrlf']
const LFS_FILTER = { clean: 'git-lfs clean -- %f', smudge: 'git-lfs smudge -- %f', process: 'git-lfs filter-process' }
// Only a transfer may use the network. Content that none has brought is checked out as its pointer.
const LFS_OFFLINE: Overrides = [
  ['lfs.url', 'file:///dev/null'],
  ['lfs.skipdownloaderrors', 'true'],
]
/** With these git-lfs would run the repository's programs, or keep content outside it. */
const UNSAFE_LFS_KEY = /^lfs\.(extension\.|customtransfer\.|(.*\.)?standalonetransferagent$|storage$)/s

/** The whole environment of a git process. Overrides go in it, because `-c` cannot name a driver whose name holds `=`. */
export function gitEnvironment(
  host: Host,
  overrides: Overrides,
  base: Environment = baseEnvironment(host),
): Environment {
  const all = [...FIXED_OVERRIDES, ...overrides]
  const env: Environment = { ...base, GIT_CONFIG_COUNT: String(all.length) }
  for (const [index, [key, value]] of all.entries()) {
    env[`GIT_CONFIG_KEY_${index}`] = key
    env[`GIT_CONFIG_VALUE_${index}`] = value
  }
  return env
}

/** For finding out what is at `top`, and no further up. */
export function discoveryEnvironment(host: Host, top: string, bare: boolean, command: string): Environment {
  return {
    ...gitEnvironment(
      host,
      [['safe.directory', top]],
      command === 'config' ? configReadingEnvironment(host) : undefined,
    ),
    GIT_CEILING_DIRECTORIES: resolve(top, '..'),
    ...(bare && { GIT_DIR: top }),
  }
}

/** What a repository's configuration calls for. `nested` disarms its submodules; `hooks` is set if they may run. */
export function repositoryOverrides(
  config: GitConfig,
  settings: RepositorySettings,
  nested: Overrides,
  hooks: string | undefined,
): Overrides {
  const filters = allowFilters(settings, config)
  // Even an empty `process` would switch off an allowed filter's `clean`.
  const isAllowedFilter = (key: string): boolean =>
    key.endsWith('.process') &&
    !config.possible.some((entry) => entry.key === key) &&
    filters.some(([allowed]) => allowed === key.replace(/process$/, 'required'))
  const disarmed = [...disarm(config), ...nested].filter(
    ([key]) => !isAllowedFilter(key) && !(hooks && settings.hooks === true && key.startsWith('hook.')),
  )
  const overrides = [...carriedOver(config), ...disarmed, ...filters]
  return hooks ? [...overrides, ['core.hooksPath', hooks]] : overrides
}

/** For the git that serves a remote which is a folder. */
export function folderOverrides(directories: string[], config?: GitConfig): Overrides {
  return [
    ...(config ? disarm(config) : []),
    ...directories.map((directory): Overrides[0] => ['safe.directory', directory]),
    ['receive.denyCurrentBranch', 'refuse'],
    ['core.hooksPath', '/dev/null'],
  ]
}

/** For a folder git drops GIT_CONFIG_COUNT but keeps the keys, so the count alone restores the whole profile. */
export function folderProgramFlag(program: 'upload-pack' | 'receive-pack', overrides: Overrides): string {
  return `--${program}=GIT_CONFIG_COUNT=${FIXED_OVERRIDES.length + overrides.length} git ${program}`
}

/** Switches off each program that this configuration names. */
export function disarm(config: GitConfig): Overrides {
  const each = (section: string, values: Record<string, string>): Overrides =>
    config
      .subsections(section)
      .flatMap((name) =>
        Object.entries(values).map(([key, value]): Overrides[0] => [`${section}.${name}.${key}`, value]),
      )
  const mergeOptions = config.possible.filter(({ key }) => /^branch\..*\.mergeoptions$/s.test(key))
  return [
    ...each('filter', { clean: '', smudge: '', process: '', required: 'false' }),
    ...each('lfs.extension', { clean: 'false', smudge: 'false' }),
    ...each('merge', { driver: 'false' }),
    ...each('hook', { enabled: 'false' }),
    ...mergeOptions.map(({ key }): Overrides[0] => [key, '']),
  ]
}

/** A local user's ignore and line-ending settings, where the repository has none of its own. */
function carriedOver(config: GitConfig): Overrides {
  return CARRIED_OVER.flatMap((key): Overrides => {
    const entry = config.entries.findLast((candidate) => candidate.key === key)
    return entry?.own ? [[key, entry.value]] : []
  })
}

export function allowedFilters(settings: RepositorySettings): NonNullable<RepositorySettings['filters']> {
  return { ...(settings.lfs && { lfs: LFS_FILTER }), ...settings.filters }
}

/** Pins the commands of the filters that the operator allowed. */
function allowFilters(settings: RepositorySettings, config: GitConfig): Overrides {
  const unsafe = settings.lfs && config.possible.find(({ key }) => UNSAFE_LFS_KEY.test(key))
  if (unsafe) {
    throw new GatewayError(
      'unsafe_repository',
      `The repository's configuration sets ${unsafe.key}, which the gateway does not allow with LFS. Remove it.`,
    )
  }
  const pinned = Object.entries(allowedFilters(settings)).flatMap(([name, commands]) =>
    Object.entries({ ...commands, required: 'true' }).map(([key, value]): Overrides[0] => [
      `filter.${name}.${key}`,
      value,
    ]),
  )
  return settings.lfs ? [...pinned, ...LFS_OFFLINE] : pinned
}

/** Where git would look for hooks if they were allowed. */
export function hookDirectory(
  config: GitConfig,
  settings: RepositorySettings,
  top: string,
  commonDir: string,
  host: Host,
): string {
  const configured = typeof settings.hooks === 'string' ? settings.hooks : config.get('core.hookspath')
  return configured
    ? resolve(configPath(configured, top, baseEnvironment(host).HOME ?? ''))
    : resolve(commonDir, 'hooks')
}

/** Signing with the operator's key, or with a local user's own set-up. Empty when commits go unsigned. */
export function allowSigning(config: GitConfig, settings: RepositorySettings): Overrides {
  const key = settings.signing_key
  if (key) {
    return [
      ['gpg.format', 'ssh'],
      ['gpg.ssh.program', 'ssh-keygen'],
      ['user.signingKey', key],
      ['commit.gpgSign', 'true'],
      ['tag.forceSignAnnotated', 'true'],
    ]
  }
  const wanted = (name: string): boolean => isTrue(config.own(name)) && isTrue(config.get(name))
  if (!wanted('commit.gpgsign') && !wanted('tag.gpgsign')) return []
  const signingKey = config.get('user.signingkey')
  return [
    ['gpg.format', config.get('gpg.format') ?? 'openpgp'],
    ['gpg.program', config.own('gpg.openpgp.program') ?? config.own('gpg.program') ?? 'gpg'],
    ['gpg.x509.program', config.own('gpg.x509.program') ?? 'gpgsm'],
    ['gpg.ssh.program', config.own('gpg.ssh.program') ?? 'ssh-keygen'],
    ['gpg.ssh.defaultKeyCommand', config.own('gpg.ssh.defaultkeycommand') ?? 'false'],
    ...(signingKey ? ([['user.signingKey', signingKey]] satisfies Overrides) : []),
    ['commit.gpgSign', String(wanted('commit.gpgsign'))],
    ['tag.forceSignAnnotated', String(wanted('tag.gpgsign'))],
  ]
}
