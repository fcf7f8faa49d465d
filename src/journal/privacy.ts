import { basename, join } from 'node:path'
import { foldName } from '../files/paths.js'
import { entryAt, fileStamp } from '../files/stamps.js'
import { configPath } from '../git/files/config.js'
import { encodeName, IndexFile } from '../git/files/index-file.js'
import { readPrivateFiles, writePrivateFiles } from '../git/files/private-files.js'
import { listIgnored } from '../git/ignore.js'
import { listUntrackedFiles } from '../git/ls-files.js'
import type { Repository } from '../git/repository/repository.js'

/** A write that hides more untracked files than this leaves them all private. */
const MOST_OPEN = 1000

/** Keeps ignored files private through a write that changes the rules which ignore them. */
export class Privacy {
  readonly #repo: Repository
  /** The untracked files that callers could read before the rules changed. Set once they are about to. */
  #visible: string[] | undefined

  constructor(repo: Repository) {
    this.#repo = repo
  }

  /** Before these files are written. All that is ignored is noted first, so that neither a read nor a crash finds a gap. */
  async guard(files: string[]): Promise<void> {
    const repo = this.#repo
    if (this.#visible || !files.some((name) => holdsIgnoreRules(repo, name))) return
    const [ignored, visible] = await Promise.all([listIgnored(repo), listUntrackedFiles(repo, [])])
    const known = readPrivateFiles(repo)
    this.#visible = visible
    if (ignored.length > 0) writePrivateFiles(repo, { ...known, paths: [...new Set([...known.paths, ...ignored])] })
  }

  /** After the write. What git ignores by itself needs no note, and what the write made is the caller's own. */
  async settle(written: string[]): Promise<void> {
    const repo = this.#repo
    const { paths, open } = readPrivateFiles(repo)
    const stamped = (names: string[]): Record<string, string> =>
      Object.fromEntries(names.map((name) => [name, fileStamp(join(repo.top, name))]).filter(([, stamp]) => stamp))
    if (!this.#visible && (paths.length === 0 || written.length === 0)) return
    const index = await IndexFile.read(repo)
    const isUntracked = (name: string): boolean => !index.at(encodeName(name))
    const own = stamped(written.filter(isUntracked))
    if (!this.#visible) return writePrivateFiles(repo, { paths, open: { ...open, ...own } })
    const [ignored, visible] = await Promise.all([listIgnored(repo), listUntrackedFiles(repo, [])])
    const [stillIgnored, stillVisible] = [new Set(ignored), new Set(visible)]
    const hidden = this.#visible.filter((name) => !stillVisible.has(name) && isUntracked(name))
    const exposed = paths.filter(
      (path) =>
        !stillIgnored.has(path) && isUntracked(path) && (entryAt(join(repo.top, path)) || path.includes('\ufffd')),
    )
    writePrivateFiles(repo, {
      paths: exposed,
      open: { ...open, ...(exposed.length > 0 && own), ...(hidden.length <= MOST_OPEN && stamped(hidden)) },
    })
  }
}

function holdsIgnoreRules(repo: Repository, name: string): boolean {
  if (foldName(basename(name)) === '.gitignore') return true
  const configured = repo.config.get('core.excludesfile')
  return (
    configured !== undefined &&
    configPath(configured, repo.top, repo.context.host.user?.HOME ?? '') === join(repo.top, name)
  )
}
