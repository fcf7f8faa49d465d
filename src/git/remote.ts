import { resolve } from 'node:path'
import { unescape as percentDecoded } from 'node:querystring'
import { GatewayError } from '../errors.js'
import { pathFrom, realPath } from '../files/paths.js'
import { targetOf } from '../files/stamps.js'
import { listSome } from '../output/text.js'
import { networkAccess } from './process/credentials.js'
import { folderOverrides, folderProgramFlag, type Overrides } from './process/profile.js'
import { splitLines } from './process/records.js'
import type { Output } from './process/run.js'
import { signsOfLife } from './process/stall.js'
import { isValidRefName } from './refs.js'
import { openRepository } from './repository/open.js'
import type { Repository, RunOptions } from './repository/repository.js'
import { requirePlain } from './revisions.js'

/** A configured remote whose addresses have been checked, with what git needs to reach it and nothing else. */
export interface Remote {
  name: string
  /** Where git will really go. */
  urls: string[]
  /** Only these flags beat `remote.<name>.uploadpack` and `receivepack`. */
  programFlags: Record<'upload-pack' | 'receive-pack', string>
  options: RunOptions
  /** The repositories that it names, when it is a folder. */
  folders: Repository[]
}

// These could send the transfer elsewhere, weaken TLS, or read and write files such as a cookie jar.
const UNSAFE_KEY =
  /^(https?\.|remotes\.|fetch\.(bundleuri|fsck\.skiplist)$|remote\..*\.(vcs|proxy)$|lfs\.(customtransfer|standalonetransferagent))/s
const HARMLESS_KEY = /^http\.(postbuffer|version|lowspeed(limit|time))$/
const RECEIVE_HOOKS = ['pre-receive', 'update', 'proc-receive', 'reference-transaction', 'post-receive', 'post-update']
/** A fetch reports each ref on stderr. */
const MAX_REPORT = 16 * 1024 * 1024

export function remoteNames(repo: Repository): string[] {
  return repo.config.subsections('remote').filter((name) => repo.config.get(`remote.${name}.url`) !== undefined)
}

export function requireRemoteName(repo: Repository, name: string): void {
  requirePlain('remote', name)
  const names = remoteNames(repo)
  if (names.includes(name) && isValidRefName(name)) return
  const choices = names.length > 0 ? `Use one of: ${listSome(names)}` : 'This repository has no remotes'
  throw new GatewayError('not_found', `invalid remote name: ${withoutCredentials(name)} is not configured. ${choices}.`)
}

export async function openRemote(repo: Repository, name: string, direction: 'fetch' | 'push'): Promise<Remote> {
  requireRemoteName(repo, name)
  const unsafe = repo.config.possible.find(({ key }) => UNSAFE_KEY.test(key) && !HARMLESS_KEY.test(key))
  if (unsafe) {
    throw new GatewayError(
      'unsafe_repository',
      `The repository's configuration sets ${withoutCredentials(unsafe.key)}, so the gateway will not contact its ` +
        'remotes. Remove that setting, or move it to your global git configuration.',
    )
  }
  const urls = await remoteUrls(repo, name, direction)
  const overrides = ownRewrites(repo)
  const protocols = urls.map(protocolOf)
  const folders = await Promise.all(
    urls.filter((url) => protocolOf(url) === 'file').map((url) => openFolder(repo, url)),
  )
  const access = await networkAccess(repo.context, repo.settings, urls, protocols, repo.config)
  overrides.push(...access.overrides, [`remote.${name}.mirror`, 'false'], ['push.pushOption', ''])
  for (const { top, layout, config } of folders) overrides.push(...folderOverrides([top, layout.gitDir], config))
  const hooked = direction === 'push' ? folders.filter((folder) => receiveHooksOf(repo, folder).mayRun) : []
  if (folders.length > 0 && folders.length < urls.length) {
    throw new GatewayError('unsafe_repository', `Remote '${name}' mixes folders and hosts. Make it two remotes.`)
  }
  const flagFor = (program: 'upload-pack' | 'receive-pack'): string => {
    if (folders.length === 0) return `--${program}=git-${program}`
    const isPush = program === 'receive-pack'
    const flag = folderProgramFlag(program, [...repo.overridesFor(isPush ? 'push' : 'fetch'), ...overrides])
    // Set on the command, since the pushing git would look for its own hooks there too.
    const hooks = isPush && hooked[0]?.hookDirectory.replaceAll("'", "'\\''")
    return hooks ? flag.replace(/ git receive-pack$/, () => ` git -c 'core.hooksPath=${hooks}' receive-pack`) : flag
  }
  const programFlags = {
    'upload-pack': flagFor('upload-pack'),
    'receive-pack': direction === 'push' ? flagFor('receive-pack') : '',
  }
  return { name, urls, programFlags, options: { overrides, env: access.env }, folders }
}

/** The hooks with which a folder takes a push. They may run where the operator allows that folder's, or gave it as a url. */
export function receiveHooksOf(repo: Repository, folder: Repository): { names: string[]; mayRun: boolean } {
  const names = RECEIVE_HOOKS.filter((hook) => folder.hasHook(hook))
  const isAllowed =
    folder.settings.hooks === true || (repo.settings.hooks === true && (repo.settings.url || repo.context.host.user))
  // One command line serves all of a remote's addresses, so it can name only one folder's hooks.
  const isAlone = repo.config
    .subsections('remote')
    .every((name) => ['url', 'pushurl'].every((key) => repo.config.all(`remote.${name}.${key}`).length < 2))
  return { names, mayRun: names.length > 0 && Boolean(isAllowed) && isAlone }
}

/** `insteadOf` can rewrite an address into anything, so git is asked where it would really go. */
export async function remoteUrls(repo: Repository, name: string, direction: 'fetch' | 'push'): Promise<string[]> {
  const configured = repo.config.all(`remote.${name}.url`)
  const mayDiffer = repo.config.possible.some(({ key }) => key.startsWith('url.') || key === `remote.${name}.pushurl`)
  if (!mayDiffer && configured.length === 1 && /^[^\n]+$/.test(configured[0] ?? '')) return configured
  const which = direction === 'push' ? ['--push', '--all'] : []
  return splitLines(await repo.text('remote', ['get-url', ...which, '--', name], { overrides: ownRewrites(repo) }))
}

function ownRewrites({ config }: Repository): Overrides {
  return config.entries.filter(({ key, own }) => own && key.startsWith('url.')).map(({ key, value }) => [key, value])
}

export function protocolOf(url: string): 'http' | 'https' | 'ssh' | 'file' {
  const scheme = /^([A-Za-z][\w+.-]*)(:\/\/|::)/.exec(url)
  if (!scheme) return /^[^/]*:/.test(url) ? 'ssh' : 'file'
  const name = scheme[1]?.replace(/^(git\+ssh|ssh\+git)$/, 'ssh')
  if (scheme[2] === '://' && (name === 'http' || name === 'https' || name === 'ssh' || name === 'file')) return name
  throw new GatewayError(
    'unsafe_repository',
    `The remote uses the '${scheme[1]}' transport. The gateway speaks only HTTP(S), SSH and folders in an allowed root.`,
  )
}

/** The path as git reads it. A URL parser would drop what follows `#` or `?`, and apply `..` before any link. */
function folderPath(url: string): string {
  const isUrl = url.startsWith('file://')
  const decoded = isUrl ? percentDecoded(url.slice('file://'.length)) : url
  // Git takes brackets for a host's, and starts the path behind them.
  if (/(^|@)\[|[\0\ufffd]/.test(decoded)) {
    throw new GatewayError('unsafe_repository', "The remote folder's path is ambiguous to git. Give it a plainer one.")
  }
  return isUrl ? decoded.replace(/^[^/]*/, '') : decoded
}

async function openFolder(repo: Repository, url: string): Promise<Repository> {
  const named = folderPath(url)
  const path = pathFrom(repo.top, named)
  const real = realPath(targetOf(path) ? path : `${path.replace(/\/+$/, '')}.git`)
  // The operator's own url needs no grant.
  const scope = [...repo.context.scope, ...(url === repo.settings.url ? [{ path: real, granted: true }] : [])]
  const folder = await openRepository(
    named.startsWith('~') ? resolve('/', named) : real,
    { ...repo.context, scope, onOpen: undefined },
    'the remote folder',
  )
  // Git would quote that file, wherever it is, in an error.
  if (folder.config.possible.some(({ key }) => key === 'receive.fsck.skiplist')) {
    throw new GatewayError('unsafe_repository', 'The remote folder sets receive.fsck.skipList. Remove that setting.')
  }
  // Git would prefer a `.git` inside a git directory to the directory itself.
  if (real === folder.top || (real === folder.layout.gitDir && !targetOf(`${real}/.git`))) return folder
  throw new GatewayError('not_a_repository', 'The remote folder is not the top of a git repository.')
}

export function withoutCredentials(text: string): string {
  return text.replace(/(https?:\/\/)[^\s/]*@/gi, '$1').replace(/(:\/\/[^\s/:@]*):[^\s/]*@/g, '$1@')
}

/** Runs a command that reaches the remote. It is ended if it stalls, and its failures never show credentials. */
export async function runAgainstRemote(
  repo: Repository,
  command: 'fetch' | 'push' | 'ls-remote',
  remote: Remote,
  flags: string[],
  refs: string[],
  { address = remote.name, ...extra }: RunOptions & { address?: string | undefined } = {},
): Promise<Output> {
  // A folder is not on the network. An allowed hook may work in silence for minutes, and would inherit the traces.
  const isExempt = remote.folders.length > 0 || (command === 'push' && repo.settings.hooks && repo.hasHook('pre-push'))
  const stallSeconds = isExempt ? undefined : repo.context.stallSeconds
  const signs = signsOfLife(command, stallSeconds)
  const program = remote.programFlags[command === 'push' ? 'receive-pack' : 'upload-pack']
  try {
    return await repo.run(command, [program, ...signs.flags, ...flags, '--', address, ...refs], {
      stallSeconds,
      maxStderr: MAX_REPORT,
      ...extra,
      overrides: [...(remote.options.overrides ?? []), ...(extra.overrides ?? [])],
      env: { ...remote.options.env, ...signs.env, ...extra.env },
    })
  } catch (error) {
    if (!(error instanceof GatewayError)) throw error
    throw new GatewayError(error.code, withoutCredentials(error.message + unusedSettings(repo, error)))
  }
}

/** Plain git would have run these programs to sign in, which may be why it works where this failed. */
function unusedSettings({ config }: Repository, { message }: GatewayError): string {
  if (!/could not read|authentication failed|returned error: 40[13]/i.test(message)) return ''
  const keys = config.possible
    .map(({ key }) => key)
    .filter((key) => /^(core\.(sshcommand|askpass)|credential\.(.*\.)?helper)$/s.test(key))
  if (keys.length === 0) return ''
  return `\nThe repository's own ${listSome([...new Set(keys)])} was not used: the gateway runs no program that a repository names. Move it to your global git configuration, or have the operator give the repository credentials.`
}

/** Git's stdout, then its stderr, with each line trimmed and blank lines dropped. */
export function report({ stdout, stderr }: Output): string {
  const lines = `${stdout}\n${stderr}`.split('\n').map((line) => line.trim())
  return withoutCredentials(lines.filter(Boolean).join('\n'))
}
