import { createHash, randomUUID } from 'node:crypto'
import { mkdir, readdir, readFile, rename, rm, writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { deserialize, serialize } from 'node:v8'
import type { TableData } from './commit-table.js'

const SUFFIX = '.segment'
export const DRAFT_SUFFIX = '.draft'

export const checksum = (bytes: Buffer): string => createHash('sha256').update(bytes).digest('hex')

/** A segment is named by its checksum, so it never changes, and writers need not agree on anything. */
function nameFor(bytes: Buffer): string {
  return checksum(bytes) + SUFFIX
}

export async function listSegments(folder: string, suffix = SUFFIX): Promise<string[]> {
  return (await readdir(folder).catch(() => [])).filter((name) => name.endsWith(suffix))
}

/** Undefined when the segment is gone or damaged. A damaged one is removed. */
export async function readSegment(folder: string, name: string): Promise<TableData | undefined> {
  try {
    const bytes = await readFile(join(folder, name))
    if (nameFor(bytes) === name) return deserialize(bytes)
  } catch {
    // It was compacted away, or a newer Node wrote it.
  }
  await removeSegment(folder, name)
  return undefined
}

export async function writeSegment(folder: string, data: TableData): Promise<string> {
  const bytes = serialize(data)
  const name = nameFor(bytes)
  await publish(folder, name, [bytes])
  return name
}

/** Writes a file that only the gateway's user can read, and that has its name only once it is whole. */
export async function publish(folder: string, name: string, parts: Buffer[]): Promise<void> {
  const draft = join(folder, randomUUID() + DRAFT_SUFFIX)
  await mkdir(folder, { recursive: true, mode: 0o700 })
  try {
    await writeFile(draft, parts, { mode: 0o600 })
    await rename(draft, join(folder, name))
  } finally {
    await rm(draft, { force: true })
  }
}

export function removeSegment(folder: string, name: string): Promise<void> {
  return rm(join(folder, name), { force: true }).catch(() => {})
}
