import { rmSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { GatewayError } from '../../errors.js'
import { replaceFile } from '../../files/atomic-file.js'
import { makeFolder } from '../../files/folders.js'
import { foldersOf } from '../../files/paths.js'
import { entryAt, fileStamp, readIfFile } from '../../files/stamps.js'
import type { Repository } from '../repository/repository.js'
import { nameKeys } from '../repository/spelling.js'
import { encodeName, IndexFile } from './index-file.js'

const VERSION = 1

/** What a worktree ignored until a caller's write changed the rules. It stays private until a person adds it. */
export interface PrivateFiles {
  /** Files, and folders with a final `/`. */
  paths: string[]
  /** Files that callers wrote or could read anyway, each with its stamp. They are open while they stay so. */
  open: Record<string, string>
}

const pathOf = ({ layout }: Repository): string => join(layout.gitDir, 'mcp-gateway/private.json')

export function readPrivateFiles(repo: Repository): PrivateFiles {
  const text = readIfFile(pathOf(repo))
  if (text === undefined) return { paths: [], open: {} }
  try {
    const { version, paths, open } = JSON.parse(text)
    if (version === VERSION) return { paths: [...paths], open: { ...open } }
  } catch {
    // Reported below.
  }
  throw new GatewayError('wrong_state', `${pathOf(repo)} is damaged or from a later release: restore it from a backup.`)
}

export function writePrivateFiles(repo: Repository, { paths, open }: PrivateFiles): void {
  const path = pathOf(repo)
  const current = Object.entries(open).filter(([name, stamp]) => fileStamp(join(repo.top, name)) === stamp)
  const text = `${JSON.stringify({ version: VERSION, paths, open: Object.fromEntries(current) })}\n`
  makeFolder(repo.layout.gitDir, dirname(path))
  if (paths.length + current.length === 0) rmSync(path, { force: true })
  else replaceFile(path, (temporary) => writeFileSync(temporary, text, { flush: true }))
}

/** Tells whether an untracked path is private, whatever git's rules say now. Undefined when none is. */
export function privacyTest(repo: Repository): ((path: string) => boolean) | undefined {
  const { paths, open } = readPrivateFiles(repo)
  if (paths.length === 0) return undefined
  const key = nameKeys(repo)
  const keys = new Set(paths.map(key))
  return (path) => {
    if (![path, ...foldersOf(path).map((folder) => `${folder}/`)].some((name) => keys.has(key(name)))) return false
    const absolute = join(repo.top, path)
    // A name that is not UTF-8 cannot be looked up.
    return (entryAt(absolute) !== undefined || path.includes('\ufffd')) && open[path] !== fileStamp(absolute)
  }
}

/** These paths without the private ones. A tracked file is never private. */
export async function withoutPrivate(repo: Repository, paths: string[]): Promise<string[]> {
  const isPrivate = privacyTest(repo)
  if (!isPrivate) return paths
  const index = await IndexFile.read(repo)
  return paths.filter((path) => !isPrivate(path) || index.at(encodeName(path)))
}
