import { dirname, join, resolve } from 'node:path'
import { GatewayError } from '../../errors.js'
import { pathFrom, realPath } from '../../files/paths.js'
import { readIfFile, Stamps, targetOf } from '../../files/stamps.js'
import { configPath, GitConfig } from '../files/config.js'
import { baseEnvironment, type Host } from '../process/host.js'
import { discoveryEnvironment } from '../process/profile.js'
import { collect, type Supervisor } from '../process/run.js'
import { LinkWatch } from './links.js'
import { gitFileTarget } from './scope.js'

/** Where a repository's parts really are, and how it is configured. Valid while its stamps are fresh. */
export interface Layout {
  /** Undefined for a bare repository. */
  workTree: string | undefined
  gitDir: string
  commonDir: string
  /** The folder whose `.git` is, or names, the common directory; else that directory itself. */
  home: string
  objectFormat: 'sha1' | 'sha256'
  shallow: boolean
  /** The other object stores that it borrows from. */
  alternates: string[]
  config: GitConfig
  /** Every other place that git would read for this repository, with what leads there. */
  leadsTo: { path: string; through: string }[]
  links: LinkWatch[]
  stamps: Stamps
  /** Tells cached answers of one reading of the repository from those of the next. */
  serial: number
}

const PATH_KEY = /^(include(if\..*)?\.path|core\.(excludes|attributes)file)$/s
let readings = 0

/** Asks git about the repository at `top`: a working tree's top folder or, with `bare`, a git directory. */
export async function readLayout(top: string, bare: boolean, host: Host, supervisor: Supervisor): Promise<Layout> {
  // Stamps from before all time are never fresh, and nothing that is kept under a reading is then found again.
  const stamps = new Stamps(host.accelerators ? Date.now() : 0)
  const ask = async (command: string, args: string[]): Promise<string> => {
    const env = discoveryEnvironment(host, top, bare, command)
    return (await collect({ git: host.git, command, args, cwd: top, env }, supervisor)).stdout
  }
  const userHome = baseEnvironment(host).HOME ?? ''
  const questions = ['--git-dir', '--git-common-dir', '--show-object-format', '--is-bare-repository', '--show-cdup']
  const [answers, config] = await Promise.all([
    ask('rev-parse', ['--path-format=absolute', ...questions]).catch((error) => {
      if (!(error instanceof GatewayError) || error.code !== 'git_failed') throw error
      const advice = /refstorage/.test(error.message)
        ? 'It uses reftable, which needs git 2.45 or later. Upgrade git.'
        : /repository extension|repo version/.test(error.message) && 'Its format is newer than this git. Upgrade git.'
      throw new GatewayError(
        'not_a_repository',
        `Git cannot open '${top}': ${error.message}${advice ? `\n${advice}` : ''}`,
      )
    }),
    GitConfig.read((args) => ask('config', args), top, userHome).catch((error) => error),
  ])
  if (!(config instanceof GitConfig)) throw config
  if (config.tooManyIncludes) throw new GatewayError('unsafe_repository', `'${top}' includes too many config files.`)
  requirePlainPaths(config)
  const [gitDirText = '', commonDirText = '', objectFormat, isBare, up = ''] = answers.split('\n')
  if (objectFormat !== 'sha1' && objectFormat !== 'sha256') {
    throw new GatewayError('not_a_repository', "The repository's path holds a line break, which git cannot report.")
  }
  const [gitDir, commonDir] = [realPath(gitDirText), realPath(commonDirText)]
  const workTree = isBare === 'true' ? undefined : realPath(resolve(top, up))
  if (gitDir !== commonDir && !bare) requireBackLink(top, gitDir)

  const objectStores = alternates(join(commonDir, 'objects'), stamps)
  // Since git 2.54, `files://<folder>` or `reftable://<folder>` keeps the refs elsewhere.
  const refStores = config.possible.flatMap(({ key, value }) => {
    const folder = key === 'extensions.refstorage' && /^\w+:\/\/(.+)/s.exec(value)?.[1]
    return folder ? [realPath(pathFrom(commonDir, folder))] : []
  })
  // A local user's own files are theirs to name; on a shared gateway they could be another team's.
  const named = config.possible.filter(({ key }) => /^core\.(excludes|attributes)file$/.test(key))
  const files = [
    ...config.includes.filter(({ own }) => !own).map(({ path }) => path),
    ...named.map(({ value }) => configPath(value, top, userHome)),
  ]
  stamps.add(join(top, '.git'), gitDir, commonDir, ...files, ...config.includes.map(({ path }) => path))
  stamps.add(...['commondir', 'gitdir', 'config.worktree'].map((name) => join(gitDir, name)))
  stamps.add(join(commonDir, 'config'), join(commonDir, 'shallow'), ...ownConfigFiles(host, config))
  // Which files are included can depend on the branch.
  if (config.entries.some(({ key }) => key.startsWith('includeif.onbranch:')))
    stamps.add(join(gitDir, 'HEAD'), join(gitDir, 'reftable/tables.list'))
  const outsideFiles = host.user ? [] : files.filter((path) => path !== '/dev/null' && targetOf(path))
  return {
    workTree,
    gitDir,
    commonDir,
    home: homeOf(commonDir, config),
    objectFormat,
    shallow: Boolean(targetOf(join(commonDir, 'shallow'))?.size),
    alternates: objectStores,
    config,
    leadsTo: [
      ...[gitDir, commonDir].map((path) => ({ path, through: 'its git directory' })),
      ...(workTree ? [{ path: workTree, through: 'its working tree (core.worktree)' }] : []),
      ...objectStores.map((path) => ({ path, through: 'an alternate object store' })),
      ...refStores.map((path) => ({ path, through: 'the folder of its refs (extensions.refStorage)' })),
      ...outsideFiles.map((path) => ({ path: realPath(path), through: 'a file that its configuration names' })),
    ],
    links: [
      ...new Set([gitDir, commonDir, ...objectStores.filter(isObjectStore), ...refStores.filter(isRefStore)]),
    ].map((directory) => new LinkWatch(directory)),
    stamps,
    serial: ++readings,
  }
}

/** Git expands `~user/`, `%(prefix)/` and `:(optional)` to files that could then be neither checked nor watched. */
function requirePlainPaths({ possible }: GitConfig): void {
  const odd = possible.find(({ key, value }) => PATH_KEY.test(key) && /^(~(?!\/)|%\(|:\()/.test(value))
  if (!odd) return
  throw new GatewayError(
    'unsafe_repository',
    `The repository's ${odd.key} is a path that only git can expand; write it in full.`,
  )
}

/** A `.git` file can claim any worktree's index and HEAD; the real one is named by its repository. */
function requireBackLink(top: string, gitDir: string): void {
  const claimed = readIfFile(join(gitDir, 'gitdir'))?.trimEnd()
  if (claimed !== undefined && realPath(resolve(gitDir, claimed)) === join(top, '.git')) return
  throw new GatewayError(
    'unsafe_repository',
    `'${top}' claims to be a linked worktree, but its repository does not point back. 'git worktree repair' there mends it.`,
  )
}

/** Any other folder, such as `/`, could take for ever to search. */
function isObjectStore(path: string): boolean {
  return path.endsWith('/objects') || targetOf(join(path, 'pack')) !== undefined
}

function isRefStore(path: string): boolean {
  return ['refs', 'reftable'].some((name) => targetOf(join(path, name)))
}

function homeOf(commonDir: string, config: GitConfig): string {
  const parent = dirname(commonDir)
  if (commonDir.endsWith('/.git')) return parent
  // A submodule's git directory lies in its superproject's, and names the working tree.
  const folder = realPath(resolve(commonDir, config.get('core.worktree') ?? '..'))
  return gitFileTarget(folder) === commonDir ? folder : commonDir
}

function alternates(objects: string, stamps: Stamps): string[] {
  const stores = new Set([realPath(objects)])
  for (const store of stores) {
    const file = join(store, 'info/alternates')
    stamps.add(file)
    for (const line of (readIfFile(file) ?? '').split('\n')) {
      if (line === '' || line.startsWith('#')) continue
      if (line.startsWith('"')) throw new GatewayError('unsafe_repository', `${file} holds a quoted path. Unquote it.`)
      // Some versions of git apply `..` before they follow links, and some after.
      const meanings = [resolve(store, line), pathFrom(store, line)]
      stamps.add(...meanings)
      for (const path of meanings) stores.add(realPath(path))
    }
  }
  return [...stores].slice(1)
}

function ownConfigFiles({ user }: Host, config: GitConfig): string[] {
  if (!user) return []
  const home = user.HOME ?? '/dev/null'
  const usual = [join(home, '.gitconfig'), join(user.XDG_CONFIG_HOME ?? join(home, '.config'), 'git/config')]
  const seen = config.entries.filter(({ own }) => own).map(({ file }) => file)
  return [...new Set([...(user.GIT_CONFIG_GLOBAL ? [user.GIT_CONFIG_GLOBAL] : usual), ...seen])]
}
