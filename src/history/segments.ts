import { createHash, randomUUID } from 'node:crypto'
import { mkdir, readdir, readFile, rename, rm, writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { deserialize, serialize } from 'node:v8'
import type { TableData } from './commit-table.js'

const SUFFIX = '.segment'

/** A segment is named by its checksum, so it never changes, and writers need not agree on anything. */
function nameFor(bytes: Buffer): string {
  return createHash('sha256').update(bytes).digest('hex') + SUFFIX
}

export async function listSegments(folder: string): Promise<string[]> {
  return (await readdir(folder).catch(() => [])).filter((name) => name.endsWith(SUFFIX))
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
  const draft = join(folder, `${randomUUID()}.draft`)
  await mkdir(folder, { recursive: true, mode: 0o700 })
  try {
    await writeFile(draft, bytes, { mode: 0o600 })
    await rename(draft, join(folder, name))
  } finally {
    await rm(draft, { force: true })
  }
  return name
}

export function removeSegment(folder: string, name: string): Promise<void> {
  return rm(join(folder, name), { force: true }).catch(() => {})
}
