import { hash } from 'node:crypto'
import { rmSync, unlinkSync } from 'node:fs'
import { basename, dirname, join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { makeFolder } from '../files/folders.js'
import { hasLink } from '../files/paths.js'
import { entryAt, fileStamp } from '../files/stamps.js'
import { besideOf, moveAside, moveIfAbsent, placeIfAbsent } from '../files/swap-file.js'
import { isOpenForWriting } from '../git/process/libc.js'
import type { Repository } from '../git/repository/repository.js'
import { type Change, isSame } from './changes.js'
import { type FileVersion, LINK_MODE, type OnFile, readVersions } from './file-versions.js'
import type { Snapshot } from './snapshot.js'

export type FileChange = Change<'file' | 'state'>

/** How long a save that has begun may take. */
const SAVING_MS = 1000

/** A file as it was found to be what a change expects. Its stamp cannot show a save within a tick of the last one. */
export interface Checked {
  stamp: string
  isSettled: boolean
}

export const baseOf = (repo: Repository, { kind }: FileChange): string =>
  kind === 'file' ? repo.top : repo.layout.gitDir

/**
 * The files that a write has replaced. Each is renamed to here before the new one is linked into its place, so a save
 * either lands in a file that is kept here, or makes the link fail.
 */
export class SetAside {
  readonly #repo: Repository
  readonly #snapshot: Snapshot
  readonly #folder: string
  readonly #held: { aside: string; change: FileChange; checked: Checked }[] = []
  /** Content for which no place was left, since the file was saved again. The snapshot has it. */
  readonly rescued: FileChange[] = []

  constructor(repo: Repository, snapshot: Snapshot) {
    this.#repo = repo
    this.#snapshot = snapshot
    this.#folder = join(repo.layout.gitDir, 'mcp-gateway/aside')
  }

  /** A path at which a new file can be made ready. */
  draftPath(): string {
    const path = join(this.#folder, 'draft')
    makeFolder(this.#repo.layout.gitDir, this.#folder)
    rmSync(path, { force: true })
    return path
  }

  /** Replaces a file with `source`, or with nothing. False when someone has saved it, and that save stands. */
  async swap(change: FileChange, checked: Checked, source: string | undefined): Promise<boolean> {
    const path = this.#pathOf(change)
    const place = (): boolean => source === undefined || placeIfAbsent(source, path, change.after?.mode === LINK_MODE)
    if (!change.before) return place()
    if (this.#held.length === 0) makeFolder(this.#repo.layout.gitDir, this.#folder)
    const wanted = this.#asideOf(change)
    const aside = moveAside(path, wanted)
    if (!aside) return false
    let isSwapped = false
    try {
      isSwapped = fileStamp(aside) === checked.stamp && place()
    } finally {
      if (!isSwapped) await this.#giveBack(aside, change)
    }
    if (isSwapped && aside !== wanted) await this.#letGo(aside, change, checked, Date.now() + SAVING_MS)
    else if (isSwapped) this.#held.push({ aside, change, checked })
    return isSwapped
  }

  /** Deletes what was set aside. An editor that had a file open may have saved into it since, and that one goes back. */
  async release(): Promise<void> {
    const patience = Date.now() + SAVING_MS
    for (const { aside, change, checked } of this.#held.splice(0).reverse())
      await this.#letGo(aside, change, checked, patience)
  }

  /** The same after a crash, which may also have come between taking a file away and placing the new one. */
  async recover(steps: FileChange[]): Promise<void> {
    for (const change of steps.filter(({ before }) => before).reverse()) {
      const aside = this.#asideOf(change)
      if (entryAt(aside) && change.after && !entryAt(this.#pathOf(change))) await this.#giveBack(aside, change)
      else await this.#letGo(aside, change, undefined, 0)
    }
    rmSync(this.#folder, { recursive: true, force: true })
  }

  async #letGo(aside: string, change: FileChange, checked: Checked | undefined, patience: number): Promise<void> {
    while (Date.now() < patience && isOpenForWriting(aside)) await sleep(5)
    const stamp = fileStamp(aside)
    if (stamp === '') return
    if ((checked?.isSettled && stamp === checked.stamp) || isSame(await this.#versionAt(aside), change.before))
      return unlinkSync(aside)
    // The save came before the write's own file, and takes its place unless that has been saved over too.
    const [path, own] = [this.#pathOf(change), join(this.#folder, 'own')]
    if (aside !== besideOf(path) && isSame(await this.#versionAt(path), change.after) && moveAside(path, own)) {
      if (!isSame(await this.#versionAt(own), change.after)) await this.#giveBack(own, change)
      rmSync(own, { force: true })
    }
    await this.#giveBack(aside, change)
  }

  async #giveBack(aside: string, change: FileChange): Promise<void> {
    const path = this.#pathOf(change)
    const isReachable = !hasLink('/', dirname(path))
    if (isReachable) makeFolder(baseOf(this.#repo, change), dirname(path))
    if (isReachable && entryAt(dirname(path))?.isDirectory() && moveIfAbsent(aside, path)) return
    const before = await this.#versionAt(aside, this.#snapshot.fileSaver({ maxBytes: Number.POSITIVE_INFINITY }))
    this.rescued.push({ ...change, before, after: await this.#versionAt(path) })
    rmSync(aside)
  }

  async #versionAt(path: string, onFile?: OnFile): Promise<FileVersion | null> {
    return (await readVersions(this.#repo, dirname(path), [basename(path)], onFile)).get(basename(path)) ?? null
  }

  #pathOf(change: FileChange): string {
    return `${baseOf(this.#repo, change)}/${change.name}`
  }

  /** Named after the change, so that recovery finds it from the steps that the write noted. */
  #asideOf({ kind, name, before }: FileChange): string {
    return `${this.#folder}/${hash('sha1', `${kind} ${before?.id} ${name}`)}`
  }
}
